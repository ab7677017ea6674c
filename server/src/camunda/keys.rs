//! Keys: decimal text that leads back to its thing with no table.
//!
//! An instance's, a task's and as a rule a job's key is its id. Any other is a few numbers packed into one, above [`BASE`], so
//! that it is never taken for an instance's. Each number takes only the room it needs, which keeps keys below 2^53,
//! where JavaScript's numbers are exact, in all but vast stores.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const BASE: u128 = 1 << 52;
const KIND_BITS: u32 = 3;
/// For how many hexadecimal digits a number has, less one.
const WIDTH_BITS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(pub u128);

#[derive(Clone, Copy)]
enum Kind {
    Definition,
    Element,
    Incident,
    Variable,
    HandOut,
}

impl Key {
    pub fn parse(text: &str) -> Option<Self> {
        text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok().map(Self))?
    }

    pub fn of_id(id: u64) -> Self {
        Self(id.into())
    }

    pub fn of_definition(number: u32, version: u32) -> Self {
        Self::pack(Kind::Definition, [number.into(), version.into()])
    }

    /// Token 0 stands for the instance, and has its key.
    pub fn of_element(instance: u64, token: u64) -> Self {
        if token == 0 { Self::of_id(instance) } else { Self::pack(Kind::Element, [instance, token]) }
    }

    /// Most workers report by the key alone, so a non-idempotent job has a new one each time that it is handed out again.
    pub fn of_job(id: u64, hand_out: Option<u32>) -> Self {
        match hand_out {
            Some(number @ 2..) => Self::pack(Kind::HandOut, [id, number.into()]),
            _ => Self::of_id(id),
        }
    }

    pub fn of_incident(instance: u64, number: u64) -> Self {
        Self::pack(Kind::Incident, [instance, number])
    }

    pub fn of_variable(instance: u64, token: u64, number: u32) -> Self {
        Self::pack(Kind::Variable, [instance, token, number.into()])
    }

    pub fn id(self) -> Option<u64> {
        (self.0 < BASE).then_some(self.0 as u64)
    }

    /// The job, and the hand-out.
    pub fn job(self) -> Option<(u64, u32)> {
        let packed = || self.unpack::<2>(Kind::HandOut).filter(|[_, number]| *number > 1);
        let [id, number] = self.id().map(|id| [id, 1]).or_else(packed)?;
        Some((id, number.try_into().ok()?))
    }

    /// The definition's number, and the version.
    pub fn definition(self) -> Option<(u32, u32)> {
        let [number, version] = self.unpack::<2>(Kind::Definition)?;
        Some((number.try_into().ok()?, version.try_into().ok()?))
    }

    /// The instance, and the token.
    pub fn element(self) -> Option<(u64, u64)> {
        let packed = || self.unpack::<2>(Kind::Element).filter(|[_, token]| *token > 0);
        self.id().map(|id| [id, 0]).or_else(packed).map(Into::into)
    }

    /// The instance, and the incident's number there.
    pub fn incident(self) -> Option<(u64, u64)> {
        self.unpack::<2>(Kind::Incident).map(Into::into)
    }

    pub fn instance_of_variable(self) -> Option<u64> {
        self.unpack::<3>(Kind::Variable).map(|[instance, ..]| instance)
    }

    fn pack<const N: usize>(kind: Kind, numbers: [u64; N]) -> Self {
        let packed = numbers[1..].iter().fold(u128::from(numbers[0]), |packed, &number| {
            let width = number.max(1).ilog2() / 4;
            (packed << (4 * (width + 1)) | u128::from(number)) << WIDTH_BITS | u128::from(width)
        });
        Self(BASE.wrapping_add(packed << KIND_BITS | kind as u128))
    }

    fn unpack<const N: usize>(self, kind: Kind) -> Option<[u64; N]> {
        let (mut packed, mut numbers) = (self.0.checked_sub(BASE)? >> KIND_BITS, [0; N]);
        let mut take = |bits: u32| {
            let taken = packed & ((1_u128 << bits) - 1);
            packed >>= bits;
            taken as u64
        };
        for number in numbers[1..].iter_mut().rev() {
            let width = take(WIDTH_BITS) as u32;
            *number = take(4 * (width + 1));
        }
        numbers[0] = take(u64::BITS);
        // A key of another kind, or one that was never given out, packs differently.
        (Self::pack(kind, numbers) == self).then_some(numbers)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Older clients send a number.
impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let key = value.as_str().and_then(Self::parse).or(value.as_u64().map(Self::of_id));
        key.ok_or_else(|| {
            serde::de::Error::custom(format_args!("expected a key (decimal digits), found {value}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Key;

    #[test]
    fn a_key_leads_back_to_its_numbers_and_to_nothing_of_another_kind() {
        let numbers = [1, 15, 16, 255, 256, 1 << 20, u32::MAX.into(), 1 << 40];
        for (first, second) in numbers.into_iter().flat_map(|first| numbers.map(|second| (first, second))) {
            let (element, incident) = (Key::of_element(first, second), Key::of_incident(first, second));
            assert_eq!(
                (element.element(), incident.incident()),
                (Some((first, second)), Some((first, second)))
            );
            assert_eq!((element.incident(), incident.element(), element.id()), (None, None, None));
            assert_eq!(Key::of_variable(first, second, 7).instance_of_variable(), Some(first));
        }
        for number in [1, 2, u32::MAX] {
            let key = Key::of_job(7, Some(number));
            assert_eq!((key.job(), key.id().is_some()), (Some((7, number)), number == 1));
        }
        assert_eq!(Key(u128::MAX).instance_of_variable(), None);
        assert!(Key::of_element(4_000_000_000, 4_000).0 < 1 << 53);
        assert!(Key::of_variable(30_000_000, 255, 255).0 < 1 << 53);
    }
}
