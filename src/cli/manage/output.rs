//! Human-readable output: tables and sanitized text.

use std::fmt::Display;
use std::io::{self, Write};

use chrono::{DateTime, Local};
use comfy_table::presets::NOTHING;
use comfy_table::{Attribute, ContentArrangement, Table};
use patchbay_client::api::*;

const MAX_SUMMARY_CHARS: usize = 100;

/// Unlike `println!`, returns an error instead of panicking on a closed pipe.
pub fn print_line(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

/// Returns `text` on one line, without control or bidirectional formatting characters.
pub fn sanitize(text: &str) -> String {
    let replace = |character: char| match character {
        _ if character.is_whitespace() => ' ',
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(replace).collect()
}

/// As [`sanitize`], truncated to [`MAX_SUMMARY_CHARS`].
pub fn truncate(text: &str) -> String {
    match text.char_indices().nth(MAX_SUMMARY_CHARS) {
        Some((end, _)) => sanitize(&text[..end]) + "…",
        None => sanitize(text),
    }
}

/// For example `1 chat` or `2 chats`.
pub fn format_count(count: impl Display, noun: &str) -> String {
    match (count.to_string().as_str(), noun) {
        ("1", _) => format!("1 {noun}"),
        (_, "person") => format!("{count} people"),
        (_, "alias") => format!("{count} aliases"),
        _ => noun
            .strip_suffix('y')
            .map_or(format!("{count} {noun}s"), |stem| format!("{count} {stem}ies")),
    }
}

/// Formats an API value as one line that is safe to print on a terminal.
pub trait ToText {
    fn to_text(&self) -> String;
}

impl ToText for str {
    fn to_text(&self) -> String {
        sanitize(self)
    }
}

impl ToText for String {
    fn to_text(&self) -> String {
        sanitize(self)
    }
}

impl ToText for Id {
    fn to_text(&self) -> String {
        sanitize(self.inner())
    }
}

impl ToText for i32 {
    fn to_text(&self) -> String {
        self.to_string()
    }
}

impl ToText for f64 {
    fn to_text(&self) -> String {
        format!("{self:.0}")
    }
}

impl ToText for Dollars {
    fn to_text(&self) -> String {
        format!("{:.4}", self.0)
    }
}

impl ToText for bool {
    fn to_text(&self) -> String {
        if *self { "yes" } else { "no" }.to_owned()
    }
}

impl ToText for Timestamp {
    fn to_text(&self) -> String {
        match DateTime::parse_from_rfc3339(&self.0) {
            Ok(time) => time.with_timezone(&Local).format("%F %T").to_string(),
            Err(_) => sanitize(&self.0),
        }
    }
}

impl<T: ToText + ?Sized> ToText for &T {
    fn to_text(&self) -> String {
        T::to_text(self)
    }
}

impl<T: ToText> ToText for Option<T> {
    fn to_text(&self) -> String {
        self.as_ref().map(T::to_text).unwrap_or_default()
    }
}

impl<T: ToText> ToText for Vec<T> {
    fn to_text(&self) -> String {
        self.iter().map(T::to_text).collect::<Vec<_>>().join(", ")
    }
}

/// Enum values are printed in kebab case, as in flags and in the topology file.
macro_rules! impl_to_text_for_enums {
    ($($name:ty),+) => {$(
        impl ToText for $name {
            fn to_text(&self) -> String {
                let value = serde_json::json!(self);
                sanitize(value.as_str().unwrap_or_default()).to_lowercase().replace('_', "-")
            }
        }
    )+};
}

impl_to_text_for_enums!(BlockReason, Classification, ConnectorState, DropReason, Engage, Outcome);
impl_to_text_for_enums!(OutboundStatus, Role, ScheduleKind, ScheduleStatus, SenderPolicy);
impl_to_text_for_enums!(SenderScope, SessionMode, SessionStatus, Severity, Standing, TokenRole);
impl_to_text_for_enums!(FailedEventStatus, NoticeKind, TurnStatus, Verdict, WhenIgnored);
impl_to_text_for_enums!(BudgetPeriod, BudgetScope, SupervisedAgentState, ToolApprovalStatus);

/// A labeled value: a cell of a table's row, or a line of an object's details.
pub struct Field {
    label: &'static str,
    text: String,
    is_default: bool,
}

pub fn field(label: &'static str, value: impl ToText) -> Field {
    let text = value.to_text();
    Field { label, is_default: text.is_empty(), text }
}

impl Field {
    /// A table omits the column if every row has `default` in it.
    pub fn with_default(self, default: impl ToText) -> Self {
        Self { is_default: self.text == default.to_text(), ..self }
    }
}

/// Every row must have the same labels. A column that is empty in every row is omitted.
pub fn print_table(rows: impl IntoIterator<Item = Vec<Field>>) -> io::Result<()> {
    let rows: Vec<_> = rows.into_iter().collect();
    let Some(first_row) = rows.first() else { return Ok(()) };
    let is_used = |index: &usize| rows.iter().any(|row| !row[*index].is_default);
    let columns: Vec<_> = (0..first_row.len()).filter(is_used).collect();
    let mut table = Table::new();
    table.set_header(columns.iter().map(|&index| style_label(&first_row[index], Attribute::Bold)));
    table.add_rows(rows.iter().map(|row| columns.iter().map(|&index| &row[index].text)));
    print_borderless(table)
}

/// Prints every column, with a header. A cell that a spreadsheet would evaluate gets a leading `'`.
pub fn print_csv(rows: impl IntoIterator<Item = Vec<Field>>) -> anyhow::Result<()> {
    let escape_formula = |text: String| {
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
        let is_negative_number = text.starts_with('-') && text.parse::<i64>().is_ok();
        if is_formula && !is_negative_number { format!("'{text}") } else { text }
    };
    // Unquoted, a `;` would start a new cell wherever it is the list separator.
    let mut builder = csv::WriterBuilder::new();
    let mut writer = builder.quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for (index, row) in rows.into_iter().enumerate() {
        if index == 0 {
            writer.write_record(row.iter().map(|field| field.label))?;
        }
        writer.write_record(row.into_iter().map(|field| escape_formula(field.text)))?;
    }
    Ok(io::stdout().write_all(&writer.into_inner()?)?)
}

/// Prints each non-empty field on its own line.
pub fn print_details(fields: impl IntoIterator<Item = Field>) -> io::Result<()> {
    let fields = fields.into_iter().filter(|field| !field.text.is_empty());
    let mut table = Table::new();
    table.add_rows(fields.map(|field| [style_label(&field, Attribute::Dim), field.text.into()]));
    print_borderless(table)
}

fn style_label(field: &Field, attribute: Attribute) -> comfy_table::Cell {
    comfy_table::Cell::new(field.label).add_attribute(attribute)
}

fn print_borderless(mut table: Table) -> io::Result<()> {
    table.load_style(NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    print_line(table.trim_fmt())
}
