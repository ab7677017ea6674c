//! What an expression tells without being evaluated, and expressions built from parts.

use perdure_expr::{Environment, Expression, Value};

use crate::{MAX_DEPTH, environment, variables};

fn parse(text: &str) -> Expression {
    Expression::parse(text, MAX_DEPTH).unwrap()
}

#[test]
fn plain_text_and_lone_literals_are_constant() {
    let constant = |text| parse(text).constant().map(Value::to_json);
    for (text, json) in
        [("a + b", "\"a + b\""), ("", "\"\""), ("=\"a\"", "\"a\""), ("= -3", "-3"), ("${true}", "true")]
    {
        assert_eq!(constant(text).as_deref(), Some(json));
    }
    assert_eq!(["=a", "=1 + 1", "x${1}"].map(constant), [None, None, None]);
}

#[test]
fn only_a_variable_or_a_path_has_a_root_name() {
    for text in ["=a", "=a.b.c", "=`a`.b", "${a.b}"] {
        assert_eq!(parse(text).root_name(), Some("a"), "{text}");
    }
    for text in ["a", "=a[1]", "=a.b + 1", "${a.b()}"] {
        assert_eq!(parse(text).root_name(), None, "{text}");
    }
}

#[test]
fn the_entries_of_a_built_object_do_not_see_each_other() {
    let list = Expression::list(vec![
        parse("=a"),
        Expression::variable("unit price"),
        Expression::variable("missing"),
    ]);
    let object = Expression::object(vec![("a".into(), Expression::literal(true.into())), ("b".into(), list)]);
    assert_eq!(
        object.evaluate(&environment(&variables())).unwrap().to_json(),
        r#"{"a":true,"b":[7,1.1,null]}"#
    );
}

#[test]
fn the_seed_decides_what_is_random() {
    let variables = variables();
    let draw =
        |seed| parse("=[uuid(), random number()]").evaluate(&Environment { seed, ..environment(&variables) });
    assert_eq!(draw([1; 32]), draw([1; 32]));
    assert_ne!(draw([1; 32]), draw([2; 32]));
}

#[test]
fn expressions_and_values_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Expression, Value)>();
}

#[test]
fn a_lenient_condition_is_true_or_false() {
    let holds = |text| {
        let condition = Expression::parse_lenient_condition(text, MAX_DEPTH).unwrap();
        condition.evaluate(&environment(&variables())).unwrap().as_bool().unwrap()
    };
    for text in [
        "a > 5",
        " ${a > 5} ",
        "#{#a > 5}",
        "${a} > 5 && ${b} lt 5",
        "'5000' > 1000 and '7' == #a and #a eq 7.0",
        "missing == null && empty #missing && !missing && missing != 1",
        "'#a' != a.toString() && '#a'.length() == 2",
        "#order.lines[0].price ge 120",
        "execution.getVariable('unit price') > 1",
        "'true'",
    ] {
        assert!(holds(text), "{text}");
    }
    for text in
        ["missing", "#missing.deeper", "missing > 1", "missing <= 1", "missing.contains('a')", "#true"]
    {
        assert!(!holds(text), "{text}");
    }
    for text in ["", "a = 7", "${a > 5", "a > 5}", "#", "#1"] {
        assert!(Expression::parse_lenient_condition(text, MAX_DEPTH).is_err(), "{text}");
    }
    assert!(Expression::parse_lenient_condition(&"${".repeat(9999), MAX_DEPTH).unwrap_err().is_limit());
}

#[test]
fn lenient_text_takes_a_missing_name_as_null() {
    let value =
        |text| Expression::parse_lenient(text, MAX_DEPTH).unwrap().evaluate(&environment(&variables()));
    assert_eq!(
        ["${missing}", "u${#a}", "#a"].map(|text| value(text).unwrap().to_json()),
        ["null", "\"u7\"", "\"#a\""]
    );
}
