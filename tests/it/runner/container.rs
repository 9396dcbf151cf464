//! The isolation tests again, in Podman.

use std::cell::Cell;

use super::*;

const IMAGE: &str = "localhost/patchbay-test";
/// The image has only symbolic links into the host's `/usr`, so that no registry is needed.
const IMPORT_IMAGE: &str = r#"podman image exists "$0" && exit
    mkdir usr etc tmp && for name in bin lib lib64 sbin; do ln -s usr/$name $name; done
    tar c . | podman import --quiet - "$0""#;
const OPTIONS: &[&str] = &[
    "--sandbox=container",
    "--engine=podman",
    "--image=localhost/patchbay-test",
    "--container-arg=--volume=/usr:/usr:ro",
    // Podman's defaults fail where it runs inside a restricted machine.
    "--container-arg=--runtime=runc",
    "--container-arg=--ulimit=nofile=1024:1024",
    "--container-arg=--ulimit=nproc=4096:4096",
];

thread_local! {
    /// Every runner that this test's thread starts gets these.
    pub static SANDBOX_OPTIONS: Cell<&'static [&'static str]> = const { Cell::new(&[]) };
}

fn run_in_podman(test: fn()) {
    let dir = tempfile::tempdir().unwrap();
    let mut import = std::process::Command::new("sh");
    assert!(import.args(["-c", IMPORT_IMAGE, IMAGE]).current_dir(&dir).status().unwrap().success());
    SANDBOX_OPTIONS.set(OPTIONS);
    test();
    SANDBOX_OPTIONS.set(&[]);
}

macro_rules! repeat_in_podman {
    ($($module:ident::$test:ident,)+) => {$(
        #[test]
        #[ignore = "needs Podman"]
        fn $test() {
            run_in_podman($module::$test);
        }
    )+};
}

repeat_in_podman! {
    isolation::each_isolation_level_shares_only_its_documented_data,
    isolation::memory_is_written_at_the_taint_and_read_downwards,
    isolation::untrusted_session_gets_only_its_own_memory_unless_the_operator_opts_in,
    isolation::writable_mount_is_written_at_its_level_read_above_and_hidden_from_other_sessions,
    isolation::session_that_loses_trust_keeps_no_copy_of_shared_memory_within_reach,
    sandbox::command_reaches_only_allowed_hosts_and_only_through_the_proxy,
    secrets::key_reaches_only_its_url_and_never_the_command,
    work_directory::repository_is_shared_at_its_level_read_above_and_hidden_from_other_sessions,
    acp::idle_process_is_stopped_and_continues_in_the_next_turn,
}

#[test]
#[ignore = "needs Podman"]
fn container_has_no_capabilities_and_a_read_only_root_and_ends_at_a_limit() {
    #[tokio::main(flavor = "current_thread")]
    async fn check_container() {
        let app = start_wired_app().await;
        let _runner =
            spawn_shell_runner(&app, "wren", &["--max-memory=100", "--max-file-size=1"]).await;
        let script = "grep CapEff /proc/self/status; for path in / /etc /run /tmp ~ . /session; do test -w $path && echo $path; done
            { head -c 3000000 /dev/zero > ~/big; } 2>/dev/null; wc -c < ~/big";
        let output = run_shell(&app, "tg:1", script).await;
        assert!(
            output.starts_with("CapEff:\t0000000000000000\n/tmp\n/session/home\n")
                && output.ends_with("1048576"),
            "{output}"
        );
        let turn = run_turn(
            &app,
            "tg:1",
            r#"exec python3 -c 'print(len(b"x" * 400_000_000))'"#,
            json!({}),
        )
        .await;
        assert_eq!(turn["status"], "FAILED", "{turn}");
    }
    run_in_podman(check_container);
}
