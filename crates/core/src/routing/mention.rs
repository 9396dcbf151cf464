//! Finds `@name` in text, in any script.

use std::sync::LazyLock;

use regex::Regex;

/// A character that carries a word on. Scripts that put no space after a name are left out.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"];
    let unspaced = unspaced.map(|script| format!(r"\p{{scx={script}}}")).concat();
    Regex::new(&format!(r"^-?[[\w--[{unspaced}]]\p{{gcb=Extend}}--\p{{Variation_Selector}}]"))
        .expect("a valid pattern")
});

static DOMAIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[\w-]+\.[a-z]").expect("a valid pattern"));

/// The form in which names and text are compared. Going by way of capitals makes ς meet σ.
pub fn fold(text: &str) -> String {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

/// Whether `text` mentions one of `names`, which are folded already.
pub fn mentions(text: &str, names: &[String]) -> bool {
    if names.is_empty() || !text.contains('@') {
        return false;
    }
    let text = fold(text);
    text.match_indices('@').any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        names.iter().any(|name| begins_with_word(after, name)) && !is_email(before, after)
    })
}

fn begins_with_word(text: &str, name: &str) -> bool {
    let last = name.floor_char_boundary(name.len().saturating_sub(1));
    text.strip_prefix(name)
        .is_some_and(|rest| !(WORD.is_match(&name[last..]) && WORD.is_match(rest)))
}

fn is_email(before: &str, after: &str) -> bool {
    let ascii = |c: char| c.is_ascii_alphanumeric();
    let has_local_part = before.ends_with(|c: char| c.is_alphanumeric() || "._%+-".contains(c));
    (before.ends_with(ascii) && after.starts_with(ascii))
        || (has_local_part && DOMAIN.is_match(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_ends_where_its_word_does() {
        let names = ["wren", "小满", "하늘", "Οδός"].map(fold);
        for text in [
            "@WREN?",
            "(@wren's)",
            "@wren在吗",
            "你好@wren",
            "ok@小满hi",
            "@하늘아",
            "@ΟΔΌΣ",
            "@wren - hi",
        ] {
            assert!(mentions(text, &names), "{text}");
        }
        for text in [
            "wren",
            "@wrenches",
            "@wren_2",
            "@wren-bot",
            "@wrené",
            "@wren\u{301}",
            "root@wren",
            "josé@wren.example",
        ] {
            assert!(!mentions(text, &names), "{text}");
        }
    }
}
