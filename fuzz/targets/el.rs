//! `${…}`: strict and lenient, alone, inside text and as a condition.
#![no_main]

use perdure_expr::Expression;
use perdure_fuzz::expressions;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // That would be FEEL, which has a target of its own.
    if !text.trim_start().starts_with('=') {
        expressions::check(text, Expression::parse);
        expressions::check(text, Expression::parse_lenient);
        expressions::check(text, Expression::parse_lenient_condition);
    }
});
