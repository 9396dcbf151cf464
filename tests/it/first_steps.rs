//! What a newcomer runs first: the demo and the examples.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::*;

/// What the child prints, up to the line that holds `last`.
async fn read_until(child: &mut Child, last: &str) -> String {
    let (mut output, mut printed) = (BufReader::new(child.stdout.as_mut().unwrap()), String::new());
    while !printed.contains(last) {
        let line =
            tokio::time::timeout(Duration::from_mins(1), output.read_line(&mut printed)).await;
        assert!(matches!(line, Ok(Ok(1..))), "no {last:?} in:\n{printed}");
    }
    printed
}

#[tokio::test]
async fn the_demo_shows_the_three_levels_keeps_serving_and_leaves_nothing() {
    let home = tempfile::tempdir().unwrap();
    let start = || {
        let mut demo = patchbay_command(&["demo", "--listen", "127.0.0.1:0"]);
        let database = format!("sqlite://{}/real.db", home.path().display());
        demo.env("PATCHBAY_DATA_DIR", home.path().join("real"))
            .env("PATCHBAY_DATABASE_URL", database);
        demo.env("TMPDIR", home.path()).stdout(Stdio::piped()).spawn().unwrap()
    };
    for mut demo in [start(), start()] {
        let printed = read_until(&mut demo, "Ctrl-C").await;
        for expected in [
            "reply to github:acme/shop, thread 42: I have 2 messages in mind, from github:acme/shop and slack:C-SHOP.",
            "reply to tg:-2001: This is the first that I hear in this conversation. My memory has notes from tg:1001.",
            if cfg!(target_os = "linux") { "in a bubblewrap sandbox" } else { "patchbay run" },
            "does not reach wren. The agent was not mentioned.",
            "held back from wren. The sender is not known",
            "reply to discord:help, thread order-1187: I have 2 messages in mind, from discord:help.",
            "at level 1",
            "at level 2",
            "at level 3",
            "1 goes to another agent",
            "Refused: this would violate the isolation policy `public`",
            "Reverted: the wiring discord:help -> support is back.",
        ] {
            assert!(printed.contains(expected), "no {expected:?} in:\n{printed}");
        }
        let setting = |name| printed.split(name).nth(1).unwrap().lines().next().unwrap();
        let api = Api::new(setting("PATCHBAY_URL="), setting("PATCHBAY_TOKEN="));
        assert_eq!(
            (api.get_total_count("sessions").await, api.get_total_count("findings").await),
            (6, 0)
        );

        kill_process(Pid::from_raw(demo.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
        assert!(demo.wait().await.unwrap().success());
    }
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

fn example(name: &str, url: &str, token: &str) -> Child {
    let path = format!("{}/examples/{name}.py", env!("CARGO_MANIFEST_DIR"));
    assert!(std::fs::read_to_string(&path).unwrap().lines().count() < 50);
    let mut python = Command::new("python3");
    python.env("PATCHBAY_URL", url).env("PATCHBAY_TOKEN", token);
    python.arg(path).env("no_proxy", "*").env("PYTHONUTF8", "1");
    python.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    python.spawn().expect("the examples need python3")
}

#[tokio::test]
async fn the_example_bridge_and_agent_hold_a_conversation() {
    let app = TestApp::empty().await;
    let setup = include_str!("../../examples/README.md").split("```").nth(1).unwrap();
    let created = app.client.data(setup.trim_start_matches("graphql"), json!({})).await.unwrap();
    let [_agent, mut bridge] = ["agent", "bridge"]
        .map(|name| example(name, &app.server.url, &as_string(&created[name]["secret"])));
    // The second reply is leased only once the first has been acknowledged.
    for line in ["Is the build green?\n", "\"Grüße\" <&> 你好\n"] {
        bridge.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
        assert_eq!(read_until(&mut bridge, "\n").await, format!("You said: {line}"));
    }
}
