//! Renders the `<@SENDER>` mentions of a reply.

use patchbay_core::routing::participant_mentions::{Participant, find_mentions};

use crate::markdown;
use crate::split::take_prefix;

/// In UTF-16 code units. A chunk reserves this much for each mention.
pub const MAX_LABEL_LENGTH: usize = 40;

/// Returns `text` in consecutive pieces. A piece that mentions one of `participants` outside code
/// comes with that participant.
pub fn split_mentions<'a>(
    text: &'a str,
    participants: &'a [Participant],
) -> Vec<(&'a str, Option<&'a Participant>)> {
    if participants.is_empty() {
        return vec![(text, None)];
    }
    let mut pieces = Vec::new();
    for (piece, is_code) in markdown::split_literals(text, markdown::is_code) {
        let mut offset = 0;
        for (range, sender) in find_mentions(piece).filter(|_| !is_code) {
            if let Some(participant) = participants.iter().find(|it| it.sender == sender) {
                pieces.push((&piece[offset..range.start], None));
                offset = range.end;
                pieces.push((&piece[range], Some(participant)));
            }
        }
        pieces.push((&piece[offset..], None));
    }
    pieces
}

/// Returns the participant's name, or else their id.
pub fn get_label(participant: &Participant) -> &str {
    take_prefix(participant.name.as_ref().unwrap_or(&participant.sender), MAX_LABEL_LENGTH)
}

/// Returns `text` with `@NAME` in place of each mention.
pub fn replace_with_names(text: &str, participants: &[Participant]) -> String {
    let render = |(piece, participant): (&str, Option<&Participant>)| {
        participant.map_or_else(|| piece.to_owned(), |it| format!("@{}", get_label(it)))
    };
    split_mentions(text, participants).into_iter().map(render).collect()
}
