//! SQL conditions that find text in any letter case, with the same result on both databases.

use patchbay_core::search::{WORD_CHARACTERS, is_word_character, list_case_variants};
use sea_orm::sea_query::{BinOper, Expr, Func, LikeExpr};
use sea_orm::{ColumnTrait, DbBackend, ExprTrait};

use crate::query::inline;

/// Returns the condition that one of `columns` contains `search`, if that is set.
pub(super) fn contains(
    backend: DbBackend,
    columns: &[impl ColumnTrait],
    search: Option<&str>,
) -> Option<Expr> {
    let search = search?;
    columns.iter().map(|it| has_substring(backend, it.into_expr(), search)).reduce(ExprTrait::or)
}

fn has_substring(backend: DbBackend, text: Expr, search: &str) -> Expr {
    let may_match = is_like(backend, text.clone(), &build_like_prefilter(search));
    match search.chars().all(is_matched_by_like) {
        true => may_match,
        false => may_match.and(matches_pattern(backend, text, "", search)),
    }
}

/// Returns the condition that `text`, which must start with a space, has `term` at the start of a
/// word. A term in a script without word boundaries matches anywhere.
pub(super) fn has_term(backend: DbBackend, text: Expr, term: &str) -> Expr {
    if !term.starts_with(is_word_character) {
        return has_substring(backend, text, term);
    }
    let ranges = WORD_CHARACTERS.map(|(first, last)| format!("{first}-{last}")).concat();
    // LIKE is many times faster than a pattern, so it decides the common cases.
    let follows_space = is_like(backend, text.clone(), &escape_like(&format!(" {term}")));
    let starts_word = matches_pattern(backend, text.clone(), &format!("[^{ranges}]"), term);
    is_like(backend, text, &build_like_prefilter(term)).and(follows_space.or(starts_word))
}

/// Returns the condition that `text` contains `literal`, ignoring the case of ASCII letters only.
pub(super) fn has_literal(backend: DbBackend, text: Expr, literal: &str) -> Expr {
    is_like(backend, text, &escape_like(literal))
}

/// Returns the address `platform:id` as the API prints it, or NULL if `id` is NULL.
pub(super) fn build_address(platform: impl ColumnTrait, id: impl ColumnTrait) -> Expr {
    let is_telegram = platform.into_expr().eq(inline("telegram"));
    let prefix: Expr = Expr::case(is_telegram, inline("tg")).finally(platform.into_expr()).into();
    let concatenate = BinOper::Custom("||");
    prefix.binary(concatenate, inline(":")).binary(concatenate, id.into_expr())
}

fn is_matched_by_like(character: char) -> bool {
    let variants = list_case_variants(character);
    variants.len() == 1 || variants.iter().all(char::is_ascii)
}

fn escape_like(text: &str) -> String {
    text.replace('!', "!!").replace('%', "!%").replace('_', "!_")
}

/// Returns a pattern that accepts any character in place of a letter whose case LIKE cannot ignore.
fn build_like_prefilter(search: &str) -> String {
    escape_like(search).chars().map(|it| if is_matched_by_like(it) { it } else { '_' }).collect()
}

fn is_like(backend: DbBackend, text: Expr, pattern: &str) -> Expr {
    // The columns have the collation "C", in which `lower` changes only ASCII letters.
    let text = if backend == DbBackend::Postgres { Func::lower(text).into() } else { text };
    text.like(LikeExpr::new(format!("%{}%", pattern.to_ascii_lowercase())).escape('!'))
}

/// Uses a regular expression on PostgreSQL and GLOB on SQLite, whose character classes agree.
fn matches_pattern(backend: DbBackend, text: Expr, preceding_class: &str, search: &str) -> Expr {
    let is_postgres = backend == DbBackend::Postgres;
    let to_pattern = |character: char| match list_case_variants(character) {
        variants if variants.len() > 1 => format!("[{}]", String::from_iter(variants)),
        _ if is_postgres && character.is_ascii_punctuation() => format!("\\{character}"),
        _ if matches!(character, '*' | '?' | '[') => format!("[{character}]"),
        _ => character.to_string(),
    };
    let pattern = preceding_class.to_owned() + &String::from_iter(search.chars().map(to_pattern));
    match is_postgres {
        true => text.binary(BinOper::Custom("~"), pattern),
        false => text.binary(BinOper::Custom("GLOB"), format!("*{pattern}*")),
    }
}
