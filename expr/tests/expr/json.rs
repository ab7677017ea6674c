//! Reading and writing JSON.

use perdure_expr::{Number, StoredJson, Value};

fn reread(text: &str) -> String {
    let reread = Value::from_json(text, 3).map(|value| value.to_json());
    assert_eq!(StoredJson::respell(text, 3, 1000).map(|stored| stored.unwrap().json().to_owned()), reread);
    reread.unwrap_or_else(|error| error.to_string())
}

#[test]
fn a_value_has_one_spelling() {
    for (text, spelling) in [
        (" { \"b\" : [ ] ,\n\"a\" : { } } ", r#"{"a":{},"b":[]}"#),
        ("[42.0, 4.2e1, -0, 0e9, 1E+2, 0.10, 1e-7]", "[42,42,0,0,100,0.1,0.0000001]"),
        ("[9007199254740993, -1.5e400, 2e-400]", "[9007199254740993,-1.5e400,2e-400]"),
        (
            "0.1000000000000000055511151231257827021181583404541",
            "0.1000000000000000055511151231257827021181583404541",
        ),
        (r#""\u00e9\ud83d\ude00\/\u0001\\""#, r#""é😀/\u0001\\""#),
    ] {
        assert_eq!(reread(text), spelling);
    }
}

#[test]
fn respelling_orders_fields_keeps_the_last_of_a_name_and_heeds_its_limit() {
    let text =
        r#"{"b": [{"y": 1, "x": ","}], "a\u0041": 1, "aA": {"k": 2.50}, "": -12345678901234567890123}"#;
    assert_eq!(reread(text), r#"{"":-12345678901234567890123,"aA":{"k":2.5},"b":[{"x":",","y":1}]}"#);
    let stored = StoredJson::respell(text, 3, 1000).unwrap().unwrap();
    let fields: Vec<_> = stored.fields().unwrap().skip(1).collect();
    assert_eq!(fields, [("aA", r#"{"k":2.5}"#), ("b", r#"[{"x":",","y":1}]"#)]);
    let fits = |most| StoredJson::respell("[1e9,1e9,1e9]", 3, most).unwrap().is_some();
    assert_eq!([fits(34), fits(33), fits(5)], [true, false, false]);
}

#[test]
fn faults_have_a_place() {
    for (text, message) in [
        ("", "expected a JSON value, found the end at line 1 column 1"),
        ("[1,\n é]", "expected a JSON value, found `é` at line 2 column 2"),
        ("[1,]", "expected a JSON value, found `]` at line 1 column 4"),
        ("{a: 1}", "expected a name in double quotes, found `a` at line 1 column 2"),
        ("01", "expected the end, found `1` at line 1 column 2"),
        ("1.", "expected a digit, found the end at line 1 column 3"),
        ("\"a\nb\"", "expected a closing `\"`, found `\\n` at line 1 column 3"),
        (r#""\ud83d""#, r#"expected a string whose escapes are valid, found `"\ud83d"` at line 1 column 1"#),
        ("[[[[]]]]", "expected nesting at most 3 deep, found one level more at line 1 column 4"),
    ] {
        assert_eq!(reread(text), message);
    }
}

#[test]
fn a_number_that_cannot_be_held_is_refused() {
    for text in ["1e6145", "1e-6177", "1e99999999999999999999", &"7".repeat(101), &"7".repeat(1_000_000)] {
        assert!(reread(text).starts_with("expected a number of at most 100 digits"));
    }
    assert_eq!(reread(&format!("1.{}", "0".repeat(1_000_000))), "1");
}

#[test]
fn storing_has_the_limits_of_reading() {
    let value = Value::from_json("[[[1]]]", 3).unwrap();
    assert_eq!(value.to_stored_json(3, 7).unwrap(), "[[[1]]]");
    assert!(value.to_stored_json(2, 7).unwrap_err().is_limit());
    assert!(value.to_stored_json(3, 6).unwrap_err().is_limit());
    assert!(Value::from_json("[[[1]]]", 2).unwrap_err().is_limit());
    assert!(!Value::from_json("[", 2).unwrap_err().is_limit());
}

#[test]
fn only_whole_numbers_that_fit_are_u64() {
    let whole = |text| Number::parse(text).unwrap().to_u64();
    assert_eq!(["3.0", "1e19", "18446744073709551615"].map(whole), [3, 10_u64.pow(19), u64::MAX].map(Some));
    assert_eq!(["-1", "0.5", "18446744073709551616", "1e6000"].map(whole), [None; 4]);
}
