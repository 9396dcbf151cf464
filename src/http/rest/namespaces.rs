//! Namespaces, their instructions and their IPC directories.

use axum::Json;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Body, RefreshedCaller, RestResult, time};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::{Agent, defaults};
use patchbay_service::Service;

/// The namespace name that refers to the global instructions.
const GLOBAL: &str = "global";

type Name = Result<Path<String>, PathRejection>;

#[derive(Deserialize)]
pub struct NewNamespace {
    name: String,
    description: Option<String>,
}

#[derive(Deserialize)]
pub struct Instructions {
    instructions: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Merge {
    group_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IpcSession {
    group: String,
    session_id: String,
}

pub async fn list(RefreshedCaller(service): RefreshedCaller) -> RestResult {
    Ok(Json(service.list_agents()?.after(None).map(|(_, agent)| namespace(agent)).collect()))
}

pub async fn create(
    RefreshedCaller(service): RefreshedCaller,
    Body(new): Body<NewNamespace>,
) -> RestResult<(StatusCode, Json<Value>)> {
    let agent = Agent { description: new.description, ..defaults::agent(&new.name) };
    let created = service.edit(|draft| draft.create(agent).and_then(|id| draft.row::<Agent>(&id)));
    Ok((StatusCode::CREATED, Json(namespace(&created.await?))))
}

pub async fn get_instructions(RefreshedCaller(service): RefreshedCaller, name: Name) -> RestResult {
    read_instructions(&service, &extract_name(name)?)
}

pub async fn set_instructions(
    RefreshedCaller(service): RefreshedCaller,
    name: Name,
    Body(Instructions { instructions }): Body<Instructions>,
) -> RestResult {
    let name = extract_name(name)?;
    let slug = name.clone();
    service
        .edit(move |draft| match slug.as_str() {
            GLOBAL => draft.update_settings(None, |settings| {
                settings.global_instructions = instructions;
                Ok(())
            }),
            slug => draft.update(&draft.agent(slug)?.id.clone(), None, |agent: &mut Agent| {
                agent.instructions = Some(instructions);
                Ok(())
            }),
        })
        .await?;
    read_instructions(&service, &name)
}

pub async fn merge_instructions(
    RefreshedCaller(service): RefreshedCaller,
    Body(merge): Body<Merge>,
) -> RestResult {
    let agent = service.require_agent(&merge.group_name)?;
    Ok(Json(json!({ "instructions": service.topology().merged_instructions(&agent) })))
}

pub async fn create_ipc_directories(
    RefreshedCaller(service): RefreshedCaller,
    Body(session): Body<IpcSession>,
) -> RestResult<(StatusCode, Json<Value>)> {
    let ipc = service.create_ipc_directories(&session.group, &session.session_id).await?;
    let path = |name| ipc.join(name).display().to_string();
    let response = json!({
        "path": ipc.display().to_string(),
        "input": path("input"),
        "messages": path("messages"),
        "tasks": path("tasks"),
    });
    Ok((StatusCode::CREATED, Json(response)))
}

fn read_instructions(service: &Service, name: &str) -> RestResult {
    let instructions = match name {
        GLOBAL => service.global_instructions()?,
        slug => service.require_agent(slug)?.instructions.clone().unwrap_or_default(),
    };
    Ok(Json(json!({ "instructions": instructions })))
}

fn extract_name(name: Name) -> Result<String> {
    name.map(|Path(name)| name).map_err(|rejection| Error::bad_input("name", rejection.body_text()))
}

fn namespace(agent: &Agent) -> Value {
    json!({
        "id": agent.id,
        "name": agent.slug,
        "description": agent.description,
        "createdAt": time(agent.created_at),
        "updatedAt": time(agent.updated_at),
    })
}
