//! Property tests of the project's own parsers. `PROPTEST_CASES` sets the number of inputs.

use std::cell::Cell;
use std::fs;

use patchbay_core::routing::address::Address;
use patchbay_core::routing::hidden_spans::strip_hidden_spans;
use patchbay_graphql::Api;
use patchbay_runner::ipc::{IpcDirectory, Request};
use proptest::collection::vec;
use proptest::sample::select;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, TestRunner, contextualize_config};
use serde_json::{Value, json};

/// Calls `check` with concatenations of `fragments`, and shrinks the first one for which it panics.
fn fuzz(fragments: &[&str], check: impl Fn(&str)) {
    let fragments: Vec<_> = fragments.iter().map(ToString::to_string).collect();
    let texts = vec(select(fragments), 0..12).prop_map(|fragments| fragments.concat());
    let config = Config { cases: 2000, failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(contextualize_config(config)).run(&texts, |text| {
        check(&text);
        Ok(())
    });
    result.unwrap();
}

#[test]
fn an_address_prints_as_one_that_parses_to_itself() {
    fuzz(
        &[
            "tg",
            "TG:",
            "telegram:",
            "wa:",
            "slack:",
            ":",
            " ",
            "\u{a0}",
            "\t",
            "\0",
            "İ",
            "1",
            "-",
            "C01",
            "é",
        ],
        |input| {
            if let Ok(address) = Address::parse("chat", input) {
                assert!(!address.id.is_empty() && address.id.trim() == address.id, "{input:?}");
                assert_eq!(Address::parse("chat", &address.to_string()), Ok(address), "{input:?}");
            }
        },
    );
}

#[test]
fn nothing_between_internal_tags_survives() {
    let fragments = [
        "<internal>",
        "</internal>",
        "<INTERNAL a=1>",
        "<inter",
        "nal>",
        "<",
        ">",
        "/",
        " ",
        "\n",
        "é",
        "x",
    ];
    fuzz(&fragments, |around| {
        let kept = strip_hidden_spans(&format!("{around}<internal>secret</internal>{around}"));
        assert!(
            !kept.contains("secret") && !kept.to_lowercase().contains("<internal>"),
            "{around:?}"
        );
    });
}

/// Were the guard and the parser to disagree on where a string ends, the brackets would overflow the stack.
#[test]
fn brackets_cannot_hide_from_the_query_guard() {
    let (api, brackets) = (Api::default(), "[".repeat(4000));
    let fragments = [
        "\"", "\"\"\"", "\\", "\\\"", "\\\"\"\"", "\\u0022", "#", "\n", "\r", " b: ", "]", "é",
        "DEEP",
    ];
    fuzz(&fragments, |argument| {
        let query = format!("{{ f(a: {}) }}", argument.replace("DEEP", &brackets));
        if let Err(error) = api.prepare(query.into()) {
            assert!(["BAD_INPUT", "LIMIT_EXCEEDED"].contains(&error.code()), "{argument:?}");
        }
    });
}

const IPC_TEXTS: [&str; 12] =
    ["\"", "\\", "\\u", "\n", "\0", "\u{feff}", "é", "😀", "}", ",\"type\":", " ", "x"];

/// A command that does not rename its file into place can be caught in mid-write.
#[test]
fn an_ipc_file_keeps_its_text_and_is_awaited_while_it_is_cut_short() {
    fuzz(&IPC_TEXTS, |text| {
        let file =
            json!({ "type": "message", "text": text, "timestamp": [-1.5e30, true, null, {}] });
        for file in [format!("{file}"), format!("\u{feff}{file:#}")] {
            let (chat_jid, account, thread_id) = (None, None, None);
            let sent = Request::Message {
                text: Some(text.to_owned()),
                files: Vec::new(),
                chat_jid,
                account,
                thread_id,
            };
            assert_eq!(Request::parse(file.as_bytes()).unwrap(), sent);
            for cut in 0..file.len() {
                let error = Request::parse(&file.as_bytes()[..cut]).unwrap_err();
                assert!(error.is_eof(), "{file:?} cut at {cut}: {error}");
            }
        }
    });
}

const IPC_PARTS: [&str; 14] = [
    r#""type":"message","text":"a","#,
    r#""type":"cancel_task","taskId":7,"#,
    r#""type":"list_chats","#,
    r#""text":"b","#,
    r#""text":"\ud800","#,
    r#""chatJid":"tg:1","#,
    r#""chat\u004aid":null,"#,
    r#""taskId":"8","#,
    r#""taskId":1e999,"#,
    r#""createdBy":{"type":"list_tasks","chatJid":"tg:2"},"#,
    r#"["list_chats",null]"#,
    "}",
    " ",
    "\u{feff}",
];

/// The parts as they are, and as the members of an object.
fn ipc_files(parts: &str) -> [String; 2] {
    [parts.to_owned(), format!("{{{parts}\"timestamp\":0}}")]
}

/// The oracle is the file read as plain JSON.
#[test]
fn an_ipc_file_asks_for_nothing_but_what_it_says() {
    let accepted = Cell::new(0);
    fuzz(&IPC_PARTS, |parts| {
        for file in ipc_files(parts) {
            let Ok(request) = Request::parse(file.as_bytes()) else { continue };
            accepted.set(accepted.get() + 1);
            let expected: Value =
                serde_json::from_str(file.trim_start_matches('\u{feff}')).unwrap();
            match (expected["type"].as_str(), request) {
                (Some("message"), Request::Message { text, chat_jid, .. }) => {
                    let plain = (expected["text"].as_str(), expected["chatJid"].as_str());
                    assert_eq!((text.as_deref(), chat_jid.as_deref()), plain, "{file:?}");
                }
                (Some("cancel_task"), Request::CancelTask { task_id }) => {
                    assert_eq!(
                        task_id,
                        expected["taskId"].to_string().trim_matches('"'),
                        "{file:?}"
                    );
                }
                (Some("list_chats"), Request::ListChats { after: None }) => {}
                (_, other) => panic!("{file:?} became {other:?}"),
            }
        }
    });
    assert!(accepted.get() > 20, "too few files get past the parser to tell anything");
}

#[test]
fn every_ipc_file_is_taken_once_and_answered_under_its_name() {
    let long = "n".repeat(120);
    let fragments = [&IPC_PARTS[..], &[".", "..", "\n", "é", "reason.txt", &long]].concat();
    let directory = tempfile::tempdir().unwrap();
    let at = |path: &str| directory.path().join(path);
    ["messages", "tasks"].into_iter().for_each(|name| fs::create_dir(at(name)).unwrap());
    fuzz(&fragments, |parts| {
        let name = format!("_{}.json", &parts[..parts.floor_char_boundary(249)]);
        let [_, content] = &ipc_files(parts);
        let mut ipc = IpcDirectory::open(directory.path().to_owned()).unwrap();
        fs::write(at("tasks").join(&name), content).unwrap();

        let [path] = ipc.list_pending().unwrap().try_into().unwrap();
        let Some(file) = ipc.read_request(path).unwrap() else {
            assert!(Request::parse(content.as_bytes()).unwrap_err().is_eof(), "{content:?}");
            assert_eq!(
                ipc.reject_remaining().unwrap(),
                [std::path::Path::new("tasks").join(&name)]
            );
            return;
        };
        let result = file.request.as_ref().map(|_| json!({})).map_err(String::clone);
        ipc.write_response(&file, result).unwrap();

        let answer: Value =
            serde_json::from_slice(&fs::read(at("answers").join(&name)).unwrap()).unwrap();
        let is_refused = Request::parse(content.as_bytes()).is_err();
        assert_eq!(answer["error"].is_string(), is_refused, "{content:?}");
        assert!(ipc.list_pending().unwrap().is_empty(), "{content:?}");
        assert!(fs::read_dir(at("rejected")).map_or(0, Iterator::count) <= 100);
    });
}
