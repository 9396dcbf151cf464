//! Splits a long reply into chunks. The result depends on nothing but the text and the limit,
//! so a retry can skip the chunks that were sent.

use unicode_segmentation::UnicodeSegmentation;

/// The preferred split_text points, best first.
const SEPARATORS: [&[&str]; 4] =
    [&["\n\n"], &["\n"], &[". ", "! ", "? ", "。", "！", "？"], &[" "]];
/// Reserved in each chunk, to close and reopen a code block that spans chunks.
const MAX_FENCE_LENGTH: usize = 24;

/// Chunks of at most `limit` UTF-16 units, none of them blank.
pub fn split_text(text: &str, limit: usize) -> Vec<String> {
    if take_prefix(text, limit).len() == text.len() {
        return vec![text.to_owned()];
    }
    let mut chunks = Vec::new();
    let mut open = None;
    let mut rest = text;
    while !rest.is_empty() {
        let (piece, after) =
            rest.split_at(find_split_index(rest, limit - 2 * (MAX_FENCE_LENGTH + 1)));
        rest = after;
        let piece = piece.trim_end().trim_start_matches(['\r', '\n']);
        if piece.is_empty() {
            continue;
        }
        let opening = open.map(|line| format!("{line}\n")).unwrap_or_default();
        open = piece.lines().fold(open, update_open_fence);
        let closing = open.map(|line| format!("\n{}", take_backticks(line))).unwrap_or_default();
        chunks.push(format!("{opening}{piece}{closing}"));
    }
    chunks
}

/// Returns the longest prefix of `text` within `limit`.
pub fn take_prefix(text: &str, limit: usize) -> &str {
    let mut length = 0;
    let overflow = text.char_indices().find(|(_, character)| {
        length += character.len_utf16();
        length > limit
    });
    overflow.map_or(text, |(end, _)| &text[..end])
}

fn find_split_index(text: &str, limit: usize) -> usize {
    let window = take_prefix(text, limit);
    if window.len() == text.len() {
        return text.len();
    }
    let find_last = |separators: &&[&str]| {
        separators
            .iter()
            .filter_map(|separator| Some(window.rfind(separator)? + separator.len()))
            .max()
    };
    // The last grapheme may extend past the window, so it starts the next chunk.
    let last_grapheme = window.grapheme_indices(true).next_back().map(|(start, _)| start);
    let mut candidates = SEPARATORS.iter().filter_map(find_last).chain(last_grapheme);
    candidates.find(|&end| end > window.len() / 2).unwrap_or(window.len())
}

/// The opening line of the code block that is open after `line`.
fn update_open_fence<'a>(open: Option<&'a str>, line: &'a str) -> Option<&'a str> {
    let line = line.trim();
    let (fence, language) = line.split_at(take_backticks(line).len());
    match open {
        Some(opening) if language.is_empty() && fence.len() >= take_backticks(opening).len() => {
            None
        }
        None if (3..=MAX_FENCE_LENGTH).contains(&fence.len()) && !language.contains('`') => {
            Some(if line.len() <= MAX_FENCE_LENGTH { line } else { fence })
        }
        _ => open,
    }
}

fn take_backticks(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches('`').len()]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn split_prefers_a_paragraph_then_a_sentence_then_a_word() {
        let (a, b, c) = ("a".repeat(60), "b".repeat(20), "c ".repeat(35));
        let c = c.trim();
        assert_eq!(split_text(&format!("{a}\n\n{b}. {c}"), 150), [a.clone(), format!("{b}. {c}")]);
        assert_eq!(
            split_text(&format!("{a}, {b}. {c}"), 150),
            [format!("{a}, {b}."), c.to_owned()]
        );
    }

    #[test]
    fn split_code_block_is_closed_and_reopened() {
        let chunks = split_text(&format!("```rust\n{}```\nDone.", "    step();\n".repeat(20)), 150);
        assert_eq!(chunks.len(), 3);
        assert!(chunks.iter().all(|chunk| chunk.starts_with("```rust\n    step();")), "{chunks:?}");
        assert!(chunks[0].ends_with("\n```") && chunks[2].ends_with("\n```\nDone."), "{chunks:?}");
    }

    #[test]
    fn grapheme_cluster_is_not_split() {
        let family = "👩‍👩‍👧";
        let chunks = split_text(&family.repeat(40), 150);
        assert!(
            chunks.len() > 1 && chunks.iter().all(|chunk| chunk.replace(family, "").is_empty())
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..Default::default() })]
        #[test]
        fn chunks_fit_the_limit_and_preserve_the_text(text in "x([a-c .。😀\u{301}\n]{0,30}(\n```\n)?){0,40}", limit in 60..300usize) {
            let chunks = split_text(&text, limit);
            for chunk in &chunks {
                prop_assert!(chunk.encode_utf16().count() <= limit && !chunk.trim().is_empty());
            }
            let strip_formatting = |text: &str| text.replace([' ', '\n', '`'], "");
            prop_assert_eq!(strip_formatting(&chunks.concat()), strip_formatting(&text));
        }
    }
}
