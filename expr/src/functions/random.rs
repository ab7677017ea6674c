//! Random values, drawn from the seed of the evaluation.

use super::{Builtin, Invocation, Outcome, builtin};
use crate::Number;
use crate::limits::COSTLY_NUMBER_STEPS;

pub(super) const FUNCTIONS: &[Builtin] =
    &[builtin("uuid", &[""], uuid), builtin("random number", &[""], fraction)];

/// A keyed hash of a counter, so that no value gives the seed or the next value away.
pub(crate) struct Random {
    seed: [u8; 32],
    draws: u64,
}

impl Random {
    pub fn new(seed: [u8; 32]) -> Self {
        Random { seed, draws: 0 }
    }

    fn draw(&mut self) -> [u8; 16] {
        self.draws += 1;
        let hash = blake3::keyed_hash(&self.seed, &self.draws.to_le_bytes());
        std::array::from_fn(|index| hash.as_bytes()[index])
    }
}

fn uuid(call: &mut Invocation) -> Outcome {
    let uuid = uuid::Builder::from_random_bytes(call.evaluator.random.draw()).into_uuid();
    call.new_text(&uuid.to_string())
}

/// At least 0 and less than 1, with 16 places.
fn fraction(call: &mut Invocation) -> Outcome {
    const SCALE: u64 = 10_u64.pow(16);
    call.charge(COSTLY_NUMBER_STEPS)?;
    let digits = u128::from_le_bytes(call.evaluator.random.draw()) % u128::from(SCALE);
    Ok(Number::from(digits as u64).divide(&SCALE.into()).into())
}
