//! GitHub's payloads do not list mentions, and its API cannot turn them off. Both are in the text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::markdown;

/// `@name`, and the character after it. Markdown can also encode `@` as an entity.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(@|&#0*64;|&#x0*40;|&commat;)([a-z0-9_-]*)([/\\]?)").expect("a valid pattern")
});

/// Whether `text` mentions `login` outside code and quotations.
pub fn contains_mention(text: &str, login: &str) -> bool {
    let pieces = markdown::split_literals(text, markdown::is_code_or_quote);
    pieces.into_iter().filter(|(_, literal)| !literal).any(|(prose, _)| {
        MENTION.captures_iter(prose).any(|captures| {
            let in_word = prose[..captures.get_match().start()]
                .ends_with(|c: char| c.is_ascii_alphanumeric());
            !in_word && captures[2].eq_ignore_ascii_case(login) && &captures[3] != "/"
        })
    })
}

/// Puts an invisible character into each `@org/team` outside code, in any encoding.
pub fn escape_team_mentions(text: &str) -> String {
    let escaped =
        markdown::split_literals(text, markdown::is_code).into_iter().map(|(piece, is_code)| {
            if is_code {
                return piece.into();
            }
            MENTION.replace_all(piece, |captures: &Captures| {
                let whole = captures.get_match();
                let is_team = !captures[3].is_empty() || piece[whole.end()..].starts_with('&');
                let at_sign = match is_team {
                    false => &captures[1],
                    // In a URL, such as `/package/@scope/name`, percent-encoding keeps the link working.
                    true if piece[..whole.start()].ends_with('/') => "%40",
                    true => "@\u{2060}",
                };
                format!("{at_sign}{}{}", &captures[2], &captures[3])
            })
        });
    escaped.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mention_is_found_only_where_github_renders_one() {
        for text in ["@wren hi", "Thanks, @WREN.", "(@wren)", "> quoted\n\n**@wren**", "请@wren看"]
        {
            assert!(contains_mention(text, "wren"), "{text}");
        }
        for text in [
            "@wrench",
            "@wren-bot",
            "a@wren.test",
            "`@wren`",
            "```\n@wren\n```",
            "> @wren",
            "@wren/team",
        ] {
            assert!(!contains_mention(text, "wren"), "{text}");
        }
    }

    #[test]
    fn only_team_mentions_outside_code_are_escaped() {
        for text in [
            "cc @acme/all",
            "&#64;acme/all",
            r"@acme\/all",
            "@acme&#47;all",
            "@&#97;cme/all",
            "` @acme/all",
            "a | b\n-|-\n`x | @acme/all`",
        ] {
            assert!(escape_team_mentions(text).contains('\u{2060}'), "{text}");
        }
        for text in ["thanks @ada!", "`@scope/name`", "```\n@scope/name\n```"] {
            assert_eq!(escape_team_mentions(text), text);
        }
        assert_eq!(
            escape_team_mentions("https://a.test/@scope/name"),
            "https://a.test/%40scope/name"
        );
    }
}
