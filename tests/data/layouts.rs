//! Ordinary files give the same numbers and names as a clean one.

use crate::{assert_reads, table};

const NAN: f64 = f64::NAN;
const T: [f64; 6] = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0];
const B: [f64; 6] = [12.25, -3.5, 7.0, 40.75, 8.5, 19.0];

/// The rows, each from a pattern that holds `{t}` and `{b}`.
fn rows(pattern: &str) -> String {
    let row = |(t, b): (&f64, f64)| pattern.replace("{t}", &t.to_string()).replace("{b}", &b.to_string());
    T.iter().zip(B).map(row).collect()
}

#[track_caller]
fn assert_same_as_clean(text: &str) {
    assert_reads(text, &[&T, &B]);
    let table = table(text);
    let names: Vec<_> = table.candidates().into_iter().map(|column| table.name(column)).collect();
    assert_eq!(names, ["t", "b"], "in {text:?}");
}

#[test]
fn any_delimiter_padding_and_line_end() {
    for pattern in [
        "{t},{b}\n",
        "{t};{b}\r\n",
        "{t}\t{b}\r",
        "{t}|{b}\r\r\n",
        "  {t}    {b} \n",
        "{t} \t {b}\n",
        "{t},\t{b}\n",
        "{t} , {b} ,\n",
        "\"{t}\",\"{b}\"\n",
        "\"{t}\" \"{b}\"\n",
        "| {t} | {b} |\n",
        ",,{t},{b},,\n",
        "{t}\t\t{b}\n",
        "{t},{b}\n\n",
        "{t},{b}\n,\n",
        "{t},{b}\n# 1,2\n",
        "{t}\tsite 2\t{b}\n",
        "{t},\"two\nlines, \"\"quoted\"\"\",{b}\n",
        "run 12;{t};{b}\n",
    ] {
        let header = pattern.replace("{t}", "t").replace("{b}", "b");
        assert_same_as_clean(&(header + &rows(pattern)));
    }
}

#[test]
fn any_lines_above_the_names() {
    for above in [
        "\u{feff}",
        "sep=,\n",
        "Run of 2024-03-01,\n,\n",
        "Operator,Ann\nPoints,6\nGain,2.5\n",
        "A 3.5\" disk\n\"never closed\n",
        "17\n0.25\n1,2,3,4\n",
        "900,2\n",
        "Axis,Detector\n",
        "```csv\n",
        "0.25,1\n0.3,2\n0.35,3\n0.4,4\nsettings end\n[Data]\n",
    ] {
        assert_same_as_clean(&format!("{above}t,b\n{}", rows("{t},{b}\n")));
    }
}

#[test]
fn any_lines_between_the_names_and_the_numbers() {
    for between in
        ["s,mV\n", "(s),[counts]\n", "s,\n", "-,-\n", "-------\n", "\n\n", "# Step size = 0.8\n# 1, 2\n"]
    {
        assert_same_as_clean(&format!("t,b\n{between}{}", rows("{t},{b}\n")));
    }
}

#[test]
fn any_footer() {
    for footer in
        ["Total,84\n", "\nMean,14\nSD,15\n", "6 rows exported\n", "```\n", "\x1a", ",\n,\n", "END\n0,0\n"]
    {
        assert_same_as_clean(&format!("t,b\n{}{footer}", rows("{t},{b}\n")));
    }
    let labelled = format!("site,t,b\n{}Total,10.5,84\n", rows("north,{t},{b}\n"));
    assert_same_as_clean(&labelled);
    assert!(table(labelled).notes()[0].contains("line 8, \"Total,10.5,84\""));
}

#[test]
fn names_laid_out_unlike_the_numbers() {
    for (header, pattern) in [
        ("# made today\n# t b\n", "{t} {b}\n"),
        ("#t,b\n", "{t},{b}\n"),
        ("# t, b\n", "{t} {b}\n"),
        ("Data:  t  b\n", "{t} {b}\n"),
        ("\"  t    b\"\n", "{t},{b}\n"),
        ("t\t\tb\n", "{t}\t{b}\n"),
        ("| t | b |\n|---|---|\n", "| {t} | {b} |\n"),
        ("\"t\" \"b\"\n", "\"row\" {t} {b}\n"),
        ("t b\n", "{t} {b} # checked 2\n"),
    ] {
        assert_same_as_clean(&format!("{header}{}", rows(pattern)));
    }
}

#[test]
fn names_may_hold_digits_units_and_line_breaks() {
    for (header, pattern, names) in [
        ("2Theta,Intensity\n", "{t},{b}\n", ["2Theta", "Intensity"]),
        ("400nm,410nm\n", "{t},{b}\n", ["400nm", "410nm"]),
        ("time,532\n", "{t},{b}\n", ["time", "532"]),
        ("Na,K\n", "{t},{b}\n", ["Na", "K"]),
        ("Time (s) Signal (a. u.)\n", "{t} {b}\n", ["Time (s)", "Signal (a. u.)"]),
        ("\"Time\n(s)\",\"Signal, raw\"\n", "{t},{b}\n", ["Time (s)", "Signal, raw"]),
    ] {
        let text = format!("{header}{}", rows(pattern));
        assert_reads(&text, &[&T, &B]);
        assert_eq!([0, 1].map(|column| table(&text).name(column)), names);
    }
}

#[test]
fn titles_and_counts_are_neither_names_nor_rows() {
    for above in ["", "Quarterly report,\n,\n", "# Source: lab\n", "Points:,6\n", "2024-01-05 12:30\n"] {
        let text = format!("{above}{}", rows("{t},{b}\n"));
        assert_reads(&text, &[&T, &B]);
        assert!(!table(&text).has_names(), "in {text:?}");
    }
    for pattern in ["{t}5 0.25\n", "0.{t}5\n"] {
        let body: String = (1..=12).map(|i| pattern.replace("{t}", &i.to_string())).collect();
        assert_eq!(table(format!("12\n{body}")).rows(), 12);
    }
}

#[test]
fn the_position_comes_first_and_row_counters_are_left_out() {
    let counted: String = T.iter().zip(B).enumerate().map(|(i, (t, b))| format!("{i},{t},{b}\n")).collect();
    assert_same_as_clean(&format!(",t,b\n{counted}"));
    let reversed = "b,t\n5,1\n2,2\n7,3\n1,4\n9,5\n3,6\n8,7\n4,8\n";
    assert_eq!(table(reversed).candidates(), [1, 0]);
    assert_eq!(table("b,day\n5,2024-01-01\n7,2024-01-02\n").candidates(), [1, 0]);
    // Empty values must not promote the positions to values.
    assert_reads("t,b\n1,\n2,\n3,\n", &[&[1.0, 2.0, 3.0], &[NAN; 3]]);
}

#[test]
fn gaps_are_nan() {
    for gap in ["", " ", "NaN", "nan", "NA", "n/a", "#N/A", "null", "-", "\"\""] {
        assert_reads(&format!("t,b\n1,{gap}\n2,5.5\n3,{gap}\n"), &[&[1.0, 2.0, 3.0], &[NAN, 5.5, NAN]]);
        assert_reads(&format!("b\n1.5\n2.5\n{gap}\n4.5\n\n"), &[&[1.5, 2.5, NAN, 4.5]]);
    }
    assert_reads("b\n\"\"\n2.5\n3.5\nNaN\n", &[&[NAN, 2.5, 3.5, NAN]]);
    assert_reads("b,\n1.5,\n2.5,\n,\n4.5,\n", &[&[1.5, 2.5, NAN, 4.5]]);
}

#[test]
fn one_column_under_a_title_or_double_spaced() {
    for text in ["Report\n\"\"\nb\n1.5\n2.5\n", "b\n-\n1.5\n2.5\n", "x1\n1.5\n2.5\n", "\n1.5\n\n2.5\n\n"] {
        assert_reads(text, &[&[1.5, 2.5]]);
    }
}

#[test]
fn rows_know_their_lines() {
    let table = table("title\nt,b\n1,2.5\n\n# note\n2,3.5\n3,4.5\n");
    assert_eq!([0, 1, 2].map(|row| table.line(row)), [3, 6, 7]);
}

#[test]
fn utf16_with_a_mark_and_stray_latin1_bytes_are_read() {
    let utf16: Vec<u8> = "\u{feff}t\tb\r\n1\t2.5\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(table(utf16).numbers(1).unwrap(), [2.5]);
    assert_eq!(table(b"t;T (\xb0C)\n1;2,5\n").find(&"T (°C)".into()), Ok(1));
}

#[test]
fn a_large_file_is_judged_away_from_its_preamble() {
    let preamble: String = (0..3000).map(|i| format!("setting{i};{i}\n")).collect();
    let body: String = (0..20_000).map(|i| format!("{i};{},5;7\n", i % 9)).collect();
    let table = table(format!("{preamble}t;b;c\n{body}"));
    assert_eq!((table.rows(), table.line(0), table.numbers(1).unwrap()[10]), (20_000, 3002, 1.5));
}
