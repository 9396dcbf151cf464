//! What a text search matches, and the keys by which the message index finds candidates.
//!
//! Both databases get explicit character classes, so their locales do not affect a result. The
//! invariant is that a text that matches a term has every key of that term.

use crate::error::Result;
use crate::limits::check_limit;

/// The letters and digits of the scripts whose words are matched by prefix. Other scripts, such as
/// Chinese, Korean and Thai, are matched at any character.
pub const WORD_CHARACTERS: [(char, char); 13] = [
    ('0', '9'),
    ('A', 'Z'),
    ('a', 'z'),
    ('\u{C0}', '\u{D6}'),
    ('\u{D8}', '\u{F6}'),
    ('\u{F8}', '\u{5BD}'),
    ('\u{5D0}', '\u{5F2}'),
    ('\u{620}', '\u{669}'),
    ('\u{66E}', '\u{6D3}'),
    ('\u{6D5}', '\u{963}'),
    ('\u{966}', '\u{DFF}'),
    ('\u{10A0}', '\u{10FF}'),
    ('\u{1C80}', '\u{1FFF}'),
];
/// Indexing these prefixes makes every lookup an exact one.
const PREFIX_LENGTHS: [usize; 6] = [2, 3, 5, 8, 12, 20];
/// So many words share a key that one which stays in an index page identifies none of them.
const KEY_BITS: u32 = 20;
const MAX_TERM_COUNT: usize = 16;

/// The part of a message that a key comes from.
#[derive(Clone, Copy)]
pub enum IndexField {
    Text,
    /// The chat's address, the sender and the sender's name, which a VIEWER may search.
    Header,
    Platform,
    Chat,
    Sender,
    Thread,
    ExternalId,
    /// An agent, a verdict, or both.
    Decision,
}

/// Keys are stored, so a change to this function needs a migration that empties the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexKey(u32);

impl IndexKey {
    /// Computes FNV-1a, and keeps the high bits of a multiplicative hash of it.
    pub fn new(field: IndexField, value: impl IntoIterator<Item = char>) -> Self {
        let units = [field as u64].into_iter().chain(value.into_iter().map(u64::from));
        let hash = units
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, it| (hash ^ it).wrapping_mul(0x100_0000_01b3));
        Self((hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - KEY_BITS)) as u32)
    }

    pub fn of_decision(agent: Option<&str>, verdict: Option<&str>) -> Self {
        let parts = [agent.unwrap_or_default(), " ", verdict.unwrap_or_default()];
        Self::new(IndexField::Decision, parts.into_iter().flat_map(str::chars))
    }
}

impl std::fmt::Display for IndexKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:05x}", self.0)
    }
}

pub fn is_word_character(character: char) -> bool {
    let mut ranges = WORD_CHARACTERS.iter().take_while(|(first, _)| *first <= character);
    ranges.any(|(_, last)| character <= *last)
}

fn to_upper_case(character: char) -> char {
    let mut upper = character.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(character) } else { character }
}

fn fold_case(character: char) -> char {
    if character.is_ascii() {
        return character.to_ascii_lowercase();
    }
    to_upper_case(character).to_lowercase().next().unwrap_or(character)
}

/// Returns `character` in each of its letter cases.
pub fn list_case_variants(character: char) -> Vec<char> {
    let folded = fold_case(character);
    let mut variants = vec![character, folded, to_upper_case(folded), 'ς', 'İ', 'ı'];
    variants.retain(|variant| {
        fold_case(*variant) == folded && is_word_character(*variant) == is_word_character(character)
    });
    variants.sort_unstable();
    variants.dedup();
    variants
}

/// Splits `search` at white space, except between double quotes.
pub fn split_terms(search: &str) -> Result<Vec<&str>> {
    let mut terms = Vec::new();
    for (index, part) in search.split('"').enumerate() {
        match index % 2 {
            0 => terms.extend(part.split_whitespace()),
            _ => terms.extend(Some(part.trim()).filter(|phrase| !phrase.is_empty())),
        }
    }
    if terms.is_empty() {
        terms.push(search);
    }
    check_limit("search", terms.len(), MAX_TERM_COUNT, "words")?;
    Ok(terms)
}

/// Calls `visit` with each run of letters in `text`, folded, and whether it is of word characters.
fn visit_runs(text: &str, mut visit: impl FnMut(&[char], bool)) {
    let (mut run, mut run_is_word) = (Vec::new(), false);
    for character in text.chars().chain([' ']) {
        let is_word = is_word_character(character);
        let is_letter = is_word || character.is_alphanumeric();
        if !run.is_empty() && (!is_letter || is_word != run_is_word) {
            visit(&run, run_is_word);
            run.clear();
        }
        if is_letter {
            run.push(fold_case(character));
            run_is_word = is_word;
        }
    }
}

fn list_prefixes(word: &[char]) -> impl DoubleEndedIterator<Item = &[char]> {
    PREFIX_LENGTHS.into_iter().filter_map(|length| word.get(..length))
}

/// Appends the keys under which `text` is indexed.
pub fn push_text_keys(field: IndexField, text: &str, keys: &mut Vec<IndexKey>) {
    let to_key = |part: &[char]| IndexKey::new(field, part.iter().copied());
    visit_runs(text, |run, is_word| match is_word {
        true => keys.extend(list_prefixes(run).map(to_key)),
        false => keys.extend(run.windows(1).chain(run.windows(2)).map(to_key)),
    });
}

/// Returns groups of keys. A message that has `term` in one of `fields` has a key of every group.
pub fn list_term_keys(fields: &[IndexField], term: &str) -> Vec<Vec<IndexKey>> {
    let to_keys = |part: &[char]| -> Vec<_> {
        fields.iter().map(|field| IndexKey::new(*field, part.iter().copied())).collect()
    };
    let mut groups = Vec::new();
    visit_runs(term, |run, is_word| match is_word {
        // The second key excludes the hash collisions of the first.
        true => groups.extend(list_prefixes(run).rev().take(2).map(to_keys)),
        false => groups.extend(run.windows(run.len().min(2)).map(to_keys)),
    });
    groups
}
