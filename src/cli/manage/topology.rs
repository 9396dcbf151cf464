//! `patchbay export`, `apply` and `import`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use patchbay_client::api::{
    ApplyTopology, ApplyTopologyInput, ExportTopology, ListConnectors, TopologyPlan,
};
use patchbay_core::document::{self, Document};
use patchbay_import::{System, files};

use super::Run;
use super::api::{Api, confirm};
use super::exit::{bad_input, exit_unless};
use super::output::{print_line, sanitize};
use super::plan::{MAX_LISTED_CREATIONS, PlanResult, print_plan};

#[derive(Args)]
pub struct Export {
    /// Print the file's JSON Schema instead, for editors
    #[arg(long)]
    schema: bool,
    /// Print the configuration as it was after this revision
    #[arg(long, conflicts_with = "schema")]
    revision: Option<i32>,
}

#[derive(Args)]
pub struct Apply {
    /// A topology file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    options: ApplyOptions,
}

#[derive(Args)]
pub struct Import {
    system: System,
    /// Its file, or the directory of its installation
    path: PathBuf,
    /// Print the topology file that it translates to, and apply nothing
    #[arg(long, conflicts_with = "ApplyOptions")]
    print: bool,
    #[command(flatten)]
    options: ApplyOptions,
}

#[derive(Args)]
struct ApplyOptions {
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Only print the plan
    #[arg(long)]
    dry_run: bool,
    /// Only print the plan, and exit with 6 if anything would change
    #[arg(long)]
    check: bool,
    /// Also delete what the file does not list, with its sessions
    #[arg(long)]
    prune: bool,
}

/// Reads the file at `path`, or standard input if `path` is `-`.
pub fn read_input(path: &Path) -> anyhow::Result<String> {
    if path == "-" { files::decode(io::stdin()) } else { files::read_text(path) }.map_err(bad_input)
}

impl Run for Export {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        if self.schema {
            return Ok(io::stdout().write_all(document::json_schema().as_bytes())?);
        }
        let yaml = api.execute(ExportTopology { revision: self.revision }).await?;
        if api.json {
            let document =
                Document::parse(&yaml).map_err(|error| error.in_file("export", &yaml))?;
            return Ok(print_line(serde_json::to_string_pretty(&document)?)?);
        }
        Ok(io::stdout().write_all(yaml.as_bytes())?)
    }
}

impl Run for Apply {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let file_name = if self.file == *"-" { Path::new("<stdin>") } else { &self.file };
        let input = ApplyTopologyInput {
            document: read_input(&self.file)?,
            file_name: Some(file_name.display().to_string()),
            ..Default::default()
        };
        self.options.apply(api, input, &[]).await
    }
}

impl Run for Import {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let mut import = patchbay_import::load(self.system, &self.path).await.map_err(bad_input)?;
        let yaml = import.document.to_yaml();
        if self.print {
            import.notes.iter().try_for_each(|note| print_line(format!("# {}", sanitize(note))))?;
            return Ok(io::stdout().write_all(yaml.as_bytes())?);
        }
        let connectors = api.execute(ListConnectors {}).await?.into_iter();
        let accounts: Vec<_> = connectors.map(|row| (row.channel_type, row.account)).collect();
        import.report_unconfigured_accounts(&accounts);
        let input = ApplyTopologyInput {
            document: yaml,
            file_name: Some("the translation (see --print)".to_owned()),
            keep_unstated: Some(true),
            source: Some(import.source),
            ..Default::default()
        };
        self.options.apply(api, input, &import.notes).await
    }
}

impl ApplyOptions {
    async fn apply(
        self,
        api: &Api,
        mut input: ApplyTopologyInput,
        notes: &[String],
    ) -> anyhow::Result<()> {
        let is_dry_run = self.dry_run || self.check;
        let is_two_step = !self.yes && !is_dry_run;
        input.prune = Some(self.prune);
        let creations = (!is_dry_run && !api.json).then_some(MAX_LISTED_CREATIONS);
        let first_input =
            ApplyTopologyInput { dry_run: Some(is_dry_run || is_two_step), ..input.clone() };
        let plan = apply_with_progress(api, first_input, creations).await?;
        let has_changes = !plan.changes.is_empty();
        let needs_confirmation = is_two_step && has_changes;
        if !api.json {
            print_plan(&plan, notes)?;
        } else if needs_confirmation {
            return Err(bad_input("with --json, pass --yes or --dry-run"));
        }
        if needs_confirmation {
            confirm(false, "Apply this?")?;
        }
        // An import is recorded even if it changes nothing, because the next one is compared with it.
        if needs_confirmation || (is_two_step && input.source.is_some()) {
            input.expected_digest = Some(plan.digest.clone());
            apply_with_progress(api, input, Some(0)).await?;
        }
        let applied = !is_dry_run && has_changes;
        let result = PlanResult { plan: &plan, notes, applied };
        api.print(&result, |_| if applied { print_line("Applied.") } else { Ok(()) })?;
        exit_unless(!(self.check && has_changes))
    }
}

/// Shows a spinner on a terminal. Elsewhere it prints one line, if the document is large.
async fn apply_with_progress(
    api: &Api,
    input: ApplyTopologyInput,
    creations: Option<i32>,
) -> anyhow::Result<TopologyPlan> {
    let line_count = input.document.lines().count();
    let activity = if input.dry_run == Some(true) { "Planning" } else { "Applying" };
    let message = format!("{activity} {line_count} lines…");
    let spinner = ProgressBar::new_spinner()
        .with_style(ProgressStyle::with_template("{spinner} {msg} {elapsed}")?);
    if spinner.is_hidden() && line_count > 1000 {
        eprintln!("{message}");
    }
    spinner.set_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let is_import = input.keep_unstated == Some(true);
    // A confirmed plan has been shown with its replay already.
    let has_replay = input.expected_digest.is_none();
    let plan = api.execute(ApplyTopology { input, creations, is_import, has_replay }).await;
    spinner.finish_and_clear();
    plan
}
