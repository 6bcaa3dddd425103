//! The `summary` and `export` commands.

use crate::support::Desk;

#[test]
fn a_run_and_its_exports_have_one_summary() {
    let desk = Desk::new();
    desk.finish("sample local.toml -o run --draws 101 --seed 1 --no-report");
    let written = String::from_utf8(desk.read("run/summary.csv")).unwrap();
    let printed = desk.finish("summary run --csv").stdout;
    let without_names: Vec<_> = printed.lines().map(|line| line.split_once(',').unwrap().1).collect();
    assert_eq!(without_names[..25], written.lines().collect::<Vec<_>>());
    assert!(printed.lines().nth(25).unwrap().starts_with("noise_sd,,"), "{printed}");

    // The position and the band depend on what else the table holds.
    let own_figures = |table: &str| -> Vec<String> {
        let rows = table.lines().take(25).map(|line| line.split(',').collect::<Vec<_>>());
        rows.map(|cells| [&cells[..1], &cells[2..7], &cells[9..]].concat().join(",")).collect()
    };
    for file in ["wide.csv", "wide.parquet"] {
        desk.finish(&format!("export run -o {file}"));
        assert_eq!(own_figures(&desk.finish(&format!("summary {file} --csv")).stdout), own_figures(&printed));
    }
}

#[test]
fn flags_set_the_level_and_the_jump_size() {
    let desk = Desk::new();
    desk.finish("sample local.toml -o run --draws 100 --seed 1 --no-report");
    assert!(desk.finish("summary run --csv --level 0.9").stdout.contains(",sd,q5,q50,q95,"));
    assert_eq!(desk.finish("summary run --jumps").stdout.as_bytes(), desk.read("run/jumps.csv"));
    assert!(desk.finish("summary run").stdout.contains("Probable jump: +"));
    assert!(desk.finish("summary run --jump-size 50").stdout.contains("No jump larger than 50"));
    desk.run("summary run --level 95").assert_says(2, "between 0 and 1");
    desk.run("summary run --jump-size -1").assert_says(2, "positive");
    desk.run("summary run step.csv").assert_says(2, "one run alone");
    desk.run("summary step.csv --jumps").assert_says(2, "has jumps");
}

#[test]
fn an_export_replaces_nothing_unasked_and_leaves_nothing_half_written() {
    let desk = Desk::new();
    desk.finish("sample fixed.toml -o run --draws 200 --seed 1 --no-report");
    let before = desk.read("step.csv");
    desk.run("export run -o step.csv").assert_says(2, "--overwrite");
    desk.run("export run -o run/draws/wide.parquet").assert_says(2, "another place");
    desk.run("export run -o run/summary.csv --overwrite").assert_says(2, "another place");
    #[cfg(unix)]
    for file in ["step.csv", "wide.parquet"] {
        let count = || desk.path("").read_dir().unwrap().count();
        let files = count();
        desk.run_limited("-f 8", &format!("export run -o {file} --overwrite")).assert_says(1, file);
        assert_eq!(count(), files);
    }
    assert_eq!(desk.read("step.csv"), before);
    desk.finish("export run -o step.csv --overwrite");
    assert!(desk.read("step.csv").starts_with(b".chain,.iteration,x[1],"));
}
