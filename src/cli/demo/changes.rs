//! The last part of the demo: a replay, an edit that a policy rejects, and a revert.

use anyhow::Context;
use patchbay_client::api::*;
use patchbay_client::{Client, ListOperation};

use super::narrator::format_heading;
use crate::cli::manage::replay::{describe_route, summarize_replay};

/// The public chat of the demo's support agent.
const HELP_CHAT: &str = "discord:help";

pub async fn play(client: &Client) -> anyhow::Result<()> {
    println!("{}\n", format_heading("Changes: a replay, an isolation policy and a revert"));
    show_replay(client).await?;
    show_policy(client).await?;
    show_revert(client).await
}

fn build_wiring(agent: &str, priority: Option<i32>, pattern: Option<&str>) -> ChangeInput {
    let trigger_rules =
        TriggerRulesInput { pattern: pattern.map(str::to_owned), ..Default::default() };
    ChangeInput::CreateWiring(CreateWiringInput {
        agent: agent.to_owned(),
        chat: HELP_CHAT.to_owned(),
        priority,
        trigger_rules: Some(trigger_rules),
        ..Default::default()
    })
}

async fn show_replay(client: &Client) -> anyhow::Result<()> {
    println!("  $ patchbay wire {HELP_CHAT} builder --pattern password --priority 1 --dry-run");
    let changes = vec![build_wiring("builder", Some(1), Some("password"))];
    let query = PlanChanges { changes, creations: None, is_import: false, has_replay: true };
    let replay =
        client.execute(query).await?.plan.effects.replay.context("the plan has no replay")?;
    println!("    {}", summarize_replay(&replay));
    for changed in &replay.changes.nodes {
        let text = changed.message.as_ref().and_then(|message| message.text.as_deref());
        let [before, after] =
            [&changed.before, &changed.after].map(|it| describe_route(it.as_ref()));
        println!("    \"{}\": {before} → {after}", text.unwrap_or_default());
    }
    Ok(())
}

async fn show_policy(client: &Client) -> anyhow::Result<()> {
    println!("\n  $ patchbay policy create public --first open=true --second open=false");
    let [first, second] = [true, false]
        .map(|is_open| ChatSelectorInput { is_open: Some(is_open), ..Default::default() });
    let input =
        CreateIsolationPolicyInput { name: "public".to_owned(), first, second, min_level: None };
    client.execute(CreatePolicy { input }).await?;
    println!("  $ patchbay wire {HELP_CHAT} wren");
    match client.execute(ApplyChanges { changes: vec![build_wiring("wren", None, None)] }).await {
        Err(error) if error.code() == Some("POLICY_VIOLATION") => println!("    Refused: {error}."),
        result => anyhow::bail!("the policy did not refuse the wiring: {result:?}"),
    }
    Ok(())
}

async fn show_revert(client: &Client) -> anyhow::Result<()> {
    println!("\n  $ patchbay wiring delete {HELP_CHAT} support");
    let filter = WiringFilter { chat: Some(HELP_CHAT.to_owned()), ..Default::default() };
    let wiring = client.execute(FindWirings::new(filter, 1, None)).await?.nodes.pop();
    client.execute(DeleteWiring { id: wiring.context("the demo's wiring is missing")?.id }).await?;
    let newest =
        client.execute(ListChangeSets::new(Default::default(), 1, None)).await?.nodes.pop();
    let from_revision = newest.context("the history is empty")?.from_revision;
    println!("  $ patchbay revert {from_revision}");
    let mutation = RevertChanges {
        from_revision,
        to_revision: None,
        dry_run: false,
        cascade: false,
        expected_digest: None,
        creations: None,
        is_import: false,
        has_replay: true,
    };
    let plan = client.execute(mutation).await?;
    for change in &plan.changes {
        println!("    Reverted: the {} {} is back.", change.kind, change.name);
    }
    println!("    {}\n", plan.effects.replay.as_ref().map_or_default(summarize_replay));
    Ok(())
}
