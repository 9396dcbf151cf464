//! `schema.graphql` is generated: `UPDATE_SCHEMA=1 cargo test schema_file` rewrites it.

use serde_json::json;

use crate::support::{TestApp, as_array, as_string};

/// The server has this directive, but the export leaves it out, and tools then assume their own.
const DEPRECATED: &str = "directive @deprecated(reason: String = \"No longer supported\") \
                          on FIELD_DEFINITION | ARGUMENT_DEFINITION | INPUT_FIELD_DEFINITION | ENUM_VALUE\n";

#[test]
fn the_committed_schema_is_current() {
    let (path, sdl) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/schema.graphql"),
        patchbay_graphql::schema().sdl() + DEPRECATED,
    );
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(path, &sdl).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == sdl,
        "run `UPDATE_SCHEMA=1 cargo test schema_file`"
    );
}

#[tokio::test]
async fn every_type_and_field_has_a_description() {
    let described = "{ name description }";
    let query = format!(
        "{{ __schema {{ types {{ name description fields {described} inputFields {described} enumValues {described} }} }} }}"
    );
    let types = as_array(&TestApp::empty().await.gql(&query, json!({})).await["types"]);
    let mut bare = Vec::new();
    for one in
        types.iter().filter(|one| !as_string(&one["name"]).starts_with("__") && one["name"] != "ID")
    {
        let members = ["fields", "inputFields", "enumValues"]
            .into_iter()
            .filter_map(|kind| one[kind].as_array())
            .flatten();
        let missing = members.chain([one]).filter(|member| member["description"].is_null());
        bare.extend(
            missing.map(|member| {
                format!("{}.{}", as_string(&one["name"]), as_string(&member["name"]))
            }),
        );
    }
    assert_eq!(bare, [""; 0]);
}
