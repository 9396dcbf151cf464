use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use super::*;

const MESSAGE: &str = r#"{"type":"message","text":"hello"}"#;

fn open_ipc(dir: &Path) -> IpcDirectory {
    for name in ["input", "messages", "tasks"] {
        fs::create_dir_all(dir.join(name)).unwrap();
    }
    let ipc = IpcDirectory::open(dir.to_owned()).unwrap();
    ipc.write_input("the prompt").unwrap();
    ipc
}

/// Responds to every pending file, and returns its name and its error, if any.
fn respond_to_pending(ipc: &mut IpcDirectory) -> Vec<(String, Option<String>)> {
    let pending = ipc.list_pending().unwrap();
    let respond = |path| {
        let file = ipc.read_request(path).unwrap().unwrap();
        let error = file.request.as_ref().err().cloned();
        ipc.write_response(&file, error.clone().map_or(Ok(json!({})), Err)).unwrap();
        (file.name().display().to_string(), error)
    };
    pending.into_iter().map(respond).collect()
}

fn count_rejected(dir: &Path) -> usize {
    fs::read_dir(dir.join("rejected")).unwrap().count()
}

#[test]
fn anything_but_a_small_regular_request_file_is_rejected() {
    let (dir, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut ipc = open_ipc(dir.path());
    let path = |name: &str| dir.path().join("messages").join(name);
    let secret = outside.path().join("secret.json");
    fs::write(&secret, MESSAGE).unwrap();
    symlink(&secret, path("1.json")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(path("2.json")).status().unwrap().success());
    fs::create_dir(path("3.json")).unwrap();
    fs::File::create(path("4.json")).unwrap().set_len(1 << 32).unwrap();
    fs::write(path("5.json"), r#"{"type":"reboot"}"#).unwrap();
    fs::write(path("6.json"), format!(r#"{{"type":"message","x":{}"#, "[".repeat(100_000)))
        .unwrap();
    fs::write(path("7.json"), format!("\u{feff}{MESSAGE}\r\n")).unwrap();
    fs::write(path("8.tmp"), MESSAGE).unwrap();

    let responses = respond_to_pending(&mut ipc);
    let expected_errors = [
        "not a regular",
        "not a regular",
        "not a regular",
        "larger than",
        "unknown variant",
        "recursion",
    ];
    for ((name, error), expected) in responses.iter().zip(expected_errors) {
        assert!(error.as_ref().unwrap().contains(expected), "{name}: {error:?}");
    }
    assert_eq!(responses[6..], [("7.json".to_owned(), None)]);
    assert_eq!(count_rejected(dir.path()), 6);
    assert_eq!(fs::read_to_string(secret).unwrap(), MESSAGE);
    assert!(ipc.list_pending().unwrap().is_empty());
}

#[test]
fn unknown_or_duplicate_key_is_rejected_by_name() {
    let task =
        r#""type":"schedule_task","prompt":"a","schedule_type":"cron","schedule_value":"@daily""#;
    for (members, expected) in [
        (r#""type":"message","text":"a","chat":"tg:2""#, "unknown field `chat`"),
        (r#""type":"list_tasks","limit":5"#, "unknown field `limit`"),
        (&format!(r#"{task},"time_zone":"Europe/Oslo""#), "unknown field `time_zone`"),
        (&format!(r#"{task},"context_mode":"isolated""#), "unknown field `context_mode`"),
        (r#""type":"message","text":"a","text":"b""#, "duplicate key"),
    ] {
        let error = Request::parse(format!("{{{members}}}").as_bytes()).unwrap_err();
        assert!(error.to_string().contains(expected), "{members}: {error}");
    }
    let metadata =
        r#""context_mode":"group","createdBy":"a","groupFolder":"a","isMain":true,"timestamp":"b""#;
    assert_eq!(
        Request::parse(format!("{{{task},{metadata}}}").as_bytes()).unwrap(),
        Request::parse(format!("{{{task}}}").as_bytes()).unwrap()
    );
}

#[test]
fn incomplete_and_misnamed_files_are_rejected_only_after_exit() {
    let dir = tempfile::tempdir().unwrap();
    let mut ipc = open_ipc(dir.path());
    let path = dir.path().join("messages/1.json");
    fs::write(&path, &MESSAGE[..20]).unwrap();
    fs::write(dir.path().join("tasks/2.tmp"), MESSAGE).unwrap();
    assert!(ipc.read_request(path).unwrap().is_none());
    assert_eq!(ipc.reject_remaining().unwrap(), ["messages/1.json", "tasks/2.tmp"].map(Path::new));
    assert_eq!(count_rejected(dir.path()), 2);
}

#[test]
fn new_turn_sends_no_earlier_request_and_follows_no_symlink() {
    let (dir, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    open_ipc(dir.path());
    fs::write(outside.path().join("kept"), "kept").unwrap();
    fs::write(dir.path().join("messages/1.json"), MESSAGE).unwrap();
    fs::remove_file(dir.path().join("input/_close")).unwrap();
    symlink(outside.path().join("kept"), dir.path().join("input/_close")).unwrap();
    symlink(outside.path(), dir.path().join("input/directory")).unwrap();

    assert_eq!(respond_to_pending(&mut open_ipc(dir.path())), []);
    assert_eq!(count_rejected(dir.path()), 1);
    assert_eq!(fs::read_to_string(outside.path().join("kept")).unwrap(), "kept");
    assert_eq!(fs::read_dir(dir.path().join("input")).unwrap().count(), 2);
}

#[test]
fn more_files_than_the_limit_are_an_error() {
    let dir = tempfile::tempdir().unwrap();
    let ipc = open_ipc(dir.path());
    for index in 0..=1000 {
        fs::write(dir.path().join(format!("tasks/{index}.tmp")), "").unwrap();
    }
    assert!(ipc.list_pending().unwrap_err().to_string().contains("more than 1000"));
    assert!(open_ipc(dir.path()).list_pending().unwrap().is_empty());
}
