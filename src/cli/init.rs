//! `patchbay init`: from a bot's token to a pairing code.
//!
//! It opens the database itself, since the server may not have been started yet.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stdin};

use anyhow::{Context, Error, Result, ensure};
use console::Term;
use entity::SenderPolicy;

use super::init_agent::AgentArgs;
use super::options::DatabaseOptions;
use patchbay_channels::config::{self, Config, FILE_NAME, Settings};
use patchbay_channels::platform::{Platform, Prompt, Setting};
use patchbay_channels::setup::NewAccount;
use patchbay_core::draft::{Draft, check_slug};
use patchbay_core::routing::address::{ChatAddress, DEFAULT_ACCOUNT};
use patchbay_core::routing::rule_match::RuleQuery;
use patchbay_core::routing::time_zone::is_known_time_zone;
use patchbay_core::routing::topology::{Account, Chat, RuleRow, defaults};
use patchbay_core::routing::{MINUTE, pairing};
use patchbay_service::connectors::AccountKey;
use patchbay_service::{Access, Authenticator, tokens};
use patchbay_store::Store;
use patchbay_store::clock::Clock;

#[derive(clap::Args)]
#[command(
    after_help = "A setting is not asked for if it is in the environment, as in PATCHBAY_TELEGRAM_TOKEN."
)]
pub struct Args {
    /// telegram, slack, discord, whatsapp, github, linear, email or webhook [default: ask]
    #[arg(long)]
    platform: Option<String>,
    /// A name for this bot, to have several on one platform
    #[arg(long, default_value = DEFAULT_ACCOUNT, value_name = "NAME")]
    account: String,
    /// The agent that answers; it is created if necessary
    #[arg(long, default_value = "assistant", value_name = "SLUG")]
    agent: String,
    /// The address of the platform's API, if it is not the usual one
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The installation's IANA time zone [default: its present one, else this computer's]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    #[command(flatten)]
    runtime: AgentArgs,
    #[command(flatten)]
    storage: DatabaseOptions,
}

pub async fn run(args: Args) -> Result<()> {
    check_slug(&args.agent)?;
    config::check_account_name(&args.account).map_err(Error::msg)?;
    let data_dir = args.storage.data_dir.locate()?;
    let directory = data_dir.path();
    let config = Config::load(directory).map_err(Error::msg)?;
    let question = format!("Platform ({})", Platform::names());
    let platform = args.platform.clone().map_or_else(|| prompt(&question, false), Ok)?;
    let platform = Platform::named(&platform).map_err(Error::msg)?;

    let (settings, new) = match config.account(platform, &args.account) {
        Some(known) => {
            eprintln!(
                "Using [{}.{}] of {FILE_NAME}; for another bot, pass --account.",
                platform.name, args.account
            );
            (known.settings.clone(), None)
        }
        None => {
            let (name, base_url) = (&*args.account, args.base_url.as_deref());
            let values = prompt_for_settings(platform)?;
            (
                Settings::new(platform, base_url, values.clone(), directory),
                Some(NewAccount { platform, name, base_url, values }),
            )
        }
    };
    let settings = settings.map_err(Error::msg)?;
    ensure!(
        args.base_url.as_deref().is_none_or(|url| settings.has_base_url(url)),
        "the account has another base_url in {FILE_NAME}; change it there, or omit --base-url"
    );
    let connector = (platform.connect)(&settings).map_err(Error::msg)?;
    let bot = connector.identify().await;
    let bot =
        bot.with_context(|| format!("cannot sign in to {}, so nothing was saved", platform.name))?;
    if let Ok(Some(problem)) = connector.find_setup_problem().await {
        ensure!(new.is_none(), "nothing was saved, because {problem}");
        eprintln!("Warning: {problem}.");
    }
    let is_agent_configured = config.agents.contains_key(&args.agent);
    let new_agent = args.runtime.prompt_for_agent(is_agent_configured)?;
    let model = new_agent.as_ref().and_then(|agent| agent.model.clone());

    data_dir
        .create()
        .with_context(|| format!("cannot use the data directory {}", directory.display()))?;
    let code = prepare_database(&args, platform, &bot.name, model).await?;
    if let Some(new) = new {
        new.save(directory).with_context(|| format!("cannot add the account to {FILE_NAME}"))?;
    }
    if let Some(agent) = &new_agent {
        agent
            .save(&args.agent, directory)
            .with_context(|| format!("cannot add the agent to {FILE_NAME}"))?;
    }

    println!(
        "Signed in to {} as {}. The account is in {}.\n",
        platform.name,
        bot.name,
        directory.join(FILE_NAME).display()
    );
    println!("Start the server, unless it runs:  patchbay serve");
    if !is_agent_configured && new_agent.is_none() {
        println!(
            "Start the agent:                   patchbay run --agent {} -- COMMAND",
            args.agent
        );
    }
    if platform.webhook_secret.is_some_and(|key| settings.get(key).is_some()) {
        println!(
            "Give the platform this webhook:    https://YOUR_HOST/webhooks/{}/{}",
            platform.name, args.account
        );
    }
    if let Some(code) = code {
        println!(
            "\nThen send this code to the bot within {} minutes, to become the owner:\n\n    {code}",
            pairing::LIFETIME / MINUTE
        );
    }
    Ok(())
}

/// Creates whichever of these is missing: the agent, the account's row, a rule for its direct
/// messages or the wiring of its feed, and the time zone. Returns a pairing code, except for a feed.
async fn prepare_database(
    args: &Args,
    platform: &Platform,
    bot_name: &str,
    model: Option<String>,
) -> Result<Option<String>> {
    let database = args.storage.database()?;
    let store = Store::open(database.clone(), Clock::default())
        .await
        .with_context(|| format!("cannot open {database}"))?;
    let service = Authenticator::new(
        store.clone(),
        &args.storage.data_dir.locate()?,
        &tokens::new_secret(),
        Default::default(),
    )
    .create_internal_service("init", Access::Admin);
    let key = AccountKey::new(platform.name, &args.account);
    let (slug, AccountKey { platform: channel_type, account }) = (args.agent.clone(), key.clone());
    let (name, time_zone) = (Some(bot_name.to_owned()), args.time_zone.clone());
    let is_feed = platform.is_feed();
    let prepare = move |draft: &mut Draft| {
        if draft.agent_named(&slug).is_none() {
            draft.create(defaults::agent(&slug))?;
        }
        let agent_id = draft.agent(&slug)?.id.clone();
        draft.update(&agent_id, None, |agent: &mut entity::agent_group::Model| {
            agent.model = model.or(agent.model.take());
            Ok(())
        })?;
        match is_feed {
            true => wire_feed(draft, &slug, &ChatAddress::new(&channel_type, &account, &account))?,
            false => hold_direct_messages(draft, &slug, &channel_type, &account)?,
        }
        set_time_zone(draft, time_zone)?;
        if draft.account(&channel_type, &account).is_none() {
            draft.create(Account { channel_type, account, name, ..Default::default() })?;
        }
        Ok(())
    };
    service.edit(prepare).await?;
    let code = match is_feed {
        true => None,
        false => Some(service.create_pairing_code(key, args.agent.clone()).await?.code),
    };
    store.close().await;
    Ok(code)
}

/// A new chat admits every sender, because each request is authenticated by the account's secret.
fn wire_feed(
    draft: &mut Draft,
    slug: &str,
    address: &ChatAddress,
) -> patchbay_core::error::Result<()> {
    let chat_id = match draft.chat_at(address) {
        Some(chat) => chat.id.clone(),
        None => draft.create(Chat {
            sender_policy: Some(SenderPolicy::Public),
            ..defaults::chat(address)
        })?,
    };
    if !draft.is_wired(&chat_id) {
        let wiring = defaults::wiring(&draft.agent(slug)?.id, &chat_id);
        draft.create(wiring)?;
    }
    Ok(())
}

/// Without a rule, a direct message from anyone but the owner would be dropped as `no-route`.
fn hold_direct_messages(
    draft: &mut Draft,
    slug: &str,
    platform: &str,
    account: &str,
) -> patchbay_core::error::Result<()> {
    let (platform, account, is_group) = (Some(platform), Some(account), Some(false));
    let query = RuleQuery { platform, account, is_group, ..Default::default() };
    if query.find_best_rule(draft).is_none() {
        let (channel_type, account) = (platform.map(str::to_owned), account.map(str::to_owned));
        let rule = defaults::rule(&draft.agent(slug)?.id);
        draft.create(RuleRow { channel_type, account, is_group, ..rule })?;
    }
    Ok(())
}

fn set_time_zone(draft: &mut Draft, requested: Option<String>) -> patchbay_core::error::Result<()> {
    let is_known = |name: &String| !name.ends_with("UTC") && is_known_time_zone(name);
    let host_zone = || iana_time_zone::get_timezone().ok().filter(is_known);
    draft.update_settings(None, |settings| {
        settings.time_zone = requested.or(settings.time_zone.take()).or_else(host_zone);
        Ok(())
    })
}

fn prompt_for_settings(platform: &Platform) -> Result<BTreeMap<&'static str, String>> {
    let mut values = BTreeMap::new();
    for &Setting { key, question, is_secret, is_required, prompt: condition } in platform.settings {
        let variable = format!("PATCHBAY_{}_{key}", platform.name).to_uppercase();
        let question =
            if is_required { question.to_owned() } else { format!("{question}, if you use it") };
        let is_asked = match condition {
            Prompt::Always => true,
            Prompt::Without(other_key) => !values.contains_key(other_key),
            Prompt::Never => false,
        };
        let value = match std::env::var(&variable) {
            Ok(value) => value,
            Err(_) if is_asked => prompt(&question, is_secret)?,
            Err(_) => continue,
        };
        match value.trim() {
            "" => ensure!(
                !is_required,
                "{} needs its {key}; type it, or set {variable}",
                platform.name
            ),
            value => drop(values.insert(key, value.to_owned())),
        }
    }
    Ok(values)
}

pub(super) fn prompt(question: &str, is_secret: bool) -> Result<String> {
    eprint!("{question}: ");
    if is_secret && stdin().is_terminal() && Term::stderr().is_term() {
        return Ok(Term::stderr().read_secure_line()?);
    }
    let mut input = String::new();
    stdin().read_line(&mut input)?;
    if !stdin().is_terminal() {
        eprintln!();
    }
    Ok(input.trim().to_owned())
}
