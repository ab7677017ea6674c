//! FEEL, and the JSON that its values are stored as.
#![no_main]

use perdure_expr::Expression;
use perdure_fuzz::expressions;

libfuzzer_sys::fuzz_target!(|text: &str| {
    expressions::check(text, Expression::parse_condition);
    expressions::check_json(text);
});
