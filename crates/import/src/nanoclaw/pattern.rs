//! JavaScript patterns without flags, in the `regex` crate's syntax.

use std::sync::LazyLock;

use regex::Regex;

use patchbay_core::routing::trigger::compile_pattern;

static QUANTIFIER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[0-9]+(,[0-9]*)?\}").expect("the pattern is valid"));

/// Returns an equivalent pattern, or the reason that none exists.
pub fn from_javascript(source: &str) -> Result<String, String> {
    let (mut pattern, mut in_class, mut chars) = (String::new(), false, source.chars());
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let starts = |starts: &[&str]| starts.iter().any(|start| rest.starts_with(start));
        match c {
            '\\' => {
                pattern += &convert_escape(chars.next().ok_or("ends in a backslash")?, in_class)?
            }
            ']' if in_class => {
                in_class = false;
                pattern.push(c);
            }
            // Inside a class, these are operators in `regex` and literals in JavaScript.
            '[' | '&' | '~' if in_class => pattern.extend(['\\', c]),
            '-' if in_class && pattern.ends_with('-') => pattern.extend(['\\', c]),
            _ if in_class => pattern.push(c),
            '[' if starts(&["^]"]) => {
                chars.nth(1);
                pattern += r"[\s\S]";
            }
            '[' if starts(&["]"]) => return Err("has an empty class".to_owned()),
            '[' => {
                in_class = true;
                pattern.push(c);
            }
            '(' if starts(&["?=", "?!", "?<=", "?<!"]) => return Err("uses look-around".to_owned()),
            '(' if starts(&["?"]) && !starts(&["?:", "?<", "?i:"]) => {
                return Err("is not valid JavaScript".to_owned());
            }
            '{' if !QUANTIFIER.is_match(rest) => pattern += r"\{",
            _ => pattern.push(c),
        }
    }
    match compile_pattern(&pattern) {
        Ok(_) => Ok(pattern),
        Err(error) => Err(error.to_string().trim_start_matches("pattern: ").to_owned()),
    }
}

/// JavaScript's digits and words are ASCII, and an escaped letter with no meaning is that letter.
fn convert_escape(c: char, in_class: bool) -> Result<String, String> {
    Ok(match c {
        'd' => "[0-9]".to_owned(),
        'D' => "[^0-9]".to_owned(),
        'w' => "[0-9A-Za-z_]".to_owned(),
        'W' => "[^0-9A-Za-z_]".to_owned(),
        'b' if in_class => r"\x08".to_owned(),
        'b' | 'B' if !in_class => format!(r"(?-u:\{c})"),
        's' | 'S' | 'f' | 'n' | 'r' | 't' | 'v' | 'x' | 'u' => format!(r"\{c}"),
        '1'..='9' | 'k' => return Err("uses a back-reference".to_owned()),
        '0' | 'c' => return Err("uses a control escape".to_owned()),
        plain => regex::escape(&plain.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn converted_pattern_matches_the_same_text_as_javascript() {
        for (source, text, is_match) in [
            (r"^@Wren\b", "@Wren在吗", true),
            (r"^@Wren\b", "@Wrench", false),
            (r"^\d+$", "١٢", false),
            (r"^[\w-]+$", "a-b", true),
            (r"^[^\d\s]$", "é", true),
            (r"a\Bb", "ab", true),
            (r"^\/ask {now}", "/ask {now}", true),
            (r"^a{2,}$", "aa", true),
            (r"^[[&&]+$", "[&", true),
            (r"a[^]b", "a\nb", true),
            (r"\<\A\u00e9", "<Aé", true),
        ] {
            let pattern = Regex::new(&from_javascript(source).unwrap()).unwrap();
            assert_eq!(pattern.is_match(text), is_match, "{source} in {text}");
        }
    }

    #[test]
    fn pattern_without_an_equivalent_is_rejected() {
        for source in ["^(?!bot)", "(?<=a)b", r"(a)\1", "(?i)a", "(", "a\\", "[]"] {
            assert!(from_javascript(source).is_err(), "{source}");
        }
    }
}
