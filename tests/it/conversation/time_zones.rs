use chrono::{DateTime, Timelike};

use super::*;

#[tokio::test]
async fn schedule_and_prompt_use_the_agents_zone_else_the_reset_policys_else_the_installations() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let create_schedule = r#"mutation { createSchedule(input: {
        agent: "wren", chat: "irc:a", prompt: "Wake up", kind: CRON, value: "0 9 * * *"
    }) { timeZone nextRunAt } }"#;
    for (zone, utc_hour) in
        [("UTC", 9), ("Asia/Tokyo", 0), ("Asia/Dubai", 5), ("America/Phoenix", 16)]
    {
        match zone {
            "Asia/Tokyo" => drop(app.cli("settings --time-zone Asia/Tokyo").await),
            "Asia/Dubai" => {
                app.update_agent("wren", json!({ "resetPolicy": { "timeZone": zone } })).await
            }
            "America/Phoenix" => drop(app.cli("agent edit wren --time-zone America/Phoenix").await),
            _ => {}
        }
        let schedule = app.execute(create_schedule).await;
        let next_run = DateTime::parse_from_rfc3339(&as_string(&schedule["nextRunAt"])).unwrap();
        assert_eq!((&*as_string(&schedule["timeZone"]), next_run.hour()), (zone, utc_hour));
        app.route("irc:a", "what time is it?", json!({})).await;
        let turn = app.claim_single_turn("wren").await;
        let element = format!(r#"<current_time zone="{zone}""#);
        assert_eq!(as_string(&turn["prompt"]).starts_with(&element), zone != "UTC");
        app.complete(&turn, json!([])).await;
    }
    assert_contains_all(
        &app.cli("export").await,
        &["timeZone: Asia/Tokyo", "timeZone: America/Phoenix"],
    );
    for command in ["settings", "agent edit wren"] {
        let output = app.try_cli(&format!("{command} --time-zone Chicago")).await;
        assert_contains_all(&output.stderr, &["must be an IANA zone"]);
    }
}
