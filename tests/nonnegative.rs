//! `map` under the constraint `x ≥ 0`.

use std::fs;

use gibbous::problem::Problem;
use gibbous::run::Silent;

#[test]
fn least_squares_finds_two_lifetimes_among_more_than_there_are_data() {
    let folder = tempfile::tempdir().unwrap();
    let row = |t: f64| format!("{t},{}\n", 3.0 * (-t).exp() + 2.0 * (-t / 10.0).exp());
    let path = folder.path().join("decay.csv");
    fs::write(&path, (1..=30).map(|i| row(0.5 * f64::from(i))).collect::<String>()).unwrap();
    let keys = [
        "operator.kind=exponential",
        "grid.between=[0.1, 100]",
        "grid.points=61",
        "prior.kind=none",
        "prior.nonnegative=true",
    ];
    let estimate = gibbous::map(&Problem::load(&path, &keys.map(String::from)).unwrap(), &Silent).unwrap();
    for (j, &x) in estimate.map.iter().enumerate() {
        let truth = [(20, 3.0), (40, 2.0)].iter().find(|peak| peak.0 == j).map_or(0.0, |peak| peak.1);
        assert!(x >= 0.0 && (x - truth).abs() < 1e-4, "x[{j}] is {x}");
    }
}
