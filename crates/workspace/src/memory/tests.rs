use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use entity::Classification;
use patchbay_core::routing::digest;
use serde_json::json;
use tempfile::TempDir;

use crate::walk::walk_files;
use crate::*;

const ERASED_SESSION: &str = "1";
const OTHER_SESSION: &str = "2";

struct Fixture {
    data_dir: TempDir,
    agent: AgentDirectories,
    index: MemoryIndex,
}

impl Fixture {
    fn new() -> Self {
        let data_dir = TempDir::new().unwrap();
        let agent = AgentDirectories::open(data_dir.path(), "wren", "id").unwrap();
        agent.prepare_workspace("").unwrap();
        Self { data_dir, agent, index: MemoryIndex::default() }
    }

    fn run_script(&self, script: &str) {
        let dir = self.agent.memory_dir().join("public");
        let output = Command::new("sh").args(["-ec", script]).current_dir(dir).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn begin_turn(&self, session_id: &str, message_ids: &[i64]) -> ActiveRun {
        let session =
            self.agent.open_session(session_id, "monday", None, SessionAccess::Shared).unwrap();
        let message_ids = message_ids.iter().map(i64::to_string).collect();
        self.agent.begin_run(&self.index, &session, message_ids, Classification::Public).unwrap()
    }

    fn run_turn(&self, session_id: &str, message_ids: &[i64], script: &str) {
        let run = self.begin_turn(session_id, message_ids);
        self.run_script(script);
        self.agent.end_run(&self.index, run).unwrap();
    }

    fn erase(&self, session_id: &str, message_ids: &[i64]) {
        let erasure = Erasure {
            session_id: session_id.to_owned(),
            erased_at: *message_ids.iter().max().unwrap(),
            message_ids: message_ids.iter().map(i64::to_string).collect(),
        };
        self.agent.apply_erasures(&[erasure]).unwrap();
    }

    fn journal_path(&self, name: &str) -> PathBuf {
        self.agent.sessions_dir().join(".journal").join(name)
    }

    /// Compares the sorted file names, separated by spaces.
    #[track_caller]
    fn assert_files(&self, expected_in_memory: &str, expected_in_quarantine: &str) {
        let list_names = |dir: &Path| read_files(dir).into_keys().collect::<Vec<_>>().join(" ");
        assert_eq!(
            [self.agent.memory_dir(), self.data_dir.path().join("quarantine")]
                .map(|dir| list_names(&dir)),
            [expected_in_memory, expected_in_quarantine]
        );
    }
}

fn read_files(dir: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    walk_files(dir, |file| {
        files.insert(file.name.display().to_string(), fs::read_to_string(dir.join(file.path))?);
        Ok(())
    })
    .unwrap();
    files
}

#[test]
fn exclusive_files_are_deleted_and_mixed_files_are_quarantined_whole() {
    let fixture = Fixture::new();
    fixture.run_script("echo operator > preset");
    fixture.run_turn(OTHER_SESSION, &[10], "echo before | tee notes all.json other");
    fixture.run_turn(
        ERASED_SESSION,
        &[11],
        "mkdir -p a/b; echo pelican | tee -a notes preset a/b/own own.json",
    );
    fixture.run_turn(ERASED_SESSION, &[12], "echo heron > own.json");
    fixture.run_turn(OTHER_SESSION, &[13], "echo after | tee -a notes other");
    fixture.run_turn(ERASED_SESSION, &[14], "echo egret >> all.json");
    fixture.erase(ERASED_SESSION, &[11, 12, 14]);

    fixture.assert_files("other", "all.json notes preset");
    let quarantined = read_files(&fixture.data_dir.path().join("quarantine"));
    assert_eq!(quarantined["notes"], "before\npelican\nafter\n");
    assert!(!fixture.agent.memory_dir().join("public/a").exists());
    let log = fs::read_to_string(fixture.journal_path("log")).unwrap();
    assert!(
        !log.contains(&digest::number(&["pelican"]).to_string()) && !log.contains("own"),
        "{log}"
    );
}

#[test]
fn files_written_during_parallel_turns_are_quarantined_and_never_deleted() {
    let fixture = Fixture::new();
    let other_run = fixture.begin_turn(OTHER_SESSION, &[10]);
    fixture.run_script("echo a > earlier");
    fixture.run_turn(ERASED_SESSION, &[11], "echo pelican > own; echo b > parallel");
    fixture.run_script("echo c > later");
    fixture.erase(ERASED_SESSION, &[11]);
    fixture.agent.end_run(&fixture.index, other_run).unwrap();
    fixture.assert_files("earlier later", "own parallel");
}

#[test]
fn turn_with_other_messages_or_erased_history_has_its_files_quarantined() {
    let fixture = Fixture::new();
    fixture.run_turn(ERASED_SESSION, &[9], "echo a > earlier");
    fixture.run_turn(ERASED_SESSION, &[10, 11], "echo b > group");
    fixture.run_turn(ERASED_SESSION, &[12], "echo c > history");
    fixture.erase(ERASED_SESSION, &[11]);
    fixture.assert_files("earlier", "group history");

    // The first erasure had removed message 11 from the history of this turn.
    fixture.run_turn(ERASED_SESSION, &[13], "echo d > between");
    fixture.run_turn(ERASED_SESSION, &[14], "echo e > own");
    fixture.erase(ERASED_SESSION, &[11, 14]);
    fixture.assert_files("between earlier", "group history");
}

#[test]
fn content_that_an_erased_turn_renamed_or_shares_with_another_turn_is_not_deleted() {
    let fixture = Fixture::new();
    fixture.run_turn(OTHER_SESSION, &[10], "echo other > original");
    fixture.run_turn(ERASED_SESSION, &[11], "mv original renamed");
    fixture.run_turn(ERASED_SESSION, &[12], "echo yes > votes");
    fixture.run_turn(OTHER_SESSION, &[13], "echo yes >> votes");
    fixture.erase(ERASED_SESSION, &[11, 12]);
    fixture.assert_files("", "renamed votes");
}

#[test]
fn erased_content_is_followed_through_later_turns() {
    for (scripts, expected_in_quarantine) in [
        (
            &["mv own moved", "echo a bird > moved", "echo an animal > moved", "mv moved last"][..],
            "last",
        ),
        (&["rm own; echo a bird > summary"], "summary"),
        (&["cp own copy"], "copy"),
        (&["echo heading > report; tail -n 1 own >> report"], "report"),
        (&["echo '# Notes' > other; echo more >> other"], ""),
    ] {
        let fixture = Fixture::new();
        fixture.run_turn(OTHER_SESSION, &[9], "echo unrelated > other");
        fixture.run_turn(
            ERASED_SESSION,
            &[10],
            "echo '# Notes' > own; echo keeps a pelican at home >> own",
        );
        for script in scripts {
            fixture.run_turn(OTHER_SESSION, &[11], script);
        }
        fixture.erase(ERASED_SESSION, &[10]);
        fixture.assert_files("other", expected_in_quarantine);
    }
}

#[test]
fn file_that_every_turn_rewrites_does_not_affect_other_files() {
    let fixture = Fixture::new();
    for (session, id) in [(ERASED_SESSION, 10), (OTHER_SESSION, 11), (OTHER_SESSION, 12)] {
        fixture.run_turn(session, &[id], &format!("echo by {id} > updated; echo {id} > {id}"));
    }
    fixture.erase(ERASED_SESSION, &[10]);
    fixture.assert_files("11 12", "updated");
}

#[test]
fn restored_file_is_quarantined_again_only_for_another_author() {
    let fixture = Fixture::new();
    fixture.run_turn(ERASED_SESSION, &[10], "echo pelican >> notes");
    fixture.run_turn(OTHER_SESSION, &[11], "echo heron >> notes");
    fixture.erase(ERASED_SESSION, &[10]);
    let [path] = list_quarantined_files(fixture.data_dir.path(), None).unwrap().try_into().unwrap();
    fixture.run_script(&format!("grep -v pelican {0} > notes; rm {0}", path.display()));

    fixture.run_turn(ERASED_SESSION, &[12], "true");
    fixture.erase(ERASED_SESSION, &[10, 12]);
    fixture.assert_files("notes", "");
    fixture.erase(OTHER_SESSION, &[11]);
    fixture.assert_files("", "notes");
}

#[test]
fn journal_writes_are_proportional_to_the_change() {
    let mut fixture = Fixture::new();
    fixture.run_script(
        "for i in $(seq 200); do echo $i-a > $i; echo $i-b >> $i; done; seq 1000 > long",
    );
    fixture.run_turn(OTHER_SESSION, &[10], "true");
    let measure_journal = |fixture: &Fixture| {
        read_files(&fixture.journal_path("")).values().map(String::len).sum::<usize>()
    };
    let initial_bytes = measure_journal(&fixture);

    // A restarted runner has an empty index.
    fixture.index = MemoryIndex::default();
    let run = fixture.begin_turn(OTHER_SESSION, &[11]);
    assert!(measure_journal(&fixture) - initial_bytes < 100);
    fixture.run_script("echo appended >> long");
    fixture.agent.end_run(&fixture.index, run).unwrap();
    assert!((1..150).contains(&(measure_journal(&fixture) - initial_bytes)));
}

#[test]
fn second_runner_is_not_attributed_the_changes_of_the_first() {
    let mut fixture = Fixture::new();
    fixture.run_turn(ERASED_SESSION, &[10], "echo pelican > own");
    let first_index = std::mem::take(&mut fixture.index);
    fixture.run_turn(OTHER_SESSION, &[11], "echo heron > other");
    fixture.index = first_index;
    fixture.run_turn(ERASED_SESSION, &[12], "echo again >> own");
    fixture.erase(ERASED_SESSION, &[10, 12]);
    fixture.assert_files("other", "");
}

#[test]
fn journal_of_version_0_1_leads_to_the_affected_files() {
    let fixture = Fixture::new();
    let hash = |text| digest::number(&[text]);
    fixture.run_script(
        "echo pelican | tee own own.json moved; printf 'operator\\npelican\\n' > preset; \
         echo heron > other; echo manual > manual; echo egret > unfinished",
    );
    let (line, whole) = (json!([hash("pelican")]), json!([0, hash("pelican\n")]));
    let added = json!({ "public/own": line, "public/own.json": whole, "public/preset": line, "public/old": line });
    let records = [
        json!({ "messages": ["10"], "added": added, "removed": {} }),
        json!({ "messages": ["11"], "added": { "public/other": [hash("heron")] }, "removed": {} }),
        json!({ "messages": ["12"], "added": { "public/moved": line }, "removed": { "public/old": line } }),
    ];
    let before =
        json!({ "files": { "public/manual": { "stamp": [1, 2, 7], "lines": [hash("manual")] } } });
    let start = json!({ "messages": ["13"], "level": "public", "before": before });
    fs::create_dir_all(fixture.journal_path("runs")).unwrap();
    fs::write(fixture.journal_path("runs/killed"), start.to_string()).unwrap();
    fs::write(fixture.journal_path("log"), records.map(|record| format!("\n{record}")).concat())
        .unwrap();

    fixture.erase(ERASED_SESSION, &[10, 13]);
    fixture.assert_files("manual other", "moved preset unfinished");
}
