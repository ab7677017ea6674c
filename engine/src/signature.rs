//! A delivery's signature, as GitHub makes it: `sha256=` and the HMAC-SHA256 of the raw body, in hexadecimal.

use hmac::{Hmac, KeyInit, Mac};
use perdure_graph::webhook::Secret;
use sha2::{Digest, Sha256};

/// The block that HMAC makes of a key. As a key itself, it gives the same signatures.
pub(crate) fn secret(key: &[u8]) -> Secret {
    let (mut block, digest) = ([0; 64], Sha256::digest(key));
    let key = if key.len() > block.len() { &digest[..] } else { key };
    block[..key.len()].copy_from_slice(key);
    Secret(block)
}

/// The digests are compared in constant time.
pub(crate) fn is_of(body: &[u8], Secret(key): &Secret, signature: &str) -> bool {
    let mut given = [0; 32];
    let digits = signature.trim_ascii().strip_prefix("sha256=");
    digits.is_some_and(|digits| hex::decode_to_slice(digits, &mut given).is_ok())
        && Hmac::<Sha256>::new(key.into()).chain_update(body).verify_slice(&given).is_ok()
}

#[cfg(test)]
mod tests {
    use super::{is_of, secret};

    /// The example in GitHub's "Validating webhook deliveries".
    #[test]
    fn only_the_whole_signature_of_the_same_bytes_passes() {
        let key = secret(b"It's a Secret to Everybody");
        let digits = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(is_of(b"Hello, World!", &key, &format!("sha256={digits}")));
        assert!(!is_of(b"Hello, World!\n", &key, &format!("sha256={digits}")));
        for wrong in
            [digits, &format!("sha256={}", &digits[..62]), &format!("sha256={digits}00"), "sha256=", ""]
        {
            assert!(!is_of(b"Hello, World!", &key, wrong), "{wrong}");
        }
    }
}
