//! Estimates how many values an operation could return and how much it makes the database read,
//! before it runs.
//!
//! async-graphql's complexity needs an attribute on every list field, cannot see the size of
//! variables, and cannot tell whether an enclosing list's length was itself an estimate.

use async_graphql::parser::types::{
    ExecutableDocument, Field, OperationDefinition, Selection, SelectionSet,
};
use async_graphql::{Value as ConstValue, Variables};
use async_graphql_value::Value;

use super::get_selection_set;
use crate::isolation::FULL_SCAN_FIELDS;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE};
use patchbay_core::routing::turn::{MAX_CONTEXT_DELIVERIES, MAX_WAKING_DELIVERIES};

/// Enough for a hundred agents with a hundred wirings each, and every field of both.
const MAX_COST: usize = 1_000_000;
/// The cost of a field that reads the whole configuration. Twenty of them fit in a request.
const FULL_SCAN_COST: usize = MAX_COST / 21 + 1;
/// The cost of a count or a search that may read a whole table. Fifty fit in a request.
const TABLE_SCAN_COST: usize = MAX_COST / 51 + 1;
/// The cost of a count or a search within the rows of one parent.
const INDEX_SCAN_COST: usize = 50;
/// A variable is copied wherever it is used; this many of its bytes cost as much as a field.
const BYTES_PER_FIELD: usize = 32;

#[derive(Clone, Copy)]
enum ListLength {
    /// The `first` argument of the enclosing connection.
    PageSize,
    Argument {
        name: &'static str,
        default: usize,
    },
    Fixed(usize),
    /// The typical and the maximum length.
    Range([usize; 2]),
}

const LIST_LENGTHS: &[(&str, ListLength)] = &[
    ("nodes", ListLength::PageSize),
    ("claimTurns", ListLength::Argument { name: "limit", default: 10 }),
    ("claimOutbound", ListLength::Argument { name: "limit", default: 10 }),
    ("claimDrafts", ListLength::Argument { name: "limit", default: 10 }),
    ("history", ListLength::Argument { name: "last", default: DEFAULT_PAGE_SIZE }),
    ("deliveries", ListLength::Range([20, MAX_WAKING_DELIVERIES + MAX_CONTEXT_DELIVERIES])),
    ("replies", ListLength::Range([3, MAX_PAGE_SIZE])),
    ("answers", ListLength::Range([3, MAX_PAGE_SIZE])),
    // It takes a list, but returns one object.
    ("previewChanges", ListLength::Fixed(1)),
    // Introspection.
    ("types", ListLength::Fixed(200)),
    ("fields", ListLength::Fixed(10)),
    ("possibleTypes", ListLength::Fixed(10)),
    ("args", ListLength::Fixed(3)),
    ("inputFields", ListLength::Fixed(3)),
    ("interfaces", ListLength::Fixed(3)),
];

/// Returns the fields that the estimate knows by name, each with the argument that sets its length.
pub fn list_estimated_fields() -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    let lists = LIST_LENGTHS.iter().map(|(field, length)| match length {
        ListLength::Argument { name, .. } => (*field, Some(*name)),
        _ => (*field, None),
    });
    lists.chain(FULL_SCAN_FIELDS.map(|field| (field, None)))
}

fn get_list_length(field: &Field) -> Option<ListLength> {
    LIST_LENGTHS.iter().find(|(name, _)| field.name.node == *name).map(|(_, length)| *length)
}

/// Fails above [`MAX_COST`].
pub fn estimate_cost(
    document: &ExecutableDocument,
    operation: &OperationDefinition,
    variables: &Variables,
) -> Result<usize> {
    let mut estimate =
        Estimate { document, operation, variables, total: 0, depth: 0, is_in_table: false };
    estimate.add(&operation.selection_set.node, 1, DEFAULT_PAGE_SIZE, false)?;
    Ok(estimate.total)
}

struct Estimate<'a> {
    document: &'a ExecutableDocument,
    operation: &'a OperationDefinition,
    variables: &'a Variables,
    total: usize,
    /// The number of fields above the current one.
    depth: usize,
    /// Whether the enclosing field is a top-level list whose cost does not include counting it.
    is_in_table: bool,
}

impl Estimate<'_> {
    /// `set` is selected on `object_count` objects; if they are connections, each has `page_size` nodes.
    /// `is_estimated` says that `object_count` is based on the typical length of a list.
    fn add(
        &mut self,
        set: &SelectionSet,
        object_count: usize,
        page_size: usize,
        is_estimated: bool,
    ) -> Result<()> {
        for selection in &set.items {
            let Some(children) = get_selection_set(self.document, &selection.node) else {
                continue;
            };
            let Selection::Field(field) = &selection.node else {
                self.add(children, object_count, page_size, is_estimated)?;
                continue;
            };
            for (_, argument) in &field.node.arguments {
                self.charge_argument(&argument.node, object_count)?;
            }
            self.charge(object_count.saturating_mul(self.get_field_cost(&field.node)))?;
            if !children.items.is_empty() {
                // Estimation errors would multiply, so a path uses one estimate and then upper bounds.
                let range = get_unpaged_length_range(&field.node, children);
                let length = match range {
                    Some([_, max]) if is_estimated => max,
                    Some([typical, _]) => typical,
                    None => self.estimate_length(&field.node, children, page_size).max(1),
                };
                let is_table =
                    self.depth == 0 && !FULL_SCAN_FIELDS.contains(&field.node.name.node.as_str());
                let was_in_table = std::mem::replace(&mut self.is_in_table, is_table);
                self.depth += 1;
                self.add(
                    children,
                    object_count.saturating_mul(length),
                    self.get_size_argument(&field.node, "first").unwrap_or(DEFAULT_PAGE_SIZE),
                    is_estimated || range.is_some(),
                )?;
                (self.depth, self.is_in_table) = (self.depth - 1, was_in_table);
            }
        }
        Ok(())
    }

    fn get_field_cost(&self, field: &Field) -> usize {
        let has_search = field.get_argument("filter").is_some_and(|filter| {
            match (&filter.node, self.resolve_variable(&filter.node)) {
                (Value::Object(members), _) => members.contains_key("search"),
                (_, Some(ConstValue::Object(members))) => members.contains_key("search"),
                _ => false,
            }
        });
        match (field.name.node.as_str(), self.depth) {
            (name, _) if FULL_SCAN_FIELDS.contains(&name) => FULL_SCAN_COST,
            // The library resolves it without the extension that counts a response's bytes.
            ("__typename", _) => 2 + field.response_key().node.len() / 8,
            ("totalCount", _) if self.is_in_table => TABLE_SCAN_COST,
            (_, 0) if has_search => TABLE_SCAN_COST,
            // It may read the newest messages of the reply's chat.
            ("mentions", _) => INDEX_SCAN_COST,
            (name, _) if has_search || name == "totalCount" => INDEX_SCAN_COST,
            _ => 1,
        }
    }

    fn charge(&mut self, cost: usize) -> Result<()> {
        self.total = self.total.saturating_add(cost);
        match self.total <= MAX_COST {
            true => Ok(()),
            false => Err(Error::limit_exceeded(
                "query",
                None,
                MAX_COST,
                "values that it could return or read; request smaller pages, or fewer levels, counts or searches",
            )),
        }
    }

    fn charge_argument(&mut self, argument: &Value, object_count: usize) -> Result<()> {
        match argument {
            Value::List(items) => {
                items.iter().try_for_each(|item| self.charge_argument(item, object_count))
            }
            Value::Object(fields) => {
                fields.values().try_for_each(|field| self.charge_argument(field, object_count))
            }
            Value::String(text) => {
                self.charge(object_count.saturating_mul(text.len() / BYTES_PER_FIELD))
            }
            Value::Variable(_) => self.charge(object_count.saturating_mul(
                self.resolve_variable(argument).map_or(0, estimate_bytes) / BYTES_PER_FIELD,
            )),
            _ => Ok(()),
        }
    }

    /// How many objects `field` returns: the bound for pages, and a typical length for other lists.
    fn estimate_length(&self, field: &Field, children: &SelectionSet, page_size: usize) -> usize {
        match get_list_length(field) {
            Some(ListLength::PageSize) => page_size,
            Some(ListLength::Argument { name, default }) if !is_connection(children) => {
                self.get_size_argument(field, name).unwrap_or(default)
            }
            Some(ListLength::Fixed(length)) => length,
            // A batch returns one result for each element of its list.
            _ => field
                .arguments
                .iter()
                .map(|(_, argument)| self.count_elements(&argument.node))
                .max()
                .unwrap_or(1),
        }
    }

    fn count_elements(&self, argument: &Value) -> usize {
        match (argument, self.resolve_variable(argument)) {
            (Value::List(items), _) => items.len(),
            (_, Some(ConstValue::List(items))) => items.len(),
            _ => 1,
        }
    }

    /// A size that is too large is rejected by its resolver, so it counts as the largest valid size.
    fn get_size_argument(&self, field: &Field, name: &str) -> Option<usize> {
        let argument = &field.get_argument(name)?.node;
        let ((Value::Number(number), _) | (_, Some(ConstValue::Number(number)))) =
            (argument, self.resolve_variable(argument))
        else {
            return None;
        };
        Some(number.as_u64()?.min(MAX_PAGE_SIZE as u64) as usize)
    }

    fn resolve_variable(&self, argument: &Value) -> Option<&ConstValue> {
        let Value::Variable(name) = argument else { return None };
        let default = || {
            self.operation
                .variable_definitions
                .iter()
                .find(|item| item.node.name.node == *name)?
                .node
                .default_value()
        };
        self.variables.get(name).or_else(default)
    }
}

fn is_connection(children: &SelectionSet) -> bool {
    let is_nodes = |item: &Selection| matches!(item, Selection::Field(field) if field.node.name.node == "nodes");
    children.items.iter().any(|item| is_nodes(&item.node))
}

/// The typical and the maximum length of the unpaginated lists that form cycles in the schema.
fn get_unpaged_length_range(field: &Field, children: &SelectionSet) -> Option<[usize; 2]> {
    match get_list_length(field)? {
        ListLength::Range(range) if field.arguments.is_empty() && !is_connection(children) => {
            Some(range)
        }
        _ => None,
    }
}

fn estimate_bytes(value: &ConstValue) -> usize {
    match value {
        ConstValue::String(text) => text.len() + 2,
        ConstValue::List(items) => 2 + items.iter().map(estimate_bytes).sum::<usize>(),
        ConstValue::Object(fields) => {
            2 + fields.iter().map(|(name, field)| name.len() + estimate_bytes(field)).sum::<usize>()
        }
        _ => 2,
    }
}
