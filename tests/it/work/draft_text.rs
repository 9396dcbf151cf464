//! No prefix of a reply shows, as a draft, anything that the whole reply hides.

use patchbay_core::routing::draft_text::{cut_unfinished_markers, strip_unfinished_spans};
use patchbay_core::routing::hidden_spans::strip_hidden_spans;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn draft_ends_before_text_that_may_become_hidden() {
    for (text, expected) in [
        ("Hello <", "Hello"),
        ("Hello <INTER", "Hello"),
        ("Hello <think reason=\"se\ncret", "Hello"),
        ("a<th<think>x</think>ink", "a"),
        ("1 < 2 and <b>bold", "1 < 2 and <b>bold"),
        ("<think>run `ls`</think>Done", "Done"),
        ("a <internal>write `</internal> secret", "a"),
        ("a <internal>\n```\n</internal>\nsecret", "a"),
        ("a ` <internal>secret ` secret", "a `"),
    ] {
        assert_eq!(strip_unfinished_spans(text), expected, "{text:?}");
    }
    for (text, expected) in [
        ("NO_RE", ""),
        ("NO_REPLY", ""),
        ("NO, sir", "NO, sir"),
        ("a [HU", "a"),
        ("a [HUMAN] b", "a  b"),
    ] {
        assert_eq!(cut_unfinished_markers(text, Some("[HUMAN]")), expected, "{text:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(21), cases: 400, failure_persistence: None, ..Default::default()
    })]

    /// `internal` stands for all spans, because an unmatched `</think>` also hides earlier text.
    #[test]
    fn draft_of_every_prefix_has_only_words_of_the_final_text(
        template in "(<internal>|<internal a=#>|</internal>|<inter|nal>|<think>#</think>|`|```|~~~|\n| |é|#|#|#|<){0,12}",
    ) {
        // Each `#` becomes a distinct character, which stands for a word.
        let mut words = '\u{4e00}'..;
        let text: String =
            template.chars().map(|c| if c == '#' { words.next().unwrap() } else { c }).collect();
        let final_text = strip_hidden_spans(&text);
        prop_assume!(!text.contains("</think>") || !text.contains(['`', '~']));
        for (index, _) in text.char_indices() {
            let draft = strip_unfinished_spans(&text[..index]);
            let is_public = draft.chars().all(|c| c < '\u{4e00}' || final_text.contains(c));
            prop_assert!(is_public, "{draft:?} at {index}, then {final_text:?}");
        }
    }
}
