//! Imports files from a temporary directory, and routes messages through the result.

use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::System;
use patchbay_core::document::{self, Document, Imported, Options};
use patchbay_core::draft::Draft;
use patchbay_core::routing::evaluator::{Action, Evaluation, evaluate_first_message};
use patchbay_core::routing::message::MessageInput;
use patchbay_core::routing::topology::{Chat, Topology, defaults};

pub fn create_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    directory
}

pub struct ImportFixture {
    draft: Draft,
    record: Imported,
    pub document: Document,
    pub notes: String,
}

impl ImportFixture {
    /// Also asserts that repeating the import changes nothing.
    pub async fn load(system: System, path: &Path) -> Self {
        Self::import_into(Topology::default(), &Imported::default(), system, path).await
    }

    /// Imports again, after an operator has applied `edits`.
    pub async fn import_again(mut self, edits: &str, system: System, path: &Path) -> Self {
        let edits = Document::parse(edits).unwrap();
        document::apply(&mut self.draft, &edits, Options::default()).unwrap();
        Self::import_into((*self.draft).clone(), &self.record, system, path).await
    }

    async fn import_into(base: Topology, previous: &Imported, system: System, path: &Path) -> Self {
        let import = super::load(system, path).await.unwrap();
        let document = Document::parse(&import.document.to_yaml()).unwrap();
        let mut draft = Draft::new(Arc::new(base), Default::default());
        let outcome = document::import(&mut draft, &document, false, previous, &[]).unwrap();
        let record = outcome.record.unwrap();
        let mut second_draft = Draft::new(Arc::new((*draft).clone()), Default::default());
        document::import(&mut second_draft, &document, false, &record, &[]).unwrap();
        assert!(second_draft.changes().is_empty(), "{:?}", document::plan(&second_draft));
        Self { document: document::export(&draft), draft, record, notes: import.notes.join("\n") }
    }

    /// `message` is a chat, a sender, and any of `dm`, `quiet` (no mention) and `key=value`.
    pub fn route_message(&self, message: &str) -> Evaluation {
        let mut words = message.split(' ').map(str::to_owned);
        let (chat, sender) = (words.next().unwrap(), words.next());
        let mut input = MessageInput { chat, sender, is_mention: true, ..Default::default() };
        for word in words {
            match word.split_once('=').unwrap_or((&word, "")) {
                ("dm", _) => input.is_group = Some(false),
                ("quiet", _) => input.is_mention = false,
                ("account", name) => input.account = Some(name.into()),
                ("space", id) => input.space = Some(id.into()),
                ("role", id) => input.sender_roles.push(id.into()),
                ("text", text) => input.text = text.into(),
                other => panic!("{other:?}"),
            }
        }
        let message = input.validate().unwrap();
        let unknown =
            Arc::new(Chat { id: message.chat.to_string().into(), ..defaults::chat(&message.chat) });
        let chat = self.draft.chat_at(&message.chat).unwrap_or(&unknown);
        evaluate_first_message(&self.draft, chat, &message)
    }

    /// Each message's verdicts, as `wren Woke, moss NotTriggered`; or `held`.
    #[track_caller]
    pub fn assert_verdicts(&self, cases: &[(&str, &str)]) {
        for (message, expected) in cases {
            let ruling = self.route_message(message);
            let decisions = ruling.results.iter().map(|judgement| &judgement.decision);
            let verdicts: Vec<_> =
                decisions.map(|d| format!("{} {:?}", d.agent, d.verdict)).collect();
            let actual =
                if ruling.action == Action::Hold { "held".into() } else { verdicts.join(", ") };
            assert_eq!(actual, *expected, "{message}\n{}", self.document.to_yaml());
        }
    }

    #[track_caller]
    pub fn assert_notes(&self, parts: &[&str]) {
        parts.iter().for_each(|part| assert!(self.notes.contains(part), "{part}\n{}", self.notes));
    }
}
