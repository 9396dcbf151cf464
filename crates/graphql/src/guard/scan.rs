//! Measures a document's text before it is parsed.
//!
//! Strings and comments must end exactly where the parser ends them, or brackets could hide there.

use super::MAX_DEPTH;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::check_limit;

const MAX_QUERY_BYTES: usize = 1 << 20;
const MAX_TOKENS: usize = 50_000;
const MAX_NAME_BYTES: usize = 256;

pub fn check_text(text: &str) -> Result<()> {
    check_limit("query", text.len(), MAX_QUERY_BYTES, "bytes")?;
    let (mut rest, mut depth, mut tokens) = (text.as_bytes(), 0_usize, 0);
    let unclosed = || Error::bad_input("query", "a string is never closed");
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    while let [first, after @ ..] = rest {
        tokens += usize::from(is_name(first) || b"\"[{(".contains(first));
        rest = match first {
            b'"' if after.starts_with(b"\"\"") => {
                skip_block_string(&after[2..]).ok_or_else(unclosed)?
            }
            b'"' => skip_string(after).ok_or_else(unclosed)?,
            b'#' => &after[after.iter().take_while(|byte| !b"\r\n".contains(byte)).count()..],
            b'[' | b'{' | b'(' => {
                depth += 1;
                after
            }
            b']' | b'}' | b')' => {
                depth = depth.saturating_sub(1);
                after
            }
            _ if is_name(first) => {
                let length = rest.iter().take_while(|byte| is_name(byte)).count();
                check_limit("query", length, MAX_NAME_BYTES, "bytes in a name")?;
                &rest[length..]
            }
            _ => after,
        };
        check_limit("query", depth, MAX_DEPTH, "levels of nesting")?;
        check_limit("query", tokens, MAX_TOKENS, "tokens")?;
    }
    Ok(())
}

fn skip_string(mut rest: &[u8]) -> Option<&[u8]> {
    loop {
        rest = match rest {
            [b'"', after @ ..] => return Some(after),
            [] | [b'\r' | b'\n', ..] => return None,
            [b'\\', _, after @ ..] | [_, after @ ..] => after,
        };
    }
}

fn skip_block_string(mut rest: &[u8]) -> Option<&[u8]> {
    loop {
        rest = match rest {
            [b'"', b'"', b'"', after @ ..] => return Some(after),
            [] => return None,
            [b'\\', b'"', b'"', b'"', after @ ..] | [_, after @ ..] => after,
        };
    }
}
