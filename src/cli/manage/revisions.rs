//! `patchbay history`, `diff` and `revert`.

use clap::Args;
use patchbay_client::api::*;
use patchbay_core::routing::topology::TableName;

use super::Run;
use super::api::{Api, ListOptions, TableRow, confirm};
use super::exit::bad_input;
use super::output::{Field, field, format_count, print_line};
use super::plan::{MAX_LISTED_CREATIONS, PlanResult, print_changes, print_plan};

#[derive(Args)]
#[command(mut_arg("search", |search| search.hide(true)))]
pub struct History {
    /// Also list what routing recorded, such as new chats
    #[arg(long)]
    all: bool,
    /// Only this actor's, such as admin or token:NAME
    #[arg(long)]
    actor: Option<String>,
    #[command(flatten)]
    options: ListOptions,
}

#[derive(Args)]
pub struct Diff {
    /// The revision to compare; 0 is the empty configuration
    from: i32,
    /// The revision to compare it with [default: the newest]
    to: Option<i32>,
}

#[derive(Args)]
pub struct Revert {
    /// A revision from `patchbay history`, whose whole transaction is reverted; or a range FIRST..LAST
    #[arg(value_parser = parse_revisions)]
    revisions: (i32, Option<i32>),
    /// The last revision of the range, as a separate argument
    last: Option<i32>,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Only print the plan
    #[arg(long)]
    dry_run: bool,
    /// Allow deleting agents and chats that have sessions, with those sessions
    #[arg(long)]
    cascade: bool,
}

fn parse_revisions(text: &str) -> Result<(i32, Option<i32>), std::num::ParseIntError> {
    match text.split_once("..") {
        Some((first, last)) => Ok((first.parse()?, Some(last.parse()?))),
        None => Ok((text.parse()?, None)),
    }
}

impl Run for History {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        if self.options.search.is_some() {
            return Err(bad_input("history has no --search; use --actor, --since or --until"));
        }
        let filter = ChangeSetFilter {
            include_router: self.all.then_some(true),
            actor: self.actor,
            ..Default::default()
        };
        api.print_list::<ListChangeSets>(filter, &self.options).await
    }
}

impl Run for Diff {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let (from_revision, to_revision) = (self.from, self.to);
        let query = DiffTopology {
            from_revision,
            to_revision,
            creations: None,
            is_import: false,
            has_replay: false,
        };
        api.print(&api.execute(query).await?, |plan| match plan.changes.is_empty() {
            true => print_line("No difference."),
            false => print_changes(plan),
        })
    }
}

impl Run for Revert {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let (from_revision, to_revision) = match (self.revisions, self.last) {
            ((_, Some(_)), Some(_)) => {
                return Err(bad_input("give either FIRST..LAST or FIRST LAST"));
            }
            ((first, last_in_range), last) => (first, last_in_range.or(last)),
        };
        let build_mutation = |dry_run, expected_digest: Option<String>| RevertChanges {
            from_revision,
            to_revision,
            dry_run,
            cascade: self.cascade,
            creations: (!self.dry_run && !api.json).then_some(MAX_LISTED_CREATIONS),
            is_import: false,
            has_replay: expected_digest.is_none(),
            expected_digest,
        };
        let is_planning = self.dry_run || !self.yes;
        let plan = api.execute(build_mutation(is_planning, None)).await?;
        let applied = !self.dry_run && !plan.changes.is_empty();
        if !api.json {
            print_plan(&plan, &[])?;
        }
        if applied && is_planning {
            if api.json {
                return Err(bad_input("with --json, pass --yes or --dry-run"));
            }
            confirm(false, "Revert this?")?;
            api.execute(build_mutation(false, Some(plan.digest.clone()))).await?;
        }
        let result = PlanResult { plan: &plan, notes: &[], applied };
        api.print(&result, |_| if applied { print_line("Reverted.") } else { Ok(()) })
    }
}

impl TableRow for ChangeSet {
    const EMPTY_MESSAGE: &str = "The configuration has not been changed yet.";

    fn to_row(&self) -> Vec<Field> {
        let revisions = match (self.from_revision, self.to_revision) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}..{last}"),
        };
        vec![
            field("REVISIONS", revisions),
            field("TIME", &self.changed_at),
            field("ACTOR", &self.actor),
            field("CHANGES", Vec::from_iter(self.totals.iter().map(format_total))),
        ]
    }
}

fn format_total(total: &AuditTotal) -> String {
    let verb = match total.action {
        AuditAction::Create => "created",
        AuditAction::Update => "changed",
        AuditAction::Delete => "deleted",
    };
    match TableName::named(&total.table) {
        Some(table) => format!("{verb} {}", format_count(total.count, table.get_noun())),
        None => "erased a person's messages".to_owned(),
    }
}
