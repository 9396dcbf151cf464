//! Tests through the real server. They use SQLite, or the PostgreSQL at `PATCHBAY_TEST_POSTGRES`.
//!
//! A test that needs a service or a tool is ignored by default, with that need as the reason, and
//! fails without it. A test that takes minutes is ignored too, and its name starts with
//! `long_form_`. CI runs all but those: `-- --include-ignored --skip long_form_`.

mod access;
mod bench;
mod changes;
mod channels;
mod command_line;
mod conversation;
mod dashboard;
mod deletion;
mod erasure;
mod faults;
mod first_steps;
mod fuzz;
mod http;
mod isolation;
mod load;
mod maintenance;
mod manual;
mod queries;
mod requests;
mod resolver;
mod rest;
mod runner;
mod schedules;
mod schema_file;
mod sign_in;
mod snapshots;
mod subscriptions;
mod support;
mod tables;
mod telemetry;
mod topology_file;
mod walkthroughs;
mod work;
