//! What a command can see and reach, with files and listeners that each test makes.

use std::fs;

use axum::Router;
use axum::http::Uri;

use super::*;

pub async fn start_mock_server(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, router).into_future());
    address
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn command_sees_only_named_mounts_and_variables() {
    let (app, outside) = (start_wired_app().await, tempfile::tempdir().unwrap());
    for name in ["home", "shown", "writable_dir"] {
        fs::create_dir(outside.path().join(name)).unwrap();
        fs::write(outside.path().join(name).join("file"), name).unwrap();
    }
    let (outside, data) = (outside.path().display(), app.data_dir.path());
    let (shown, writable_dir) =
        (format!("{outside}/shown"), format!("{outside}/writable_dir:/writable_dir:rw"));
    let around_data = format!("{}:/around", data.parent().unwrap().display());
    let options = [
        "--mount",
        &shown,
        "--mount",
        &writable_dir,
        "--mount",
        &around_data,
        "--env",
        "PASSED",
        "--env",
        "SET=b c",
    ];
    let mut command = build_shell_runner_command(&app, "wren", &options).await;
    command.env("HOME", format!("{outside}/home")).env("PASSED", "a").env("NOT_PASSED", "x");
    let _runner = command.spawn().unwrap();

    assert_eq!(
        run_shell(&app, "tg:1", &format!("ls {outside}; cat {shown}/file")).await,
        "shown\nshown"
    );
    assert_eq!(
        run_shell(&app, "tg:1", &format!("test -e {} || find /around", data.display())).await,
        "/around\n/around/data"
    );
    let environments = run_shell(&app, "tg:1", "cat /proc/[0-9]*/environ | tr '\\0' '\\n'").await;
    assert!(
        environments.contains("PASSED=a\n") && environments.contains("SET=b c\n"),
        "{environments}"
    );
    assert!(
        !environments.contains("NOT_PASSED") && !environments.contains("PATCHBAY_TOKEN"),
        "{environments}"
    );

    let writable = format!(
        "for path in / /usr /etc /etc/passwd /proc/sys/kernel/hostname {shown} /writable_dir /tmp ~ . skills CLAUDE.md /session /session/ipc; \
         do test -w $path && echo $path; done"
    );
    assert_eq!(run_shell(&app, "tg:1", &writable).await, "/writable_dir\n/tmp\n/session/home");
    assert_eq!(
        run_shell(&app, "tg:1", "test -e /etc/shadow; echo $?; grep CapEff /proc/self/status")
            .await,
        "1\nCapEff:\t0000000000000000"
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_workspace_has_the_current_instructions_and_the_skills() {
    let app = start_wired_app().await;
    let skills = app.data_dir.path().join("workspaces/wren/skills");
    fs::create_dir_all(&skills).unwrap();
    fs::write(skills.join("tides.md"), "a skill").unwrap();
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    assert_eq!(run_shell(&app, "tg:1", "cat CLAUDE.md .claude/skills/tides.md").await, "a skill");
    app.gql(r#"mutation { setGlobalInstructions(instructions: "Be kind.") }"#, json!({})).await;
    assert_eq!(run_shell(&app, "tg:1", "cat CLAUDE.md AGENTS.md").await, "Be kind.Be kind.");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
pub async fn command_reaches_only_allowed_hosts_and_only_through_the_proxy() {
    let echo = || Router::new().fallback(async |uri: Uri| format!("reached {uri}"));
    let (allowed, other) = (start_mock_server(echo()).await, start_mock_server(echo()).await);
    let app = start_wired_app().await;
    wire_chat(&app, "moss", "tg:2", json!({})).await;
    let _runners = (
        spawn_shell_runner(&app, "wren", &["--allow-host", &allowed]).await,
        spawn_shell_runner(&app, "moss", &[]).await,
    );

    for (chat, curl, expected) in [
        ("tg:1", format!("http://{allowed}/a?b=c"), "reached /a?b=c"),
        (
            "tg:1",
            format!("-d a=1 http://{allowed}/post http://{allowed}/again"),
            "reached /postreached /again",
        ),
        (
            "tg:1",
            format!("--data-binary @/bin/bash -H Expect: http://{other}"),
            "is not named by --allow-host",
        ),
        ("tg:1", format!("--proxytunnel http://{allowed}/tunnel"), "reached /tunnel"),
        ("tg:1", format!("http://{other}"), "is not named by --allow-host"),
        ("tg:1", format!("-H 'Host: {allowed}' http://{other}"), "is not named by --allow-host"),
        ("tg:1", format!("http://{allowed} http://{other}"), "is not named by --allow-host"),
        ("tg:1", format!("--proxytunnel http://{other}"), "403"),
        ("tg:1", format!("--noproxy '*' http://{allowed}"), "curl: (7)"),
        ("tg:2", format!("http://{allowed}"), "curl: (7)"),
    ] {
        let output = run_shell(&app, chat, &format!("curl -sS {curl}")).await;
        assert!(output.contains(expected), "{curl}: {output}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn mount_that_cannot_be_made_is_named_in_the_error() {
    let (app, dir) = (start_wired_app().await, tempfile::tempdir().unwrap());
    let source = dir.path().to_str().unwrap();
    let mount = format!("--mount={source}:/usr/patchbay-missing/target");
    let output =
        build_runner_command(&app, "wren", &[&mount, "true"]).await.output().await.unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(
        error.contains(&format!("cannot mount {source}")) && !error.contains("no sandbox"),
        "{error}"
    );
}
