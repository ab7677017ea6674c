//! Values to bytes and back: bincode with variable-length, little-endian integers.

use bincode::config::{Configuration, standard};
use bincode::de::{BorrowDecode, BorrowDecoder};
use bincode::error::DecodeError;
use bincode::serde::BorrowCompat;
use serde::{Deserialize, Serialize};

use crate::Malformed;

const CONFIG: Configuration = standard();
const ONE_BYTE: u64 = 250;

pub fn put<T: Serialize>(out: &mut Vec<u8>, value: &T) {
    bincode::serde::encode_into_std_write(value, out, CONFIG).expect("stored types encode into memory");
}

pub fn to_bytes<T: Serialize>(value: &T) -> Vec<u8> {
    let mut out = Vec::new();
    put(&mut out, value);
    out
}

/// bincode allocates a text at its stated length before it reads it, and checks that only against a constant limit.
/// So the limit is used up beforehand, but for what the input, whose length is the context, could hold.
struct Bounded<T>(T);

impl<'a, T: Deserialize<'a>> BorrowDecode<'a, usize> for Bounded<T> {
    fn borrow_decode<D: BorrowDecoder<'a, Context = usize>>(decoder: &mut D) -> Result<Self, DecodeError> {
        // An integer counts at its full width, though it may be stored in one byte.
        let room = decoder.context().saturating_mul(size_of::<u128>());
        decoder.claim_bytes_read(usize::MAX - room)?;
        BorrowCompat::borrow_decode(decoder).map(|BorrowCompat(value)| Self(value))
    }
}

/// Reads one value off the front of `input`.
pub fn take<'a, T: Deserialize<'a>>(input: &mut &'a [u8]) -> Result<T, Malformed> {
    let config = CONFIG.with_limit::<{ usize::MAX }>();
    let (Bounded(value), used) = bincode::borrow_decode_from_slice_with_context(input, config, input.len())
        .map_err(|error| Malformed(format!("its bytes do not decode ({error})")))?;
    *input = &input[used..];
    Ok(value)
}

/// Reads a value that fills `input`.
pub fn from_bytes<'a, T: Deserialize<'a>>(mut input: &'a [u8]) -> Result<T, Malformed> {
    let value = take(&mut input)?;
    match input.len() {
        0 => Ok(value),
        spare => Err(Malformed(format!("it has {spare} bytes too many"))),
    }
}

/// As `put`. Most numbers are small, and bincode writes those as themselves.
#[inline]
pub fn put_number(out: &mut Vec<u8>, number: u64) {
    if number <= ONE_BYTE { out.push(number as u8) } else { put(out, &number) }
}

#[inline]
pub fn take_number(input: &mut &[u8]) -> Result<u64, Malformed> {
    match input.split_first() {
        Some((&small, rest)) if u64::from(small) <= ONE_BYTE => {
            *input = rest;
            Ok(small.into())
        }
        _ => take(input),
    }
}

/// Writes a length, then the bytes.
#[inline]
pub fn put_frame(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// As `put_frame`, for bytes that `write` has yet to add.
pub(crate) fn put_frame_with(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(0);
    let start = out.len();
    write(out);
    match (out.len() - start) as u64 {
        length @ ..=ONE_BYTE => out[start - 1] = length as u8,
        length => drop(out.splice(start - 1..start, to_bytes(&length))),
    }
}

#[inline]
pub fn take_frame<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Malformed> {
    let length = usize::try_from(take_number(input)?).ok();
    length.and_then(|length| input.split_off(..length)).ok_or_else(|| Malformed("it is cut short".into()))
}

#[cfg(test)]
mod tests {
    use super::{from_bytes, to_bytes};
    use crate::Text;

    #[test]
    fn a_length_beyond_the_input_is_refused_before_it_is_allocated() {
        for length in [1 << 42, u64::MAX] {
            assert!(from_bytes::<Vec<Text>>(&to_bytes(&(1_u64, length))).is_err());
        }
        assert_eq!(from_bytes(&to_bytes(&vec![0_u64; 99])), Ok(vec![0_u64; 99]));
    }
}
