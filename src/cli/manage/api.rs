//! What the commands share: the client, pagination and the choice of output format.

use std::cell::OnceCell;
use std::fmt::Display;
use std::io::{self, IsTerminal};

use patchbay_client::{Client, ListOperation, Operation};
use patchbay_core::error::Error;
use patchbay_core::limits::{DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE};
use serde::Serialize;

use super::exit::{bad_input, exit_unless};
pub use super::list_options::ListOptions;
use super::output::{Field, print_csv, print_line, print_table, sanitize};
use crate::cli::options::ServerOptions;

pub struct Api {
    server: ServerOptions,
    /// Created on first use, because some commands need no server.
    client: OnceCell<Client>,
    pub json: bool,
    /// With it, `execute` sends no mutation.
    pub is_dry_run: bool,
}

/// A node that a `list` command prints.
pub trait TableRow: Serialize {
    /// Printed instead of an empty table.
    const EMPTY_MESSAGE: &str;

    fn to_row(&self) -> Vec<Field>;
}

impl Api {
    pub fn new(server: ServerOptions, json: bool) -> Self {
        Self { server, client: OnceCell::new(), json, is_dry_run: false }
    }

    pub fn client(&self) -> anyhow::Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = self.server.create_client()?;
        Ok(self.client.get_or_init(|| client))
    }

    pub async fn execute<O: Operation>(&self, operation: O) -> anyhow::Result<O::Output> {
        if self.is_dry_run && O::IS_MUTATION {
            return Err(bad_input("nothing was changed: this command has no --dry-run"));
        }
        Ok(self.client()?.execute(operation).await?)
    }

    /// Runs `query`, and fails with `NotFound` if it returns null.
    pub async fn find<T>(
        &self,
        resource_type: &'static str,
        id: impl Display,
        query: impl Operation<Output = Option<T>>,
    ) -> anyhow::Result<T> {
        Ok(self.execute(query).await?.ok_or_else(|| Error::not_found(resource_type, id))?)
    }

    /// Runs `mutation`, and prints its result as JSON or else `message`.
    pub async fn mutate(
        &self,
        mutation: impl Operation<Output: Serialize>,
        message: impl Display,
    ) -> anyhow::Result<()> {
        self.print_result(&self.execute(mutation).await?, message)
    }

    pub fn print_result(
        &self,
        result: &impl Serialize,
        message: impl Display,
    ) -> anyhow::Result<()> {
        self.print(result, |_| print_line(sanitize(&message.to_string())))
    }

    /// Prints `value` as JSON with `--json`, and otherwise with `print_text`.
    pub fn print<T: Serialize>(
        &self,
        value: &T,
        print_text: impl FnOnce(&T) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        if self.json {
            return Ok(print_line(serde_json::to_string_pretty(value)?)?);
        }
        Ok(print_text(value)?)
    }

    pub async fn print_list<L: ListOperation<Node: TableRow>>(
        &self,
        filter: L::Filter,
        options: &ListOptions,
    ) -> anyhow::Result<()> {
        let is_filtered = filter != L::Filter::default();
        self.print_rows(self.fetch_nodes::<L>(filter, options).await?, is_filtered, options)
    }

    pub fn print_rows<T: TableRow>(
        &self,
        rows: Vec<T>,
        is_filtered: bool,
        options: &ListOptions,
    ) -> anyhow::Result<()> {
        let is_filtered = is_filtered || options.since.is_some() || options.until.is_some();
        if rows.is_empty() && !self.json {
            eprintln!("{}", if is_filtered { "Nothing matches." } else { T::EMPTY_MESSAGE });
        }
        if options.csv {
            return print_csv(rows.iter().map(T::to_row));
        }
        self.print(&rows, |rows| print_table(rows.iter().map(T::to_row)))
    }

    /// Fetches pages up to `options.limit`, and reports on standard error if more nodes remain.
    pub async fn fetch_nodes<L: ListOperation>(
        &self,
        filter: L::Filter,
        options: &ListOptions,
    ) -> anyhow::Result<Vec<L::Node>> {
        let limit = match options.limit {
            Some(0) => usize::MAX,
            limit => limit.unwrap_or(DEFAULT_PAGE_SIZE),
        };
        let order = options.parse_order::<L::SortField>()?;
        let [since, until] = options.resolve_range()?;
        let (mut nodes, mut cursor) = (Vec::new(), None);
        loop {
            let page_size = (limit - nodes.len()).min(MAX_PAGE_SIZE) as i32;
            let query = L::new(filter.clone(), page_size, cursor).order_by(order.clone());
            let page = self.execute(query.restrict_to(since.clone(), until.clone())).await?;
            nodes.extend(page.nodes);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(nodes);
            }
            if nodes.len() >= limit {
                eprintln!("Only the first {limit} are listed; --limit 0 lists all.");
                return Ok(nodes);
            }
        }
    }
}

/// Succeeds if `is_confirmed` (`--yes`), or if the user answers yes at a terminal.
pub fn confirm(is_confirmed: bool, question: impl Display) -> anyhow::Result<()> {
    if is_confirmed {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        return Err(bad_input(
            "nothing was changed: standard input is not a terminal, so pass --yes to confirm",
        ));
    }
    eprint!("{} [y/N] ", sanitize(&question.to_string()));
    let mut input = String::new();
    io::stdin().read_line(&mut input)?;
    let is_confirmed = matches!(input.trim().to_lowercase().as_str(), "y" | "yes");
    if !is_confirmed {
        eprintln!("Nothing was changed.");
    }
    exit_unless(is_confirmed)
}
