//! `patchbay schedule`.

use clap::{ArgGroup, Args, Subcommand};
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::output::{Field, ToText, field};

#[derive(Subcommand)]
pub enum Command {
    /// List schedules
    #[command(alias = "ls")]
    List(ListArgs),
    /// Wake a session with a prompt, once or repeatedly
    #[command(alias = "add")]
    Create(CreateArgs),
    /// Stop a schedule until it is resumed
    Pause { id: String },
    /// Resume a paused schedule
    Resume { id: String },
    /// Delete a schedule
    #[command(alias = "delete", alias = "rm")]
    Cancel { id: String },
}

#[derive(Default, Args)]
pub struct ListArgs {
    #[command(flatten)]
    options: ListOptions,
    /// Only this agent's
    #[arg(long)]
    agent: Option<String>,
    /// Only this session's
    #[arg(long = "session", value_name = "ID")]
    session_id: Option<String>,
    /// Only those with this status
    #[arg(long, ignore_case = true)]
    status: Option<ScheduleStatus>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("timing").required(true)))]
#[command(group(ArgGroup::new("target").required(true)))]
pub struct CreateArgs {
    /// The prompt that the agent receives
    prompt: String,
    /// Once, at a time such as "2030-05-01 09:00"
    #[arg(long, group = "timing", value_name = "TIME")]
    at: Option<String>,
    /// At an interval such as 30m
    #[arg(long, group = "timing", value_name = "DURATION")]
    every: Option<String>,
    /// By a cron expression such as "0 9 * * MON"
    #[arg(long, group = "timing", value_name = "EXPRESSION")]
    cron: Option<String>,
    /// The time zone of --at or --cron [default: the agent's]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// The agent to wake, in its session for --chat
    #[arg(long, group = "target", requires = "chat")]
    agent: Option<String>,
    /// The session to wake
    #[arg(long = "session", group = "target", value_name = "ID")]
    session_id: Option<String>,
    /// Where the replies go [default: the session's chat]
    #[arg(long)]
    chat: Option<String>,
    /// The account of --chat
    #[arg(long, requires = "chat")]
    account: Option<String>,
    /// The thread in --chat
    #[arg(long = "thread", requires = "chat", value_name = "THREAD")]
    thread_id: Option<String>,
}

impl Default for Command {
    fn default() -> Self {
        Self::List(ListArgs::default())
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        match self {
            Self::List(ListArgs { options, agent, session_id, status }) => {
                let (search, session_id) = (options.search.clone(), session_id.map(Id::new));
                let filter =
                    ScheduleFilter { search, agent, session_id, status, ..Default::default() };
                api.print_list::<ListSchedules>(filter, &options).await
            }
            Self::Create(args) => create_schedule(api, args).await,
            Self::Pause { id } => {
                api.mutate(PauseSchedule { id: Id::new(&id) }, format!("Paused schedule {id}."))
                    .await
            }
            Self::Resume { id } => {
                api.mutate(ResumeSchedule { id: Id::new(&id) }, format!("Resumed schedule {id}."))
                    .await
            }
            Self::Cancel { id } => {
                api.mutate(CancelSchedule { id: Id::new(&id) }, format!("Cancelled schedule {id}."))
                    .await
            }
        }
    }
}

async fn create_schedule(api: &Api, args: CreateArgs) -> anyhow::Result<()> {
    let (kind, value) = match (args.at, args.every, args.cron) {
        (Some(time), ..) => (ScheduleKind::Once, time),
        (_, Some(interval), _) => (ScheduleKind::Interval, interval),
        (.., expression) => (ScheduleKind::Cron, expression.expect("clap requires a timing flag")),
    };
    let input = CreateScheduleInput {
        prompt: args.prompt,
        kind,
        value,
        time_zone: args.time_zone,
        session_id: args.session_id.map(Id::new),
        agent: args.agent,
        chat: args.chat,
        account: args.account,
        thread_id: args.thread_id,
    };
    let schedule = api.execute(CreateSchedule { input }).await?;
    let (id, time) = (schedule.id.to_text(), schedule.next_run_at.to_text());
    api.print_result(&schedule, format!("Schedule {id} first runs at {time}."))
}

impl TableRow for Schedule {
    const EMPTY_MESSAGE: &str = "No schedules. Add one with `patchbay schedule create --agent SLUG \
                                 --chat CHAT --every 1d PROMPT`.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("ID", &self.id),
            field("AGENT", &self.agent),
            field("CHAT", &self.chat),
            field("KIND", self.kind),
            field("WHEN", &self.value),
            field("ZONE", &self.time_zone),
            field("STATUS", self.status),
            field("NEXT", &self.next_run_at),
            field("PROMPT", &self.prompt),
            field("ERROR", &self.error),
        ]
    }
}
