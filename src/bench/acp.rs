//! The time that the server and the runner add to the turn of an ACP agent that answers at once.

use anyhow::{Result, ensure};
use clap::Parser;
use patchbay_client::Client;
use patchbay_runner::{Options, Runner};
use patchbay_workspace::data_dir::DataDir;

use super::connection::Connection;
use super::server::BenchServer;

/// Its one result is valid for every method.
const AGENT: &str = r#"while read -r line; do
  id=${line#*'"id":'}; id=${id%%,*}
  echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Done."}}}}'
  echo '{"jsonrpc":"2.0","id":'"${id%\}}"',"result":{"protocolVersion":1,"sessionId":"s","stopReason":"end_turn"}}'
done"#;

pub async fn run(bench: &mut BenchServer) -> Result<()> {
    let (admin, slug) = (bench.admin.clone(), uuid::Uuid::new_v4().to_string());
    let create = format!(
        r#"mutation {{ createAgentGroup(input: {{slug: "{slug}"}}) {{ id }}
          createMessagingGroup(input: {{chat: "acp:{slug}", senderPolicy: PUBLIC}}) {{ id }}
          createWiring(input: {{agent: "{slug}", chat: "acp:{slug}", triggerRules: {{engage: ALWAYS}}}}) {{ id }} }}"#
    );
    admin.connect().await?.send(&create, "").await?;

    let directory = tempfile::tempdir()?;
    let options =
        ["run", "--agent", &slug, "--protocol=acp", "--sandbox=none", "--", "sh", "-c", AGENT];
    let client = Client::new(&format!("http://{}", admin.address), &admin.token)?;
    let data_dir = DataDir::locate(Some(directory.path().to_owned()))?;
    let runner = Runner::new(client, &data_dir, Options::parse_from(options)).await?;

    let route = format!(
        r#"mutation {{ routeMessage(input: {{chat: "acp:{slug}", sender: "1", text: "Hello"}}) {{ outcome }} }}"#
    );
    let claim = r#"mutation { claimOutbound(channelType: "acp", waitSeconds: 30) { id } }"#;
    let step = async |to: &mut Connection| {
        to.send(&route, "").await?;
        let ids = to.ids(claim, "").await?;
        ensure!(ids.len() == 1, "the agent did not reply");
        to.send(&format!(r#"mutation {{ ackOutbound(id: "{}") {{ id }} }}"#, ids[0]), "")
            .await
            .map(|_| 1)
    };
    let stop = tokio_util::sync::CancellationToken::new();
    let measure = async {
        let _stop = stop.drop_guard_ref();
        bench.measure("From a message to its reply, by a warm ACP session", &admin, 1, step).await
    };
    let (run_result, measure_result) = tokio::join!(runner.run(stop.cancelled()), measure);
    run_result?;
    measure_result
}
