//! What rows are found by. Neither kind needs the heap as a rule, so a lookup follows few pointers.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use uuid::Uuid;
use uuid::fmt::Hyphenated;

use crate::routing::digest;

/// A row's id, as the bytes of its UUID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Id([u8; 16]);

impl Id {
    pub const MIN: Self = Self([0; 16]);

    /// Text that is not spelled as the tables spell a UUID gets a digest, so no two texts meet.
    pub fn of(text: &str) -> Self {
        let is_canonical = text.len() == Hyphenated::LENGTH
            && text.bytes().fold(true, |lower, byte| lower & !byte.is_ascii_uppercase());
        match Uuid::try_parse_ascii(text.as_bytes()) {
            Ok(uuid) if is_canonical => Self(uuid.into_bytes()),
            _ => Self(digest::bytes(&[text])),
        }
    }
}

/// As its bytes sort, in one comparison.
impl Ord for Id {
    fn cmp(&self, other: &Self) -> Ordering {
        u128::from_be_bytes(self.0).cmp(&u128::from_be_bytes(other.0))
    }
}

impl PartialOrd for Id {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128(u128::from_le_bytes(self.0));
    }
}

/// Ends each text in a key. It sorts first, and no id or name contains it.
const END: u8 = 0;

/// Enough for two ids, or for most addresses.
const SHORT: usize = 38;

/// A row's place in an index, or a prefix of such places.
#[derive(Clone)]
pub enum Key {
    Short { length: u8, bytes: [u8; SHORT] },
    Long(Arc<[u8]>),
}

impl Key {
    /// Sorts by the ids, then by the texts.
    pub fn new(ids: &[Id], texts: &[&str]) -> Self {
        let texts = texts.iter().flat_map(|text| [text.as_bytes(), &[END]]);
        Self::joining(ids.iter().map(|id| &id.0[..]).chain(texts))
    }

    pub fn of(texts: &[&str]) -> Self {
        Self::new(&[], texts)
    }

    /// Reads what [`fmt::Display`] wrote.
    pub fn parse(printed: &str) -> Option<Self> {
        let bytes = hex::decode(printed.strip_prefix('k')?).ok()?;
        Some(Self::joining([&bytes[..]].into_iter()))
    }

    fn joining<'a>(parts: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        let (mut bytes, mut length) = ([0; SHORT], 0);
        for part in parts.clone() {
            let Some(room) = bytes.get_mut(length..length + part.len()) else {
                return Self::Long(parts.collect::<Vec<_>>().concat().into());
            };
            room.copy_from_slice(part);
            length += part.len();
        }
        Self::Short { length: length as u8, bytes }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Short { length, bytes } => &bytes[..*length as usize],
            Self::Long(bytes) => bytes,
        }
    }
}

/// As a cursor. The letter tells it from the cursor of a stored list, which is a number.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "k{}", hex::encode(self.bytes()))
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bytes().cmp(other.bytes())
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_the_same_text_is_the_same_id() {
        let id = "0194a7c2-5b1e-7abc-8def-0123456789ab";
        let spellings = [id, &id.to_uppercase(), &id.replace('-', ""), &format!("{{{id}}}"), ""];
        let ids: std::collections::BTreeSet<_> = spellings.map(Id::of).into();
        assert_eq!(ids.len(), spellings.len());
    }

    proptest! {
        #[test]
        fn keys_sort_as_their_parts_and_survive_a_cursor(
            first in ["[ab]{0,3}", "a{30,40}é?"],
            second in ["[ab]{0,3}", "a{30,40}é?"],
        ) {
            let [one, other] = [&first, &second].map(|[a, b]| Key::of(&[a, b]));
            prop_assert_eq!(one.cmp(&other), first.cmp(&second));
            prop_assert!(Key::parse(&one.to_string()) == Some(one));
        }
    }
}
