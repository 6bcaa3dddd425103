//! A damaged row is an error wherever it stands.

use gibbous::data::Hints;

use crate::{assert_refusal, assert_refused, columns_with, table};

const ROWS: [&str; 9] =
    ["10,5.5", "11,7.5", "12,4.5", "13,6.5", "14,5.5", "15,8.5", "16,4.5", "17,6.5", "18,7.5"];

#[test]
fn a_damaged_row_is_never_the_start_or_the_end() {
    for (row, good) in ROWS.iter().enumerate() {
        let (t, b) = good.split_once(',').unwrap();
        let patterns =
            ["T,OVER", "T,B.1", "T,#DIV/0!", "T", "T,B,9", "about T,B", "xx,B", "#REF!,B", "T,B mV", "T B"];
        for (pattern, header) in patterns.into_iter().flat_map(|pattern| [(pattern, "t,b\n"), (pattern, "")])
        {
            // With nothing above it, `xx,5.5` is a header.
            if (pattern, header, row) == ("xx,B", "", 0) {
                continue;
            }
            let mut rows = ROWS.map(String::from);
            rows[row] = pattern.replace('T', t).replace('B', b);
            let text = format!("{header}{}\n", rows.join("\n"));
            let result = columns_with(&text, Hints::default());
            assert!(result.is_err(), "{text:?} gave {result:?}");
            assert_refusal(result, &[&format!("line {}", row + 1 + header.lines().count())]);
        }
    }
}

#[test]
fn a_line_of_text_among_the_rows_is_refused() {
    for at in 1..ROWS.len() {
        for intruder in ["sensor reset", "t,b", "\0\0\0\0"] {
            let text = format!("t,b\n{}\n{intruder}\n{}\n", ROWS[..at].join("\n"), ROWS[at..].join("\n"));
            assert_refused(text, &[&format!("line {}", at + 2), "data.lines"]);
        }
        let values = ROWS.map(|row| &row[3..]);
        let text = format!("{}\nERROR\n{}\n", values[..at].join("\n"), values[at..].join("\n"));
        assert_refused(text, &[&format!("line {}", at + 1), "ERROR"]);
    }
}

#[test]
fn a_damaged_end_of_one_column_is_refused() {
    for cell in ["about 5.25", "5.2.5", "<5", "5.5 6.5", "５．５"] {
        assert_refused(format!("b\n{cell}\n4.5\n7.5\n6.5\n"), &["line 2"]);
        assert_refused(format!("b\n4.5\n7.5\n6.5\n{cell}\n"), &["line 5"]);
    }
}

#[test]
fn damage_spoils_only_its_own_column() {
    let table = table("t,b,c\n1,5.5,OVER\n2,6.5,3\n3,4.5,4\n");
    assert_eq!(table.numbers(1).unwrap(), [5.5, 6.5, 4.5]);
    assert_refusal(table.numbers(2), &["\"c\"", "line 2", "OVER"]);
}

#[test]
fn cells_that_are_no_plain_finite_number_are_named() {
    assert_refused("t,b\n1,5.5\n2,inf\n", &["line 3", "infinite"]);
    assert_refused("t,b\n1,5.5\n2,1e999\n", &["line 3", "infinite"]);
    assert_refused("t;b\n1;5.5\n2;6,5\n3;7.5\n", &["line 3", "6,5", "5.5"]);
    assert_refused("t;b\n1;5 mV\n2;6 V\n", &["line 3", "6 V", "unit"]);
    assert_refused("t,b\n1,low\n2,high\n3,low\n", &["line 2", "low", "text"]);
}

#[test]
fn one_of_two_tables_is_chosen_by_its_lines() {
    let text = format!("t,b\n{}\n\nsecond scan\nt,c\n{}\n", ROWS[..4].join("\n"), ROWS[4..].join("\n"));
    assert_refused(&text, &["line 7", "second scan", "data.lines=[9,13]"]);
    let lines = |range| Hints { lines: Some(range), ..Hints::default() };
    assert_eq!(columns_with(&text, lines([9, 13])).unwrap()[0], [14.0, 15.0, 16.0, 17.0, 18.0]);
    assert_eq!(columns_with(&text, lines([1, 6])).unwrap()[0], [10.0, 11.0, 12.0, 13.0]);
    assert_refusal(columns_with(&text, lines([20, 30])), &["data.lines", "1 to 13"]);
}

#[test]
fn files_without_a_table_say_what_they_are() {
    assert_refused("", &["empty"]);
    assert_refused("t,b\n", &["no rows of numbers", "t,b"]);
    assert_refused(b"PK\x03\x04\x14\0\x06\0", &["zip archive", "cut short"]);
    assert_refused(b"GIF89a\x01\0", &["GIF", "PNG"]);
    assert_refused(b"\0\x01\xfe\xfd", &["not text"]);
}
