//! Values, and two expression languages that are parsed to one tree: FEEL in Camunda 8's dialect, and the
//! `${…}` of Camunda 7 and Flowable.
//!
//! An evaluation depends only on its [`Environment`], which holds the time and the seed for randomness too.
//! Its work, memory and stack are bounded, whatever the expression.
//!
//! ```
//! use perdure_expr::{Environment, Expression, Object, Value};
//!
//! let variables = Object::from([("prices".into(), Value::from_json("[0.1, 0.2]", 128)?)]);
//! let environment =
//!     Environment { variables: &variables, now_ms: 0, seed: [0; 32], max_steps: 1_000, max_depth: 128 };
//! let total = Expression::parse("=sum(prices)", 128)?.evaluate(&environment)?;
//! assert_eq!(total.to_json(), "0.3");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compare;
mod error;
mod eval;
mod expression;
mod functions;
mod json;
mod limits;
mod meter;
mod number;
mod syntax;
mod temporal;
mod tree;
mod value;
mod zones;

pub use error::{EvalError, JsonError, SyntaxError};
pub use expression::{Environment, Expression, Variables};
pub use json::StoredJson;
pub use number::Number;
pub use temporal::Temporal;
pub use value::{Function, Object, Range, Value};
pub use zones::time_zone;
