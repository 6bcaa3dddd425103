//! Limits on time, memory and disk hold, from the first moment.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use gibbous::problem::{Arrays, Problem, Spec};
use gibbous::run::{Observer, Settings, Silent, Verdict};
use gibbous::samplers::interrupt;
use gibbous::samplers::operator::Operator;
use gibbous::{Error, Fit};
use nalgebra::DMatrix;

use crate::support::{Desk, Ended};

/// Each problem here would take minutes if it were not stopped.
const DEADLINE: Duration = Duration::from_secs(20);

fn wave(i: usize) -> f64 {
    (i / 1000 % 2) as f64 + 0.05 * (i as f64).powi(2).sin()
}

fn desk_with_long_signal(points: usize) -> Desk {
    let desk = Desk::new();
    let rows: String = (0..points).map(|i| format!("{i},{:.3}\n", wave(i))).collect();
    fs::write(desk.path("long.csv"), format!("t,b\n{rows}")).unwrap();
    desk
}

#[track_caller]
fn promptly<T>(work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    assert!(started.elapsed() < DEADLINE, "it took {:?}", started.elapsed());
    result
}

#[test]
fn every_command_obeys_the_time_limit_in_set_up() {
    let desk = desk_with_long_signal(40_000);
    for command in ["sample", "map --threads 1", "calibrate --threads 1", "batch"] {
        let line = format!("{command} long.csv --blur 150 --time-limit 1 -o {}", &command[..3]);
        let line = if command.starts_with("map") { line } else { line + " --chains 1" };
        let Ended { status, stderr, .. } = promptly(|| desk.run(&line));
        assert_eq!(status, Some(3), "{line}: {stderr}");
    }
    assert!(!desk.path("map").exists() && !desk.path("cal").exists());
}

#[test]
fn map_refuses_what_is_past_its_limit_before_working() {
    let desk = desk_with_long_signal(9_000);
    promptly(|| desk.run("map long.csv --blur 30 --nonnegative --set prior.kind=shared"))
        .assert_says(2, "4000 unknowns");
    desk.run("map step.csv --threads 0").assert_says(2, "--threads");
}

#[test]
fn map_does_not_depend_on_threads_or_on_a_limit_that_is_not_reached() {
    let desk = Desk::new();
    desk.finish("map shared.toml --no-report -o plain");
    desk.finish("map shared.toml --no-report --threads 3 --time-limit 1h -o limited");
    assert_eq!(desk.read("plain/map.csv"), desk.read("limited/map.csv"));
}

/// The identity. It pauses before it gives its matrix, as set-up begins, and sticks in one of its products.
#[derive(Default)]
struct Slow {
    pause: Duration,
    sticks_at: Option<usize>,
    products: AtomicUsize,
}

const POINTS: usize = 40;

impl Slow {
    fn problem(self: &Arc<Self>, keys: &str) -> Problem {
        let arrays = Arrays {
            matrix: Some(self.clone()),
            ..Arrays::signal((980..).take(POINTS).map(wave).collect(), None)
        };
        let spec = Spec::parse(&format!("prior = {{ kind = 'shared', order = 1 }}\n{keys}"), &[]).unwrap();
        Problem::new(spec, arrays).unwrap()
    }
}

impl Observer for Slow {
    fn should_stop(&self) -> bool {
        self.sticks_at.is_some_and(|product| self.products.load(Ordering::Relaxed) > product)
    }
}

impl Operator for Slow {
    fn rows(&self) -> usize {
        POINTS
    }

    fn columns(&self) -> usize {
        POINTS
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) {
        if Some(self.products.fetch_add(1, Ordering::Relaxed)) == self.sticks_at {
            loop {
                interrupt::poll();
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        out.copy_from_slice(x);
    }

    fn adjoint(&self, y: &[f64], out: &mut [f64]) {
        out.copy_from_slice(y);
    }

    fn to_dense(&self) -> DMatrix<f64> {
        std::thread::sleep(self.pause);
        DMatrix::identity(POINTS, POINTS)
    }
}

struct Stopped;

impl Observer for Stopped {
    fn should_stop(&self) -> bool {
        true
    }
}

#[test]
fn the_library_abandons_set_up() {
    let spec = Spec::parse("operator.width = 150", &[]).unwrap();
    let problem = Problem::new(spec, Arrays::signal((0..40_000).map(wave).collect(), None)).unwrap();
    let settings = Settings { chains: 1, draws: Some(1), ..Settings::default() };
    let fit = promptly(|| gibbous::sample(&problem, &settings, None, &Stopped)).unwrap();
    assert_eq!((fit.record().verdict(), fit.draws().draws()), (Verdict::Unfinished, 0));
    let limited = Settings { time_limit: Some(Duration::from_millis(200)), ..settings };
    let stopped = promptly(|| gibbous::map_within(&problem, &limited, &Silent));
    assert!(matches!(stopped, Err(Error::Failed(gibbous::error::Failure::TimeLimit))));
}

#[test]
fn a_run_stopped_in_set_up_replaces_nothing_and_resumes_to_the_same_draws() {
    let desk = Desk::new();
    let problem =
        |pause| Arc::new(Slow { pause: Duration::from_millis(pause), ..Slow::default() }).problem("");
    let settings =
        Settings { draws: Some(20), seed: Some(1), report: false, overwrite: true, ..Settings::default() };
    let sample = |pause, run: &str, observer: &dyn Observer| -> Fit {
        gibbous::sample(&problem(pause), &settings, Some(&desk.path(run)), observer).unwrap()
    };
    let whole = sample(0, "whole", &Silent);
    assert!(sample(2000, "whole", &Stopped).folder().is_none());
    assert!(gibbous::load(desk.path("whole")).unwrap().record().finished());

    assert_eq!(sample(2000, "stopped", &Stopped).draws().draws(), 0);
    assert_eq!(desk.record("stopped")["warmup_pending"], true);
    let resumed = gibbous::resume(desk.path("stopped"), &settings, &Silent).unwrap();
    assert!(resumed.record().warmup() == whole.record().warmup() && whole.record().warmup() > 0);
    desk.assert_same_results("stopped", "whole");
}

#[test]
fn a_run_stopped_within_a_sweep_resumes_to_the_same_draws() {
    let desk = Desk::new();
    let settings = Settings {
        chains: 2,
        draws: Some(200),
        warmup: Some(20),
        seed: Some(1),
        report: false,
        ..Settings::default()
    };
    for (run, sticks_at) in [("whole", None), ("early", Some(20)), ("late", Some(200)), ("later", Some(201))]
    {
        let operator = Arc::new(Slow { sticks_at, ..Slow::default() });
        let problem = operator.problem("noise.law = 'student'");
        let fit =
            promptly(|| gibbous::sample(&problem, &settings, Some(&desk.path(run)), &*operator)).unwrap();
        assert_eq!(fit.record().finished(), sticks_at.is_none());
        gibbous::resume(desk.path(run), &settings, &Silent).unwrap();
        desk.assert_same_results(run, "whole");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn under_a_memory_cap_every_command_exits_2() {
    let desk = desk_with_long_signal(5_000_000);
    for command in ["sample", "prior", "map", "calibrate", "batch"] {
        for problem in ["step.csv --set grid.points=20000000", "long.csv"] {
            let line = format!("{command} {problem} --threads 2 -o out");
            desk.run_limited("-v 1000000", &line).assert_says(2, "memory");
        }
    }
    desk.run_limited("-v 1000000", "simulate boxcar --points 20000000").assert_says(2, "memory");
    desk.run_limited("-v 300000", "simulate boxcar --points 20000000").assert_says(2, "memory");
    assert!(!desk.path("out").exists());
    let cropped = desk.run_limited("-v 1000000", "map long.csv --range 0,99 --threads 2 --no-report");
    assert_eq!(cropped.status, Some(0), "{}", cropped.stderr);
}

fn bytes_under(path: &Path) -> u64 {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| bytes_under(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}

#[test]
fn the_opening_lines_state_the_most_disk() {
    let desk = Desk::new();
    let stated = |line: &str| {
        let stderr = desk.run(line).stderr;
        let (number, rest) = stderr.split_once("at most ").unwrap().1.split_once(' ').unwrap();
        assert!(rest.starts_with("MB of disk"), "{stderr}");
        1e6 * number.parse::<f64>().unwrap()
    };
    let (most, taken) =
        (stated("sample fixed.toml --draws 10000 -o run"), bytes_under(&desk.path("run")) as f64);
    assert!(taken < most && most < 1.5 * taken, "{taken} of {most}");
    // A run keeps its whole input, however little of it is used.
    let long = desk_with_long_signal(400_000);
    let line = format!("sample {} --range 0,9 --draws 9 -o cropped", long.path("long.csv").display());
    assert!(stated(&line) > bytes_under(&desk.path("cropped")) as f64);
    // Left to itself, a run may go on to 50,000 draws a chain.
    assert!(stated("sample fixed.toml --time-limit 0 -o open") > 4.5 * taken);
}

#[test]
fn a_run_under_a_time_limit_keeps_the_tables_of_its_last_look() {
    use std::sync::atomic::{AtomicBool, Ordering};

    use gibbous::run::{Observer, Progress, Settings, Stage};

    /// Stops the run once it samples again after a look.
    #[derive(Default)]
    struct AfterALook([AtomicBool; 2]);
    impl Observer for AfterALook {
        fn note(&self, text: &str) {
            self.0[0].fetch_or(text.starts_with("Not converged"), Ordering::Relaxed);
        }
        fn progress(&self, progress: Progress) {
            let again = self.0[0].load(Ordering::Relaxed) && progress.stage == Stage::Sampling;
            self.0[1].fetch_or(again, Ordering::Relaxed);
        }
        fn should_stop(&self) -> bool {
            self.0[1].load(Ordering::Relaxed)
        }
    }

    let (desk, limit) = (Desk::new(), Some(std::time::Duration::from_secs(3600)));
    // The plain sampler is far from converging on these jumps.
    let problem = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/problems/steps-inverse-gamma.toml");
    let problem = gibbous::problem::Problem::load(problem, &[]).unwrap();
    let settings =
        Settings { seed: Some(1), plain: true, warmup: Some(0), time_limit: limit, ..Settings::default() };
    let fit = gibbous::sample(&problem, &settings, Some(&desk.path("run")), &AfterALook::default()).unwrap();
    assert!(fit.unfinished().unwrap().contains("had not converged"));
    assert!(desk.path("run/events.csv").exists() && !desk.path("run/report.html").exists());
}
