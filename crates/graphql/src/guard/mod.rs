//! Rejects documents that would overflow the parser's stack, or take too long to validate or run.
//! async-graphql's own limits apply only after parsing and fragment expansion.

mod cost;
mod response_size;
mod scan;

use async_graphql::parser::parse_query;
use async_graphql::parser::types::{ExecutableDocument, Selection, SelectionSet};

pub use self::cost::{estimate_cost, list_estimated_fields};
pub use self::response_size::ResponseSizeLimit;
use patchbay_core::error::{Error, Result};

/// Of brackets in the text, and of selections once fragments are spread.
pub const MAX_DEPTH: usize = 32;
/// Selections in a document once fragments are spread.
const MAX_SELECTIONS: usize = 5000;

pub fn parse(text: &str) -> Result<ExecutableDocument> {
    scan::check_text(text)?;
    let document = parse_query(text).map_err(|error| {
        let location = error
            .positions()
            .next()
            .map(|position| format!(" at line {}, column {}", position.line, position.column));
        // A syntax error quotes the whole line; its last line says what was expected.
        let report = error.to_string();
        let cause = report.lines().last().unwrap_or_default().trim_start_matches([' ', '=']);
        Error::bad_input("query", format!("{cause}{}", location.unwrap_or_default()))
    })?;
    // Validation visits every operation and fragment, used or not.
    let operations = document.operations.iter().map(|(_, operation)| &operation.node.selection_set);
    let fragments = document.fragments.values().map(|fragment| &fragment.node.selection_set);
    let mut budget = MAX_SELECTIONS;
    operations
        .chain(fragments)
        .try_for_each(|set| check_expansion(&document, &set.node, 1, &mut budget))?;
    Ok(document)
}

fn check_expansion(
    document: &ExecutableDocument,
    set: &SelectionSet,
    depth: usize,
    budget: &mut usize,
) -> Result<()> {
    for selection in &set.items {
        if depth > MAX_DEPTH {
            return Err(Error::limit_exceeded(
                "query",
                None,
                MAX_DEPTH,
                "levels of selections, or a fragment spreads itself",
            ));
        }
        let limit_exceeded = || {
            Error::limit_exceeded(
                "query",
                None,
                MAX_SELECTIONS,
                "selections after fragment expansion",
            )
        };
        *budget =
            budget.checked_sub(1 + selection.node.directives().len()).ok_or_else(limit_exceeded)?;
        if let Some(children) = get_selection_set(document, &selection.node) {
            check_expansion(document, children, depth + 1, budget)?;
        }
    }
    Ok(())
}

fn get_selection_set<'a>(
    document: &'a ExecutableDocument,
    selection: &'a Selection,
) -> Option<&'a SelectionSet> {
    Some(match selection {
        Selection::Field(field) => &field.node.selection_set.node,
        Selection::InlineFragment(fragment) => &fragment.node.selection_set.node,
        Selection::FragmentSpread(spread) => {
            &document.fragments.get(&spread.node.fragment_name.node)?.node.selection_set.node
        }
    })
}
