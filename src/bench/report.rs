//! What a run measured.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

use super::load::Timings;

#[derive(Default, Serialize)]
pub struct Report {
    pub database: &'static str,
    pub processors: usize,
    /// What was stored when measuring began.
    pub agents: usize,
    pub chats: usize,
    pub messages: usize,
    pub figures: Vec<Measurement>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    name: String,
    value: f64,
    unit: &'static str,
    p50_ms: Option<f64>,
    p99_ms: Option<f64>,
}

impl Report {
    pub(super) fn record_value(&mut self, name: &str, value: f64, unit: &'static str) {
        self.figures.push(Measurement {
            name: name.to_owned(),
            value,
            unit,
            p50_ms: None,
            p99_ms: None,
        });
    }

    pub(super) fn record_timings(&mut self, name: &str, mut timings: Timings) {
        let [p50_ms, p99_ms] = [50, 99].map(|percent| Some(timings.percentile(percent)));
        let (name, value) = (name.to_owned(), timings.per_second());
        self.figures.push(Measurement { name, value, unit: "/s", p50_ms, p99_ms });
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { database, processors, agents, chats, messages, figures } = self;
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(["Measure", "Result", "p50", "p99"]);
        let time = |ms: Option<f64>| ms.map(|ms| format!("{ms:.2} ms")).unwrap_or_default();
        for Measurement { name, value, unit, p50_ms, p99_ms } in figures {
            table.add_row([
                name.clone(),
                format!("{value:.0} {unit}"),
                time(*p50_ms),
                time(*p99_ms),
            ]);
        }
        table
            .column_iter_mut()
            .skip(1)
            .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        write!(
            f,
            "{database}, {processors} processors, {agents} agents, {chats} chats, {messages} messages stored\n\n{table}"
        )
    }
}
