//! Long and deep expressions, on a small stack.

use crate::{MAX_DEPTH, outcome, outcome_within};

/// A quarter of the usual 2 MiB is left for the caller.
fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(1536 << 10).spawn(test).unwrap().join().unwrap();
}

fn nest(open: &str, core: &str, close: &str, levels: usize) -> String {
    [&open.repeat(levels), core, &close.repeat(levels)].concat()
}

const FEEL_NESTS: [(&str, &str); 11] = [
    ("(", ")"),
    ("[", "]"),
    ("{k: ", "}"),
    ("1 + (", ")"),
    ("abs(", ")"),
    ("[1][x = ", "]"),
    ("1 in (", ")"),
    ("1 between 0 and (", ")"),
    ("if true then ", " else 0"),
    ("for x in [1] return ", ""),
    ("some x in [1] satisfies ", ""),
];

const EL_NESTS: [(&str, &str); 4] = [("(", ")"), ("1 + (", ")"), ("name.concat(", ")"), ("true ? ", " : 0")];

fn nests(levels: usize) -> impl Iterator<Item = String> {
    let feel = FEEL_NESTS.map(|(open, close)| nest(open, "1", close, levels));
    let el = EL_NESTS.map(|(open, close)| format!("${{{}}}", nest(open, "1", close, levels)));
    feel.into_iter().chain(el)
}

#[test]
fn chains_may_be_long() {
    const TERMS: usize = 100_000;
    on_small_stack(|| {
        assert_eq!(outcome(&nest("1+", "0", "", TERMS)), "100000");
        assert_eq!(outcome(&nest("", "order", ".b", TERMS)), "null");
        assert_eq!(outcome(&nest("-", "a", "", TERMS)), "7");
        assert_eq!(outcome(&nest("if false then 1 else ", "2", "", TERMS)), "2");
        assert_eq!(outcome(&format!("${{{}}}", nest("!", "true", "", TERMS))), "true");
        assert_eq!(outcome(&format!("${{{}}}", nest("false?1:", "2", "", TERMS))), "2");
    });
}

#[test]
fn nesting_is_allowed_up_to_the_limit_and_refused_past_it() {
    on_small_stack(|| {
        for text in nests(MAX_DEPTH - 1) {
            assert!(!outcome(&text).contains("expected"), "{text}");
        }
        for text in nests(MAX_DEPTH + 1) {
            assert!(outcome(&text).starts_with("syntax: expected nesting at most 128 deep"), "{text}");
        }
    });
}

#[test]
fn no_setting_lets_the_stack_overflow() {
    on_small_stack(|| {
        for text in nests(10_000) {
            assert!(outcome_within(&text, usize::MAX).starts_with("syntax: "), "{text}");
        }
        let deep_value = "(for i in 1..240 return {k: partial[-1]})[-1]";
        for (open, close) in FEEL_NESTS.into_iter().chain([("sort([1, 2], function(x, y) ", ")")]) {
            let recursion = nest(open, "f()", close, 4);
            let text = format!(
                "{{deep: {deep_value}, f: function() [deep = deep, distinct values([deep]), string(deep), {recursion}]}}.f()"
            );
            assert!(outcome_within(&text, usize::MAX).starts_with("limit: "), "{text}");
        }
    });
}

#[test]
fn the_names_in_a_type_are_paid_for() {
    let name = "n".repeat(100_000);
    let text = format!(
        "{{c: {{{name}: 1}}, r: every i in 1..1000 satisfies c instance of context<{name}: number>}}.r"
    );
    assert!(outcome(&text).starts_with("limit: "));
    assert_eq!(outcome(&text.replace("1000", "10")), "true");
}
