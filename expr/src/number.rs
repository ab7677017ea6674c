//! Decimal numbers. They are read exactly, and arithmetic rounds as decimal128 does.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::num::NonZeroU64;
use std::sync::Arc;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, One, RoundingMode, Signed, ToPrimitive, Zero};

/// Significant digits of a result.
const PRECISION: NonZeroU64 = NonZeroU64::new(34).unwrap();
/// Significant digits of a number that is only read and passed on. Enough for any 256-bit integer.
const MAX_DIGITS: usize = 100;
/// Powers of ten, as in decimal128.
const MAX_MAGNITUDE: i64 = 6144;
const MIN_MAGNITUDE: i64 = -6176;
/// Past this power of ten a number is written with an exponent, so that its text stays short.
const MAX_PLAIN_MAGNITUDE: i64 = 80;

/// A decimal number.
#[derive(Clone, PartialEq, Eq)]
pub struct Number(Form);

/// A value has one form: `Decimal` has no trailing zeros, and never holds what `Whole` can.
#[derive(Clone, PartialEq, Eq)]
enum Form {
    Whole(i64),
    Decimal(Arc<BigDecimal>),
}

impl Number {
    pub(crate) const ZERO: Number = Number(Form::Whole(0));
    pub(crate) const ONE: Number = Number(Form::Whole(1));

    /// Reads text such as `-1.5e3`. `None` if it is no number, or one that cannot be held exactly.
    pub fn parse(text: &str) -> Option<Number> {
        if let Ok(whole) = text.parse::<i64>() {
            return Some(whole.into());
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        // Zeros go first, since the cost of reading a big integer is quadratic.
        let trimmed = digits.trim_end_matches('0');
        let significant = trimmed.trim_start_matches('0');
        let scale = trimmed.len() as i64 - whole.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
        match significant.len() {
            0 => Some(Self::ZERO),
            1..=MAX_DIGITS => {
                let size: BigInt = significant.parse().ok()?;
                Self::exact(BigDecimal::new(if mantissa.starts_with('-') { -size } else { size }, scale))
            }
            _ => None,
        }
    }

    /// What [`Number::parse`] takes, for messages.
    pub(crate) fn capacity() -> String {
        format!("a number of at most {MAX_DIGITS} digits and an exponent within ±{MAX_MAGNITUDE}")
    }

    /// The number, if it is whole, not negative, and fits.
    pub fn to_u64(&self) -> Option<u64> {
        self.to_i128()?.try_into().ok()
    }

    /// The number, if it is whole and fits.
    pub(crate) fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Form::Whole(whole) => Some(whole),
            Form::Decimal(_) => None,
        }
    }

    /// The nearest binary floating-point number, which may be infinite.
    pub(crate) fn to_f64(&self) -> f64 {
        self.to_string().parse().unwrap_or(f64::NAN)
    }

    /// The shortest decimal that stands for a binary floating-point number. `None` unless it is finite.
    pub(crate) fn from_f64(float: f64) -> Option<Number> {
        Self::parse(&format!("{float:e}"))
    }

    pub(crate) fn to_i128(&self) -> Option<i128> {
        match &self.0 {
            Form::Whole(whole) => Some((*whole).into()),
            Form::Decimal(decimal) if (-38..=0).contains(&decimal.fractional_digit_count()) => {
                decimal.to_i128()
            }
            Form::Decimal(_) => None,
        }
    }

    pub(crate) fn from_i128(whole: i128) -> Number {
        i64::try_from(whole).map_or_else(|_| Self::canonical(whole.into()), Self::from)
    }

    fn canonical(decimal: BigDecimal) -> Number {
        let decimal = decimal.normalized();
        let whole = (-18..=0).contains(&decimal.fractional_digit_count()).then(|| decimal.to_i64()).flatten();
        Number(whole.map_or_else(|| Form::Decimal(Arc::new(decimal)), Form::Whole))
    }

    fn exact(decimal: BigDecimal) -> Option<Number> {
        (decimal.is_zero() || (MIN_MAGNITUDE..=MAX_MAGNITUDE).contains(&decimal.order_of_magnitude()))
            .then(|| Self::canonical(decimal))
    }

    /// A result: zero if it is too small to hold, `None` if it is too large.
    fn rounded(decimal: BigDecimal) -> Option<Number> {
        if decimal.order_of_magnitude() < MIN_MAGNITUDE {
            Some(Self::ZERO)
        } else if decimal.digits() > PRECISION.get() {
            Self::exact(decimal.with_precision_round(PRECISION, RoundingMode::HalfEven))
        } else {
            Self::exact(decimal)
        }
    }

    fn decimal(&self) -> Cow<'_, BigDecimal> {
        match &self.0 {
            Form::Whole(whole) => Cow::Owned((*whole).into()),
            Form::Decimal(decimal) => Cow::Borrowed(decimal),
        }
    }

    /// The steps that arithmetic on it costs. Lining two numbers up takes a digit for each power of ten.
    pub(crate) fn steps(&self) -> usize {
        match &self.0 {
            Form::Whole(_) => 0,
            Form::Decimal(decimal) => 4 + decimal.fractional_digit_count().unsigned_abs() as usize / 2,
        }
    }

    pub(crate) fn is_negative(&self) -> bool {
        *self < Self::ZERO
    }

    pub(crate) fn negate(&self) -> Number {
        let whole = self.to_i64().and_then(i64::checked_neg);
        whole.map_or_else(|| Self::canonical(-self.decimal().into_owned()), Self::from)
    }

    pub(crate) fn abs(&self) -> Number {
        if self.is_negative() { self.negate() } else { self.clone() }
    }

    fn combine(
        &self,
        other: &Number,
        whole: fn(i64, i64) -> Option<i64>,
        decimal: fn(&BigDecimal, &BigDecimal) -> Option<BigDecimal>,
    ) -> Option<Number> {
        match self.to_i64().zip(other.to_i64()).and_then(|(a, b)| whole(a, b)) {
            Some(result) => Some(result.into()),
            None => Self::rounded(decimal(&self.decimal(), &other.decimal())?),
        }
    }

    /// None if the sum is too large.
    pub fn add(&self, other: &Number) -> Option<Number> {
        self.combine(other, i64::checked_add, |a, b| Some(a + b))
    }

    pub(crate) fn subtract(&self, other: &Number) -> Option<Number> {
        self.combine(other, i64::checked_sub, |a, b| Some(a - b))
    }

    pub(crate) fn multiply(&self, other: &Number) -> Option<Number> {
        self.combine(other, i64::checked_mul, |a, b| Some(a * b))
    }

    pub(crate) fn divide(&self, divisor: &Number) -> Option<Number> {
        self.combine(divisor, |a, b| (a.checked_rem(b)? == 0).then(|| a / b), quotient)
    }

    /// What division leaves, with the sign of the dividend.
    pub(crate) fn remainder(&self, divisor: &Number) -> Option<Number> {
        self.combine(divisor, i64::checked_rem, |a, b| (!b.is_zero()).then(|| a % b))
    }

    /// What division leaves, with the sign of the divisor.
    pub(crate) fn modulo(&self, divisor: &Number) -> Option<Number> {
        let rest = self.remainder(divisor)?;
        if rest == Self::ZERO || rest.is_negative() == divisor.is_negative() {
            Some(rest)
        } else {
            rest.add(divisor)
        }
    }

    pub(crate) fn power(&self, exponent: &Number) -> Option<Number> {
        let Some(exponent) = exponent.to_i64() else {
            return Self::from_f64(self.to_f64().powf(exponent.to_f64()));
        };
        if let Some(whole) = self.to_i64().zip(exponent.try_into().ok()).and_then(|(a, b)| a.checked_pow(b)) {
            return Some(whole.into());
        }
        // Squaring, with spare digits against the rounding errors that it doubles.
        let base = self.decimal();
        let mut power = BigDecimal::one();
        for bit in (0..u64::BITS - exponent.unsigned_abs().leading_zeros()).rev() {
            power = power.square();
            if exponent.unsigned_abs() >> bit & 1 == 1 {
                power *= &*base;
            }
            power = power.with_prec(2 * PRECISION.get());
            if power.is_zero() || power.order_of_magnitude().abs() > 2 * MAX_MAGNITUDE {
                break;
            }
        }
        Self::rounded(if exponent < 0 { quotient(&BigDecimal::one(), &power)? } else { power })
    }

    pub(crate) fn square_root(&self) -> Option<Number> {
        let (digits, scale) = self.decimal().as_bigint_and_exponent();
        let shift = 2 * (PRECISION.get() as i64 + 1) + scale.rem_euclid(2);
        let scaled = (!digits.is_negative()).then(|| digits * BigInt::from(10).pow(shift as u32))?;
        let root = scaled.sqrt();
        let inexact = &root * &root != scaled;
        Self::rounded(BigDecimal::new(root * 10 + u8::from(inexact), (scale + shift) / 2 + 1))
    }

    /// Rounds to `scale` places after the point. `None` if decimal128 has no such scale.
    pub(crate) fn round(&self, scale: i64, mode: RoundingMode) -> Option<Number> {
        if !(-6111..=-MIN_MAGNITUDE).contains(&scale) {
            return None;
        }
        let decimal = self.decimal();
        if scale >= decimal.fractional_digit_count() {
            return Some(self.clone());
        }
        Self::exact(decimal.with_scale_round(scale, mode))
    }

    pub(crate) fn truncate(&self) -> Option<i128> {
        self.to_i128().or_else(|| self.round(0, RoundingMode::Down)?.to_i128())
    }
}

/// More digits than a result keeps, then a 1 if any were cut off, so that rounding it is correct.
fn quotient(dividend: &BigDecimal, divisor: &BigDecimal) -> Option<BigDecimal> {
    let shift = PRECISION.get() + 1 + divisor.digits();
    let (dividend, dividend_scale) = dividend.as_bigint_and_scale();
    let (divisor, divisor_scale) = divisor.as_bigint_and_scale();
    let scaled = &*dividend * BigInt::from(10).pow(shift as u32);
    let digits = scaled.checked_div(&divisor)?;
    let cut_off = if &digits * &*divisor == scaled { BigInt::zero() } else { digits.signum() };
    Some(BigDecimal::new(digits * 10 + cut_off, dividend_scale - divisor_scale + shift as i64 + 1))
}

impl From<i64> for Number {
    fn from(whole: i64) -> Self {
        Number(Form::Whole(whole))
    }
}

impl From<u64> for Number {
    fn from(whole: u64) -> Self {
        Self::from_i128(whole.into())
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Form::Whole(a), Form::Whole(b)) => a.cmp(b),
            _ => self.decimal().cmp(&other.decimal()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Number {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        match &self.0 {
            Form::Whole(whole) => whole.hash(state),
            Form::Decimal(decimal) => decimal.as_bigint_and_scale().hash(state),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Whole(whole) => write!(f, "{whole}"),
            Form::Decimal(decimal) if decimal.order_of_magnitude().abs() > MAX_PLAIN_MAGNITUDE => {
                decimal.write_scientific_notation(f)
            }
            Form::Decimal(decimal) => decimal.write_plain_string(f),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
