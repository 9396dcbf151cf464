//! Counts a response against the request's memory as each field is resolved.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_graphql::extensions::{
    Extension, ExtensionContext, ExtensionFactory, NextResolve, ResolveInfo,
};
use async_graphql::{QueryPathSegment, ServerError, ServerResult, Value};
use patchbay_core::error::Error;
use patchbay_store::request::{RequestClass, RequestScope};

/// The memory of a resolved value, without its text.
const VALUE_BYTES: usize = 100;
/// The memory of the futures of a value that is being resolved.
const PENDING_VALUE_BYTES: usize = 2048;

pub struct ResponseSizeLimit;

impl ExtensionFactory for ResponseSizeLimit {
    fn create(&self) -> Arc<dyn Extension> {
        Arc::new(ResponseCounter::default())
    }
}

#[derive(Default)]
struct ResponseCounter {
    /// Whether a field below the current root field of a mutation has failed by the server's fault.
    has_server_error: AtomicBool,
}

#[async_graphql::async_trait::async_trait]
impl Extension for ResponseCounter {
    async fn resolve(
        &self,
        ctx: &ExtensionContext<'_>,
        info: ResolveInfo<'_>,
        next: NextResolve<'_>,
    ) -> ServerResult<Option<Value>> {
        let Some(scope) = RequestScope::current() else { return next.run(ctx, info).await };
        let is_root = info.path_node.parent.is_none() && scope.class == RequestClass::Mutation;
        let lease_count = if is_root { scope.count_leases() } else { 0 };
        // The items of a list of scalars are measured with their list.
        let (name_bytes, is_leaf) = match info.path_node.segment {
            QueryPathSegment::Name(name) => {
                (name.len(), info.field.selection_set.node.items.is_empty())
            }
            QueryPathSegment::Index(_) => (0, false),
        };
        count_or_abort(&scope, 0, PENDING_VALUE_BYTES).await;
        let result = next.run(ctx, info).await;
        let content_bytes = match &result {
            Ok(Some(value)) if is_leaf => measure_value(value),
            Ok(_) => 0,
            Err(_) => PENDING_VALUE_BYTES / 2,
        };
        count_or_abort(&scope, PENDING_VALUE_BYTES, VALUE_BYTES + name_bytes + content_bytes).await;

        if !is_root && result.as_ref().is_err_and(is_server_error) {
            self.has_server_error.store(true, Ordering::Relaxed);
        } else if is_root
            && self.has_server_error.swap(false, Ordering::Relaxed)
            && scope.count_leases() > lease_count
        {
            // A worker cannot use part of a turn, so the claim is undone and returns nothing.
            scope.release_leases(lease_count).await;
            return Ok(None);
        }
        result
    }
}

/// Past a limit it never returns, so no further memory is taken before the request is dropped.
async fn count_or_abort(scope: &RequestScope, old_bytes: usize, new_bytes: usize) {
    if let Err(error) = scope.memory.replace_response_bytes(old_bytes, new_bytes) {
        scope.abort(error);
    }
    if scope.is_aborted() {
        std::future::pending::<()>().await;
    }
}

fn is_server_error(error: &ServerError) -> bool {
    matches!(error.source::<Error>(), Some(Error::Unavailable { .. } | Error::Internal { .. }))
}

/// Counts text as JSON encodes it.
fn measure_value(value: &Value) -> usize {
    let get_encoded_length = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        ..b' ' => 6,
        _ => 1,
    };
    match value {
        Value::String(text) => text.bytes().map(get_encoded_length).sum(),
        Value::List(items) => items.iter().map(|item| VALUE_BYTES + measure_value(item)).sum(),
        Value::Object(members) => {
            members.iter().map(|(name, item)| VALUE_BYTES + name.len() + measure_value(item)).sum()
        }
        _ => 0,
    }
}
