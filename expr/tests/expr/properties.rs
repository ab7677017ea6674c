//! Invariants, over inputs from a fixed seed.

use std::fmt::Debug;

use perdure_expr::{Number, Object, Value};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::{MAX_DEPTH, outcome};

fn for_all<T: Debug>(cases: u32, inputs: impl Strategy<Value = T>, property: impl Fn(T)) {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result = runner.run(&inputs, |input| {
        property(input);
        Ok(())
    });
    result.unwrap();
}

fn json_values() -> impl Strategy<Value = Value> {
    let numbers = (any::<i128>(), prop_oneof![-90..90, -6000..6000])
        .prop_map(|(digits, exponent)| Number::parse(&format!("{digits}e{exponent}")).unwrap().into());
    let text = || vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let leaves = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        numbers,
        text().prop_map(Value::from),
    ];
    leaves.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..5).prop_map(Value::from),
            btree_map(text().prop_map_into(), inner, 0..5).prop_map(|entries: Object| entries.into()),
        ]
    })
}

/// Texts made of the pieces between the bars.
fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    let known = select(Vec::from_iter(pieces.split('|'))).prop_map(String::from);
    let piece = prop_oneof![20 => known, 1 => any::<char>().prop_map_into()];
    vec(piece, 0..10).prop_map(|pieces| pieces.concat())
}

#[test]
fn json_survives_a_round_trip() {
    for_all(500, json_values(), |value| {
        let text = value.to_stored_json(MAX_DEPTH, usize::MAX).unwrap();
        assert_eq!(Value::from_json(&text, MAX_DEPTH).unwrap(), value);
    });
}

#[test]
fn json_is_well_formed_when_serde_json_says_so() {
    for_all(20_000, soup(r#"[|]|{|}|,|:|"|"k"|\|\u00e9|-|0|1|.5|e| |null|é"#), |text| {
        match (Value::from_json(&text, MAX_DEPTH), serde_json::from_str::<serde_json::Value>(&text)) {
            (Ok(_), Err(error)) => assert!(error.to_string().contains("out of range")),
            (Err(error), Ok(_)) => assert!(error.to_string().contains("digits and an exponent")),
            _ => {}
        }
    });
}

#[test]
fn no_text_panics() {
    let feel = concat!(
        r#"(|)|[|]|{|}|,|:|..|.|"|`|@|\|/*|//|-|**|<|=|?|1|1e|é|a| in | and |if | then | else |"#,
        r#"for x| return |function|abs(| instance of "#,
    );
    for_all(20_000, soup(feel), |text| drop(outcome(&text)));
    let el = r#"${|}|(|)|[|]|'|\|.|?|:|,|-|!| empty |==|%|1|é|name|order|.substring(|.get("#;
    for_all(20_000, soup(el), |text| drop(outcome(&format!("${{{text}}}"))));
    let moments =
        "2030-03-31|-|+|T|02:30|:00|24:00:00|.5|Z|@|[|]|Europe/Berlin|P|99999999999999999|Y|M|D|H|S|é";
    for_all(20_000, soup(moments), |text| drop(outcome(&format!("@\"{text}\" + @\"P1D\""))));
    let patterns = r"(|)|[|]|^|$|$1|${|}|\|\B|\b|\Q|\E|\w|-|*|?|{2}|.|é|a";
    for_all(3_000, (soup(patterns), soup(patterns)), |(pattern, replacement)| {
        outcome(&format!(r#"[replace("aé é", "{pattern}", "{replacement}"), split("éa😀", "{pattern}")]"#));
    });
}

/// Every function that the manual lists, and every operator, on values at the edges of their kinds.
#[test]
fn no_arguments_panic() {
    let manual = include_str!("../../../docs/expressions.md").split("## FEEL's functions").nth(1).unwrap();
    let rows = manual.lines().filter(|line| line.starts_with('|'));
    let code = rows.flat_map(|row| row.split('`').skip(1).step_by(2));
    let functions: Vec<_> = code.filter_map(|code| Some(code.split_once('(')?.0)).collect();
    assert!(functions.len() > 100);
    let values = concat!(
        r#"null|true|0|1|-1|2.5|9223372036854775807|-9223372036854775808|9e6144|1e-6176|1e38|""|"#,
        r#""é"|[]|[1, 2]|["k"]|{}|order|[1..2]|function(x, y) x|@"-999999999-01-01"|"#,
        r#"@"999999999-12-31T23:59:59@Asia/Tokyo"|@"23:59:59-18:00"|@"P9223372036854775807M"|"#,
        r#"@"-PT9223372036854775807S""#,
    );
    let value = || select(Vec::from_iter(values.split('|')));
    for_all(30_000, (select(functions), vec(value(), 0..4)), |(function, arguments)| {
        let found = outcome(&format!("{function}({})", arguments.join(", ")));
        assert!(!found.starts_with("syntax"), "{found}");
    });
    for_all(
        10_000,
        (value(), select(&["+", "-", "*", "/", "**", "<", "=", "in"][..]), value()),
        |(a, sign, b)| {
            outcome(&format!("[({a}) {sign} ({b}), ({a})[{b}], -({a})]"));
        },
    );
}

#[test]
fn decimal_arithmetic_agrees_with_whole_numbers() {
    for_all(1_000, (any::<i32>(), any::<i32>().prop_filter("a divisor", |&b| b != 0)), |(a, b)| {
        let (a, b) = (i64::from(a), i64::from(b));
        let text = format!(
            "[({a}e-9 + {b}e-9) * 1e9, {a}e-3 * {b}e3, {}e-5 / {b}e-5, sqrt({}e-8) * 1e4]",
            a * b,
            a * a
        );
        assert_eq!(outcome(&text), format!("[{},{},{a},{}]", a + b, a * b, a.abs()));
    });
}

#[test]
fn dates_agree_with_jiff() {
    for_all(1_000, -700_000..2_900_000_i64, |days| {
        let date = jiff::civil::date(1970, 1, 1) + jiff::Span::new().days(days);
        let text = format!(r#"{{d: @"1970-01-01" + @"P1D" * {days}, r: [d, d.weekday, week of year(d)]}}.r"#);
        let (weekday, week) = (date.weekday().to_monday_one_offset(), date.iso_week_date().week());
        assert_eq!(outcome(&text), format!(r#"["{date}",{weekday},{week}]"#));
    });
}
