//! What a run puts in its folder, and what it leaves alone.

use std::fs;

use crate::support::Desk;

#[test]
fn the_main_job_needs_no_choices_and_never_reuses_a_folder() {
    let desk = Desk::new();
    for run in ["step-run", "step-run-2"] {
        let ended = desk.run("sample step.csv --blur 1 --seed 1");
        ended.assert_says(0, &format!("B in {run})"));
        for words in ["Converged", "Noise", "Probable jump", "check", run] {
            assert!(ended.stdout.contains(words), "{}", ended.stdout);
        }
        let record = desk.record(run);
        assert_eq!(
            (&record["verdict"], &record["seed"], &record["format_version"]),
            (&"converged".into(), &1.into(), &2.into())
        );
        assert!(
            ["setup", "warmup", "sampling", "summary"].iter().all(|stage| record["seconds"][stage].is_f64())
        );
        assert_eq!(desk.rows(run).len() as u64, 4 * record["draws"].as_u64().unwrap());
        assert!(desk.path(run).join("problem.toml").exists());
    }
    desk.assert_same_results("step-run", "step-run-2");
}

#[test]
fn too_few_draws_exit_3_and_prior_draws_exit_0() {
    let desk = Desk::new();
    for draws in [1, 30] {
        let ended = desk.run(&format!("sample local.toml --draws {draws} --quiet -o run --overwrite"));
        assert_eq!((ended.status, &*ended.stderr), (Some(3), ""));
        assert!(
            ended.stdout.contains("Not converged") && ended.stdout.contains("gibbous resume run --draws")
        );
    }
    desk.run("prior local.toml --draws 30").assert_says(0, "local-prior");
    assert_eq!(desk.rows("local-prior").len(), 4 * 30);
}

#[test]
fn chains_that_never_agree_end_with_exit_3_and_name_the_cap() {
    let desk = Desk::new();
    // Under so small a scale, the textbook sweep cannot move a jump from where it first lands.
    let stuck = "--set prior.hyperprior={law='inverse-gamma',shape=1,scale=1e-8} --set noise.sd=0.04";
    // A stated width would be refuted, which ends a run sooner.
    desk.write(
        "wide.txt",
        (-12..=12).map(|k: i32| format!("{}\n", (-f64::from(k * k) / 18.0).exp())).collect::<String>(),
    );
    let ended = desk.run(&format!(
        "sample step.csv {stuck} --kernel wide.txt --sampler plain --seed 1 --no-report -o run"
    ));
    ended.assert_says(3, "going on to");
    assert!(ended.stdout.contains("within the cap of 50000 draws"), "{}", ended.stdout);
    assert_eq!(desk.record("run")["verdict"], "not-converged");
}

#[test]
fn a_run_is_replaced_only_when_asked_and_the_users_files_never() {
    let desk = Desk::new();
    desk.finish("sample local.toml --draws 20 --chains 6 -o run");
    let rows = desk.rows("run");
    desk.run("sample fixed.toml -o run").assert_says(2, "--overwrite");
    desk.run("sample fixed.toml -o run --overwrite --set prior.variance=-1").assert_says(2, "variance");
    assert!(desk.rows("run") == rows);

    let mine = ["run/notes.txt", "run/inputs/raw.csv", "run/checkpoints/mine", "run/draws/mine.parquet"];
    mine.iter().for_each(|name| fs::write(desk.path(name), "mine").unwrap());
    desk.run("sample fixed.toml -o run --overwrite").assert_says(2, "mine.parquet");
    fs::remove_file(desk.path(mine[3])).unwrap();
    desk.finish("sample run/problem.toml --draws 10 -o run --overwrite");
    assert_eq!(desk.rows("run").len(), 4 * 10);
    assert!(mine[..3].iter().all(|name| desk.read(name) == b"mine"));
}

#[test]
fn a_folder_that_is_no_run_is_used_only_if_no_name_clashes() {
    let desk = Desk::new();
    fs::write(desk.path("summary.csv"), "mine").unwrap();
    desk.run("sample fixed.toml -o . --overwrite").assert_says(2, "summary.csv");
    assert_eq!(desk.read("summary.csv"), b"mine");
    assert!(!desk.path("checkpoints").exists());
    fs::remove_file(desk.path("summary.csv")).unwrap();
    desk.finish("sample fixed.toml -o .");
}
