use gibbous::data::{self, CsvWriter, Hints};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{columns_with, table, with_file};

/// A table in some dialect: its text's lines, and the columns that it holds.
#[derive(Clone, Debug)]
struct Sample {
    above: &'static str,
    header: Option<String>,
    rows: Vec<String>,
    below: &'static str,
    ending: &'static str,
    columns: Vec<Vec<f64>>,
}

impl Sample {
    fn text(&self) -> String {
        let lines =
            self.above.lines().chain(self.header.as_deref()).chain(self.rows.iter().map(String::as_str));
        lines.chain(self.below.lines()).map(|line| line.to_owned() + self.ending).collect()
    }
}

fn samples() -> impl Strategy<Value = Sample> {
    let dialect = select(vec![
        (",", "."),
        (", ", "."),
        (";", "."),
        (";", ","),
        ("\t", "."),
        ("\t", ","),
        ("  ", "."),
        (" ", ","),
        ("|", ","),
    ]);
    let values = (1..4_usize).prop_flat_map(|width| {
        prop::collection::vec(prop::collection::vec(-100_000..100_000_i32, width), 6..30)
    });
    let above = select(vec!["", "Scan of sample 7\n\n", "# gain = 2.5\n", "Gain: 2,5\nDate: 2024-01-05\n\n"]);
    let below = select(vec!["", "\n\n", "End of export\n"]);
    let parts = (dialect, values, above, below, select(vec!["\n", "\r\n", "\r"]), any::<[bool; 3]>());
    parts.prop_map(|((delimiter, mark), values, above, below, ending, [named, quoted, falling])| {
        let step = if falling { -0.25 } else { 0.25 };
        let row_of = |(i, row): (usize, &Vec<i32>)| -> Vec<f64> {
            [3.5 + step * i as f64]
                .into_iter()
                .chain(row.iter().map(|&cents| f64::from(cents) / 100.0))
                .collect()
        };
        let numbers: Vec<_> = values.iter().enumerate().map(row_of).collect();
        let quote = if quoted { "\"" } else { "" };
        let spell = |value: &f64| format!("{quote}{value}{quote}").replace('.', mark);
        let width = numbers[0].len();
        Sample {
            above,
            header: named.then(|| ["time", "signal", "error", "truth"][..width].join(delimiter)),
            rows: numbers
                .iter()
                .map(|row| row.iter().map(spell).collect::<Vec<_>>().join(delimiter))
                .collect(),
            below,
            ending,
            columns: (0..width).map(|j| numbers.iter().map(|row| row[j]).collect()).collect(),
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_dialect_gives_the_same_columns(sample in samples()) {
        prop_assert_eq!(columns_with(sample.text(), Hints::default()), Ok(sample.columns));
    }

    #[test]
    fn a_stray_character_never_loses_a_row(
        mut sample in samples(),
        row: Index,
        at: Index,
        stray in select(vec!['x', '?', '\0', '.', ',', ';', ' ', '"', '-']),
    ) {
        let row = row.get_mut(&mut sample.rows);
        // Some of these would make a comment of the line by starting it.
        row.insert(1 + at.index(row.len()), stray);
        if let Ok(columns) = columns_with(sample.text(), Hints::default()) {
            prop_assert_eq!(columns[0].len(), sample.rows.len(), "in {:?}", sample.text());
        }
    }

    #[test]
    fn any_text_gives_a_table_or_a_message(text in "[0-9]{0,2}([0-9.,;:e\"#/ \t\r\n−é-]|NaN|Jan){0,60}") {
        if let Ok(table) = with_file(&text, |path| data::read_table(path)) {
            for column in table.candidates() {
                prop_assert!(table.numbers(column).map_or(true, |values| values.len() == table.rows()));
            }
        }
    }

    #[test]
    fn written_numbers_read_back_exactly(
        rows in prop::collection::vec(prop::array::uniform2(prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL), 1..20),
    ) {
        let mut csv = CsvWriter::new(Vec::new(), "memory");
        csv.header(["a", "b"]).unwrap();
        rows.iter().for_each(|row| csv.numbers(*row).end_row().unwrap());
        let table = table(csv.into_inner().unwrap());
        for column in 0..2 {
            prop_assert_eq!(table.numbers(column).unwrap(), rows.iter().map(|row| row[column]).collect::<Vec<_>>());
        }
    }
}
