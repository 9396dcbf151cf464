//! Serves `MockState::history` with each platform's pagination.

use axum::response::Response;
use serde_json::{Value, json};

use super::mock_server::{MockState, RecordedRequest, json_response};

/// Slack's resources are stored under the method and its `ts`, `channel` or `types` parameter.
pub fn serve_history(request: &RecordedRequest, state: &MockState) -> Option<Response> {
    let slack_id = ["ts", "channel", "types"].iter().find_map(|key| request.body[key].as_str());
    let body = match slack_id {
        Some(id) => {
            paginate_by_cursor(request, state.history.get(&format!("{}/{id}", request.path))?)
        }
        None => match state.history.get(&request.path)? {
            Value::Array(items) => paginate_by_query(request, items),
            object => object.clone(),
        },
    };
    Some(json_response(200, body))
}

fn paginate_by_cursor(request: &RecordedRequest, items: &Value) -> Value {
    let parse = |value: &Value| value.as_str().map(|text| text.parse::<f64>().unwrap());
    let [oldest, start, limit] = ["oldest", "cursor", "limit"].map(|key| parse(&request.body[key]));
    let is_in_range = |item: &&Value| oldest.is_none() || parse(&item["ts"]) > oldest;
    let items: Vec<_> = items.as_array().unwrap().iter().filter(is_in_range).collect();
    let start = start.unwrap_or(0.0) as usize;
    let end = items.len().min(start + limit.unwrap() as usize);
    let next_cursor = if end < items.len() { end.to_string() } else { String::new() };
    let field = if request.path == "/users.conversations" { "channels" } else { "messages" };
    json!({ "ok": true, field: items[start..end], "response_metadata": { "next_cursor": next_cursor } })
}

/// Discord has `before` and `limit`, and GitHub has `page` and `per_page`.
fn paginate_by_query(request: &RecordedRequest, items: &[Value]) -> Value {
    let get_number = |key: &str| request.query.get(key).map(|text| text.parse::<usize>().unwrap());
    let size = get_number("limit").or(get_number("per_page")).unwrap_or(items.len());
    let start = match request.query.get("before") {
        Some(id) => items.iter().position(|item| item["id"] == **id).unwrap() + 1,
        None => (get_number("page").unwrap_or(1) - 1) * size,
    };
    items.iter().skip(start).take(size).cloned().collect()
}
