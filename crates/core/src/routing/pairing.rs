//! Pairing codes: their form, and what a message that holds one amounts to.

use std::sync::LazyLock;

use entity::pairing_code::FailedAttempt;
use entity::{Millis, Timestamp, pairing_code};
use regex::Regex;

use super::message::MessageInput;
use super::{MINUTE, digest};

pub const LIFETIME: Millis = 15 * MINUTE;
const MAX_ATTEMPTS_PER_SENDER: usize = 5;
const MAX_ATTEMPTS: usize = 200;
/// Crockford's base 32, which has no letter that looks like a digit.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// A code of 40 bits, such as `pair-7K3M-9QXD`.
pub fn code(random: [u8; 8]) -> String {
    let symbols =
        String::from_iter(random.map(|byte| char::from(ALPHABET[usize::from(byte % 32)])));
    format!("pair-{}-{}", &symbols[..4], &symbols[4..])
}

/// The hash of the first code in `text`, however it was copied manually.
pub fn hash_in(text: &str) -> Option<String> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\bpair-([0-9a-z]{4}-[0-9a-z]{4})\b").expect("a valid pattern")
    });
    let symbols = CODE.captures(text)?[1].to_uppercase();
    Some(digest::text(&[&symbols.replace('O', "0").replace(['I', 'L'], "1")]))
}

#[derive(Clone, PartialEq)]
pub struct PairingAttempt {
    hash: String,
    pub sender: String,
    /// The same when a platform delivers the message again.
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pairing {
    Paired,
    /// The message that paired, once more.
    Repeated,
    /// It is an ordinary message.
    Refused,
}

impl PairingAttempt {
    /// Only a person's new message can be an attempt.
    pub fn of(message: &MessageInput) -> Option<Self> {
        let sender =
            message.sender.as_ref().filter(|_| !message.is_bot && !message.context_only)?;
        let hash = hash_in(&message.text)?;
        let id = message.external_id.as_deref().unwrap_or_default();
        Some(Self {
            message: digest::text(&[&message.chat, sender, id, &hash]),
            sender: sender.clone(),
            hash,
        })
    }

    /// Checks the attempt, and records it on `code`.
    pub fn verify_code(&self, code: &mut pairing_code::Model, now: Timestamp) -> Pairing {
        if code.redeemed_by.as_ref() == Some(&self.message) {
            return Pairing::Repeated;
        }
        let failed = &mut code.failed_attempts;
        let own = failed.iter().filter(|attempt| attempt.sender == self.sender).count();
        let exhausted = own >= MAX_ATTEMPTS_PER_SENDER || failed.len() >= MAX_ATTEMPTS;
        if exhausted || code.redeemed_by.is_some() || code.expires_at <= now {
            return Pairing::Refused;
        }
        if self.hash == code.code_hash {
            code.redeemed_by = Some(self.message.clone());
            return Pairing::Paired;
        }
        if failed.iter().all(|attempt| attempt.message != self.message) {
            failed
                .push(FailedAttempt { sender: self.sender.clone(), message: self.message.clone() });
        }
        Pairing::Refused
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "pair-01AB-CDEF";

    fn stored() -> pairing_code::Model {
        let code_hash = hash_in(&code([0, 33, 10, 11, 12, 13, 14, 15])).unwrap();
        pairing_code::Model { code_hash, expires_at: Timestamp(LIFETIME), ..Default::default() }
    }

    fn guess(sender: &str, text: &str) -> PairingAttempt {
        let message =
            MessageInput { sender: Some(sender.into()), text: text.into(), ..Default::default() };
        PairingAttempt::of(&message).unwrap()
    }

    #[test]
    fn a_code_works_once_however_it_is_typed() {
        for text in [CODE, "/start pair-01AB-CDEF", "@wren `Pair-Olab-cdef`."] {
            let mut code = stored();
            let outcomes = ["ada", "ada", "bo"]
                .map(|sender| guess(sender, text).verify_code(&mut code, Timestamp(0)));
            assert_eq!(outcomes, [Pairing::Paired, Pairing::Repeated, Pairing::Refused], "{text}");
        }
        assert_eq!(
            guess("ada", CODE).verify_code(&mut stored(), Timestamp(LIFETIME)),
            Pairing::Refused
        );
    }

    #[test]
    fn guessing_locks_out_the_guesser_and_at_last_everyone() {
        let mut code = stored();
        for number in 0..MAX_ATTEMPTS {
            assert_eq!(
                guess("ada", CODE).verify_code(&mut code.clone(), Timestamp(0)),
                Pairing::Paired
            );
            let guesser = (number / MAX_ATTEMPTS_PER_SENDER).to_string();
            guess(&guesser, &format!("pair-ZZZZ-{number:04}")).verify_code(&mut code, Timestamp(0));
            let locked_out =
                guess("0", CODE).verify_code(&mut code.clone(), Timestamp(0)) == Pairing::Refused;
            assert_eq!(locked_out, number + 1 >= MAX_ATTEMPTS_PER_SENDER);
        }
        assert_eq!(guess("ada", CODE).verify_code(&mut code, Timestamp(0)), Pairing::Refused);
    }
}
