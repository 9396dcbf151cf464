//! Runs the binary against a test's server.

use serde_json::Value;

use super::TestApp;

#[derive(Debug)]
pub struct CliOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl TestApp {
    /// `line` is split at spaces. The command runs in the data directory.
    pub async fn try_cli(&self, line: &str) -> CliOutput {
        let mut command = self.command(&line.split(' ').collect::<Vec<_>>());
        let output = command.current_dir(self.data_dir.path()).output().await.unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        CliOutput { exit_code: output.status.code().unwrap(), stdout, stderr }
    }

    /// The output of a command that must succeed.
    pub async fn cli(&self, line: &str) -> String {
        let output = self.try_cli(line).await;
        assert_eq!(output.exit_code, 0, "{line}: {output:?}");
        output.stdout
    }

    pub async fn cli_json(&self, line: &str) -> Value {
        serde_json::from_str(&self.cli(&format!("{line} --json")).await).unwrap()
    }
}

#[track_caller]
pub fn assert_contains_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
