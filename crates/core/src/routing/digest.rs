//! Short, collision-resistant names for tuples of values.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

pub fn hash(parts: &[&str]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        // The lengths keep ("ab", "c") apart from ("a", "bc").
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

pub fn bytes(parts: &[&str]) -> [u8; 16] {
    let hash = hash(parts);
    std::array::from_fn(|index| hash[index])
}

/// 128 bits, as 22 characters.
pub fn text(parts: &[&str]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes(parts))
}

pub fn number(parts: &[&str]) -> i64 {
    shorten(&hash(parts))
}

pub fn shorten(hash: &[u8; 32]) -> i64 {
    i64::from_le_bytes(std::array::from_fn(|index| hash[index]))
}
