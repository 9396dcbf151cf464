//! `patchbay person`.

use std::io;

use clap::{Args, Subcommand};
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow, confirm};
use super::effects::edit_or_plan;
use super::output::{Field, ToText, field, format_count, print_details, print_line};

#[derive(Subcommand)]
pub enum Command {
    /// List people
    #[command(alias = "ls")]
    List(ListOptions),
    /// Show the person who has an identity
    #[command(alias = "view")]
    Show { identity: String },
    /// Grant a role, which makes the agent trust the person
    Grant(RoleArgs),
    /// Revoke a role
    Revoke(RoleArgs),
    /// Link identities as one person
    Link {
        #[arg(num_args = 2.., required = true)]
        identities: Vec<String>,
        /// Allow identities of different people, who become one with the roles of all
        #[arg(long)]
        merge: bool,
    },
    /// Remove an identity from its person
    Unlink { identity: String },
    /// Set a person's name
    Rename { identity: String, name: String },
    /// Drop their messages in every chat
    Block { identity: String },
    /// Accept their messages again
    Unblock { identity: String },
    /// Erase what they wrote under any identity, and the replies to it; their roles stay
    Erase {
        identity: String,
        /// Do not ask for confirmation
        #[arg(long, short)]
        yes: bool,
    },
    /// Delete a person and their roles; their messages stay
    #[command(alias = "rm")]
    Delete { identity: String },
}

#[derive(Args)]
pub struct RoleArgs {
    /// Such as tg:123 or slack:U1
    identity: String,
    #[arg(ignore_case = true)]
    role: Role,
    /// For this agent only [default: for all]
    #[arg(long)]
    agent: Option<String>,
}

impl Default for Command {
    fn default() -> Self {
        Self::List(ListOptions::default())
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        match self {
            Self::List(options) => {
                let filter = PersonFilter { search: options.search.clone(), ..Default::default() };
                api.print_list::<ListPeople>(filter, &options).await
            }
            Self::Show { identity } => api.print(&find_person(api, &identity).await?, print_person),
            Self::Grant(RoleArgs { identity, role, agent }) => {
                let message = format!("{identity} is now {}.", format_role(role, &agent));
                let change = RoleChange { identity: identity.clone(), role, agent: agent.clone() };
                let edit = api.mutate(GrantRole { identity, role, agent }, message);
                edit_or_plan(api, ChangeInput::GrantRole(change), edit).await
            }
            Self::Revoke(RoleArgs { identity, role, agent }) => {
                let message = format!("{identity} is no longer {}.", format_role(role, &agent));
                let change = RoleChange { identity: identity.clone(), role, agent: agent.clone() };
                let edit = api.mutate(RevokeRole { identity, role, agent }, message);
                edit_or_plan(api, ChangeInput::RevokeRole(change), edit).await
            }
            Self::Link { identities, merge } => {
                let change =
                    IdentityLinkChange { identities: identities.clone(), merge: Some(merge) };
                edit_or_plan(api, ChangeInput::LinkIdentities(change), async {
                    let person = api.execute(LinkIdentities { identities, merge }).await?;
                    let message = format!("These are one person: {}.", person.identities.to_text());
                    api.print_result(&person, message)
                })
                .await
            }
            Self::Unlink { identity } => {
                let message = format!("Unlinked {identity}.");
                let change = ChangeInput::UnlinkIdentity(identity.clone());
                edit_or_plan(api, change, api.mutate(UnlinkIdentity { identity }, message)).await
            }
            Self::Rename { identity, name } => {
                let input = UpdatePersonInput { name: Some(name), ..Default::default() };
                upsert_person(api, identity, input, "Renamed").await
            }
            Self::Block { identity } => {
                let input = UpdatePersonInput { blocked: Some(true), ..Default::default() };
                upsert_person(api, identity, input, "Blocked").await
            }
            Self::Unblock { identity } => {
                find_person(api, &identity).await?;
                let input = UpdatePersonInput { blocked: Some(false), ..Default::default() };
                upsert_person(api, identity, input, "Unblocked").await
            }
            Self::Erase { identity, yes } => erase_person(api, identity, yes).await,
            Self::Delete { identity } => {
                let person = find_person(api, &identity).await?;
                let message = format!("Deleted {}.", person.identities.to_text());
                let change = ChangeInput::DeletePerson(person.id.clone());
                edit_or_plan(api, change, api.mutate(DeletePerson { id: person.id }, message)).await
            }
        }
    }
}

async fn find_person(api: &Api, identity: &str) -> anyhow::Result<Person> {
    api.find("person", identity, GetPerson { identity: identity.to_owned() }).await
}

async fn upsert_person(
    api: &Api,
    identity: String,
    input: UpdatePersonInput,
    verb: &str,
) -> anyhow::Result<()> {
    let message = format!("{verb} {identity}.");
    let change = PersonChange { identity: identity.clone(), input: input.clone() };
    edit_or_plan(api, ChangeInput::UpdatePerson(change), async {
        // Linking a single identity returns its person, and creates one if necessary.
        let person =
            api.execute(LinkIdentities { identities: vec![identity], merge: false }).await?;
        api.mutate(UpdatePerson { id: person.id, input }, message).await
    })
    .await
}

async fn erase_person(api: &Api, identity: String, yes: bool) -> anyhow::Result<()> {
    confirm(
        yes || api.is_dry_run,
        format!("Permanently erase all that {identity} and linked identities wrote?"),
    )?;
    let erasure = api.execute(ErasePerson { identity }).await?;
    let messages = format_count(erasure.message_count, "message");
    let sessions = format_count(erasure.sessions.len(), "session");
    api.print(&erasure, |erasure| {
        print_line(format!("Erased {messages} from {sessions}."))?;
        if erasure.pending_session_count > 0 {
            let pending = format_count(erasure.pending_session_count, "session");
            print_line(format!("The runner has yet to remove the files of {pending}."))?;
        }
        if !erasure.quarantined_files.is_empty() {
            print_line("These quarantined memory files may hold other people's data too. Edit and restore each, or delete it:")?;
        }
        erasure.quarantined_files.iter().try_for_each(|path| print_line(format!("  {}", path.to_text())))
    })
}

fn format_role(role: Role, agent: &Option<String>) -> String {
    format!("{} of {}", role.to_text(), agent.as_deref().unwrap_or("every agent"))
}

fn print_person(person: &Person) -> io::Result<()> {
    print_details([
        field("id", &person.id),
        field("identities", &person.identities),
        field("name", &person.name),
        field("blocked", person.blocked),
        field("roles", &person.roles),
    ])
}

impl ToText for RoleGrant {
    fn to_text(&self) -> String {
        match self.agent {
            Some(_) => format_role(self.role, &self.agent).to_text(),
            None => self.role.to_text(),
        }
    }
}

impl TableRow for Person {
    const EMPTY_MESSAGE: &str =
        "No people yet. Add yourself with `patchbay person grant IDENTITY owner`.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("IDENTITIES", &self.identities),
            field("NAME", &self.name),
            field("ROLES", &self.roles),
            field("BLOCKED", self.blocked).with_default(false),
        ]
    }
}
