//! `patchbay bench`, at its smallest.

use serde_json::Value;

use crate::support::*;

/// The figures of a run, which must leave nothing behind.
async fn run_bench(arguments: &[&str]) -> Vec<Value> {
    let directory = tempfile::tempdir().unwrap();
    let mut command =
        patchbay_command(&["bench", "--size", "tiny", "--duration", "50ms", "--json"]);
    command.args(arguments).args(postgres_url().iter().flat_map(|url| ["--postgres", url]));
    command.env("PATCHBAY_DATA_DIR", directory.path().join("real")).current_dir(directory.path());
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["messages"], 1000);
    let figures = report["figures"].as_array().unwrap().clone();
    for figure in &figures {
        assert!(figure["value"].as_f64().unwrap() > 0.0, "{figure}");
    }
    figures
}

#[tokio::test]
async fn every_suite_reports_positive_measurements() {
    let figures = run_bench(&[]).await;
    for name in ["routeMessage", "Conversations, batches of 100", "Tenfold: routeMessage by rule"] {
        assert!(figures.iter().any(|figure| figure["name"] == name), "no {name}");
    }
}

#[tokio::test]
async fn soak_reports_peak_memory_for_each_part() {
    let figures = run_bench(&["--soak", "200ms"]).await;
    assert!(figures.iter().any(|figure| figure["name"] == "Soak: most memory in part 5 of 5"));
}
