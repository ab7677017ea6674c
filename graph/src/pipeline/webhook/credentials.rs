//! A webhook's token and secret. The journal has neither: only the store's own secret leads from what it has to them.

use std::fmt;

use perdure_journal::codec::from_bytes;
use perdure_journal::{DefinitionId, Nonce, SealedSecret};

use crate::index::{prefix, query};
use crate::{Fault, Index};

/// The store's secret.
type StoreKey = [u8; 32];

/// A key as HMAC-SHA256 fills it out to a block, so that its length does not show.
#[derive(Clone, Copy)]
pub struct Secret(pub [u8; 64]);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// The token and secret that a signature was checked under. They may change before the delivery is decided.
#[derive(Clone, Copy, Debug)]
pub struct Credentials {
    pub definition: DefinitionId,
    pub fingerprint: Nonce,
    pub secret: Option<SealedSecret>,
}

impl Credentials {
    /// It goes by the token's hash, so the time that it takes tells nothing of any token.
    pub fn find(index: &dyn Index, token: &str) -> Result<Option<Self>, Fault> {
        let fingerprint = fingerprint(token);
        let prefix = prefix::webhook(&fingerprint);
        let Some(row) = query::first(index, &prefix)? else { return Ok(None) };
        let secret = from_bytes(&row.without_tail(1)[prefix.len()..])?;
        Ok(Some(Self { definition: row.last() as DefinitionId, fingerprint, secret }))
    }
}

/// 256 bits, in hexadecimal.
pub fn token(store: &StoreKey, seed: &Nonce) -> String {
    blake3::keyed_hash(&blake3::derive_key("Perdure: a webhook's token", store), seed).to_string()
}

pub(super) fn fingerprint(token: &str) -> Nonce {
    blake3::hash(token.as_bytes()).as_bytes().as_chunks().0[0]
}

/// `nonce` must be fresh. The record's hash guards the result against change.
pub(super) fn seal(store: &StoreKey, nonce: Nonce, Secret(key): Secret) -> SealedSecret {
    let mut block = [[0; 32]; 2];
    block.as_flattened_mut().copy_from_slice(&masked(store, &nonce, &key));
    SealedSecret { nonce, block }
}

pub fn unseal(store: &StoreKey, sealed: &SealedSecret) -> Secret {
    Secret(masked(store, &sealed.nonce, sealed.block.as_flattened()))
}

fn masked(store: &StoreKey, nonce: &Nonce, block: &[u8]) -> [u8; 64] {
    let mut mask = [0; 64];
    let key = blake3::derive_key("Perdure: a webhook's secret", store);
    blake3::Hasher::new_keyed(&key).update(nonce).finalize_xof().fill(&mut mask);
    std::array::from_fn(|at| mask[at] ^ block[at])
}
