use std::fs;

use gibbous::diagnostics::{Statistics, Summary};
use gibbous::store::{Draws, Variable};
use gibbous::{Error, Result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::made_up;

fn summarise(texts: &[&str]) -> Result<(Summary, Vec<String>)> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..texts.len()).map(|k| folder.path().join(format!("{k}.csv"))).collect();
    paths.iter().zip(texts).for_each(|(path, text)| fs::write(path, text).unwrap());
    Summary::of_files(&paths, 0.95)
}

fn names(summary: &Summary) -> Vec<String> {
    (0..summary.x.len()).map(|point| summary.variable_name(point)).collect()
}

#[test]
fn stan_warmup_and_sampler_columns_are_left_out() {
    let (header, warmup, draws) =
        ("lp__,stepsize__,mu.1\n", "-9,1,50\n-8,2,60\n", "-1,0.5,1\n-2,0.5,2\n-3,0.5,6\n");
    let (mark, end) =
        ("# Adaptation terminated\n# Step size = 0.5\n# 1.1, 2.2\n", "# \n#  Elapsed Time: 1 s\n");
    for text in [
        format!("#  num_warmup = 2\n#  save_warmup = 0 (Default)\n{header}{mark}{draws}{end}"),
        format!("#  num_warmup = 2\n#  save_warmup = true\n{header}{warmup}{mark}{draws}{end}"),
        format!("#  num_warmup = 2\r\n#  save_warmup = 1\r\n{header}{mark}{draws}"),
        format!("#  num_warmup = 3\n#  save_warmup = 1\n#  thin = 2\n{header}{warmup}{draws}{end}"),
        format!("# warmup=2\n# save_warmup=1\n{header}{warmup}{draws}"),
        format!("#  num_warmup = 2\n#  save_warmup = 1\n#  algorithm = fixed_param\n{header}{draws}"),
    ] {
        let (summary, _) = summarise(&[&text]).unwrap();
        assert_eq!(names(&summary), ["lp__", "mu.1"], "{text}");
        assert_eq!((summary.draws, summary.x[1].median), (3, 2.0), "{text}");
    }
}

#[test]
fn rows_and_columns_may_come_in_any_order() {
    let values = made_up(30, 1, |draw, _, noise| noise + draw as f64 / 50.0);
    let rows = |chains: [usize; 2], row: fn(usize, usize, f64) -> String| {
        let draws = (0..30).rev().flat_map(|draw| chains.map(|chain| (chain, draw)));
        draws.map(|(chain, draw)| row(chain, draw, values[30 * chain + draw])).collect::<String>()
    };
    let first = rows([1, 0], |chain, draw, value| format!("{},{chain},{draw},{value},1\n", 2 * draw + chain));
    let second = rows([2, 3], |chain, draw, value| format!("1,{value},{draw},{chain}\n"));
    let files = [format!(",chain,draw,a,b\n{first}"), format!("b,a,.iteration,.chain\n{second}1,99,30,3\n")];
    let (summary, notes) = summarise(&[&files[0], &files[1]]).unwrap();
    assert_eq!(names(&summary), ["a", "b"]);
    assert_eq!(summary.x[0], Statistics::of(&values, 4));
    assert!(notes.iter().any(|note| note.contains("30 to 31 draws")), "{notes:?}");
}

#[test]
fn files_that_are_not_chains_of_one_model_are_refused() {
    for (texts, cause) in [
        (&["a,b\n1,2\n2,3\n", "a,c\n1,2\n2,3\n"][..], "has b"),
        (&["a\n1\n2\n", "a,c\n1,2\n2,3\n"], "has c"),
        (&["chain,draw,value\n1,1,0.5\n1,2,0.6\n1,1,0.7\n"], "line 2 and line 4"),
        (&["chain,a\n1,0.5\n1.5,0.6\n"], "line 3"),
        (&["chain,draw\n1,1\n1,2\n"], "no draws"),
        (&["a,b\n1,2\n2,3\n3,oops\n4,5\n"], "line 4"),
    ] {
        let refusal = summarise(texts).unwrap_err();
        assert!(matches!(&refusal, Error::Input(message) if message.contains(cause)), "{refusal}");
    }
}

#[test]
fn an_export_names_its_columns_and_counts_from_one() {
    let arrays = [
        (Variable::X, vec![1.0, 2.0, 3.0, 4.0]),
        (Variable::Theta, vec![0.5, 0.25]),
        (Variable::XPadding, vec![9.0, 9.0]),
    ];
    let (draws, folder) = (Draws::from_arrays(2, 1, arrays).unwrap(), tempfile::tempdir().unwrap());
    draws.export(&folder.path().join("wide.csv")).unwrap();
    let text = fs::read_to_string(folder.path().join("wide.csv")).unwrap();
    assert_eq!(text, ".chain,.iteration,x[1],x[2],theta\n1,1,1,2,0.5\n2,1,3,4,0.25\n");
    assert!(matches!(draws.export(&folder.path().join("wide.xlsx")), Err(Error::Input(_))));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 30, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn an_export_summarises_as_its_draws_do(length in 6..60usize, points in 1..9usize, exponent in -150..150i32) {
        let x = made_up(length, points, |_, _, noise| noise * 10f64.powi(exponent));
        let draws = Draws::from_arrays(4, length, [(Variable::X, x)]).unwrap();
        let columns = draws.columns(Variable::X, 0..points).unwrap();
        let expected: Vec<_> = columns.column_iter().map(|point| Statistics::of(point.as_slice(), 4)).collect();
        let folder = tempfile::tempdir().unwrap();
        for name in ["wide.csv", "wide.parquet"] {
            let path = folder.path().join(name);
            draws.export(&path).unwrap();
            prop_assert_eq!(&Summary::of_files(&[path], 0.95).unwrap().0.x, &expected);
        }
    }
}
