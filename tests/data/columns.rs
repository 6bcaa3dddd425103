//! Finding a column by name or number.

use gibbous::data::Column;

use crate::{assert_refusal, table};

#[test]
fn a_name_matches_whatever_its_case_padding_and_unit() {
    let table = table("Group,Detector,Cell\n Time (s) ,Raw_Signal,<I>/mA\ns,V,mA\n1,2,3\n");
    for (name, column) in
        [("time", 0), ("TIME (S)", 0), ("raw signal", 1), ("<I>/mA", 2), ("Group", 0), ("2", 1)]
    {
        assert_eq!(table.find(&name.into()), Ok(column), "{name}");
    }
    assert_eq!(table.find(&Column::Number(3)), Ok(2));
}

#[test]
fn an_exact_name_wins_and_a_shared_one_is_refused() {
    let table = table("t,T,b (V),b (A)\n1,2,3,4\n");
    assert_eq!(table.find(&"T".into()), Ok(1));
    assert_refusal(table.find(&"b".into()), &["columns 3 and 4", "number"]);
}

#[test]
fn an_unknown_column_lists_the_others_and_suggests_the_nearest() {
    let table = table("time,volume\n1,2.5\n");
    assert_refusal(table.find(&"volmue".into()), &["did you mean \"volume\"?", "1 \"time\", 2 \"volume\""]);
    for number in [0, 3] {
        assert_refusal(table.find(&Column::Number(number)), &["no column", "2 \"volume\""]);
    }
}
