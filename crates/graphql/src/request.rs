//! A request's pipeline: check limits, parse once, execute, and add extensions to each error.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_graphql::parser::types::{ExecutableDocument, OperationType};
use async_graphql::{ErrorExtensionValues, Pos, Request, Response, ServerError};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use quick_cache::sync::Cache;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::subscriptions::EventCursor;
use super::{PatchbaySchema, guard, schema};
use patchbay_core::error::{ConflictReason, Error, Result};
use patchbay_service::Service;
use patchbay_store::request::{FairLimiter, RequestClass, RequestScope, TaskGuard};

const DOCUMENT_CACHE_CAPACITY: usize = 512;
const MAX_CACHED_DOCUMENT_BYTES: usize = 8 << 10;
const MAX_ERRORS: usize = 20;
const MAX_CONCURRENT_QUERIES: usize = 24;
const MAX_CONCURRENT_QUERIES_PER_TOKEN: usize = 8;
const MAX_QUERY_WAIT: Duration = Duration::from_secs(5);

/// A costlier mutation runs on [`QUERY_RUNTIME`].
const MAX_INLINE_MUTATION_COST: usize = 100_000;

/// Resolvers do not yield, so a large query would hold up the messages that shared its threads.
static QUERY_RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().thread_name("queries").enable_all().build();
    runtime.expect("cannot create the runtime for queries")
});

pub struct Api {
    pub schema: PatchbaySchema,
    documents: Cache<String, Arc<ExecutableDocument>>,
    query_limiter: FairLimiter,
}

/// A request that is safe to validate and run.
pub struct Prepared {
    request: Request,
    operation_type: OperationType,
    cost: usize,
}

impl Prepared {
    pub fn get_class(&self) -> RequestClass {
        match self.operation_type {
            OperationType::Mutation => RequestClass::Mutation,
            _ => RequestClass::Query,
        }
    }
}

pub struct Executed {
    pub response: Response,
    /// The response counts against the node's memory until this is dropped.
    pub scope: Arc<RequestScope>,
}

impl Default for Api {
    fn default() -> Self {
        Self {
            schema: schema(),
            documents: Cache::new(DOCUMENT_CACHE_CAPACITY),
            query_limiter: FairLimiter::new(
                MAX_CONCURRENT_QUERIES,
                MAX_CONCURRENT_QUERIES_PER_TOKEN,
            ),
        }
    }
}

impl Api {
    /// Checks an untrusted `request` against the limits, before async-graphql processes it.
    pub fn prepare(&self, mut request: Request) -> Result<Prepared> {
        let document = match self.documents.get(&request.query) {
            Some(document) => document,
            None => {
                let document = Arc::new(guard::parse(&request.query)?);
                if request.query.len() <= MAX_CACHED_DOCUMENT_BYTES {
                    self.documents.insert(request.query.clone(), document.clone());
                }
                document
            }
        };
        let requested_name = request.operation_name.as_deref();
        // With several matching operations, the request fails without running any.
        let (mut operation_type, mut cost) = (OperationType::Query, 0);
        for (name, operation) in document.operations.iter() {
            if requested_name.is_none() || name.map(|name| name.as_str()) == requested_name {
                cost = guard::estimate_cost(&document, &operation.node, &request.variables)?;
                operation_type = operation.node.ty;
            }
        }
        request.set_parsed_query(Arc::unwrap_or_clone(document));
        Ok(Prepared { request, operation_type, cost })
    }

    /// The future is boxed so that the resolvers are compiled in this crate, not in each caller.
    pub fn execute(&self, service: Service, prepared: Prepared) -> BoxFuture<'_, Executed> {
        Box::pin(async move {
            let scope = service.create_request_scope(prepared.get_class());
            let result = self.execute_in_scope(service, prepared, scope.clone()).await;
            if result.is_err() {
                scope.release_leases(0).await;
            }
            scope.confirm_leases();
            Executed {
                response: result.map_or_else(Self::error_response, Self::add_error_extensions),
                scope,
            }
        })
    }

    async fn execute_in_scope(
        &self,
        service: Service,
        Prepared { request, operation_type, cost }: Prepared,
        scope: Arc<RequestScope>,
    ) -> Result<Response> {
        let mut _permit = None;
        if operation_type != OperationType::Mutation {
            let permit =
                timeout(MAX_QUERY_WAIT, self.query_limiter.acquire(&scope.caller_id)).await;
            _permit = Some(permit.or(Err(Error::unavailable("too many queries are running")))?);
            service.refresh().await?;
        }
        let (schema, guard) = (self.schema.clone(), TaskGuard(scope));
        let execution: BoxFuture<'static, _> = Box::pin(async move {
            let mut response = guard.0.run(schema.execute(request.data(service))).await;
            if let Err(Error::LimitExceeded { message, .. }) = &mut response
                && operation_type == OperationType::Mutation
            {
                *message += ". Claims were undone; other mutations may have been applied";
            }
            response
        });
        if operation_type == OperationType::Mutation && cost <= MAX_INLINE_MUTATION_COST {
            return execution.await;
        }
        let task = AbortOnDropHandle::new(QUERY_RUNTIME.spawn(execution.in_current_span()));
        task.await.map_err(Error::internal)?
    }

    /// As [`Self::execute`], for an operation that may be a subscription. The limits on memory
    /// apply to each of its responses.
    pub fn stream(
        &self,
        service: Service,
        prepared: Prepared,
    ) -> BoxFuture<'_, Result<BoxStream<'static, Response>>> {
        Box::pin(async move {
            if prepared.operation_type != OperationType::Subscription {
                let Executed { response, scope } = self.execute(service, prepared).await;
                return Ok(stream::iter([response]).inspect(move |_| _ = &scope).boxed());
            }
            service.refresh().await?;
            let guard = TaskGuard(service.create_request_scope(RequestClass::Query));
            let responses = self
                .schema
                .execute_stream(prepared.request.data(service).data(EventCursor::default()))
                .boxed();
            let next = async |state: Option<(BoxStream<'static, Response>, TaskGuard)>| {
                let (mut responses, guard) = state?;
                guard.0.memory.shrink_to(0);
                Some(match guard.0.run(responses.next()).await {
                    Ok(response) => {
                        (Self::add_error_extensions(response?), Some((responses, guard)))
                    }
                    Err(error) => (Self::error_response(error), None),
                })
            };
            Ok(stream::unfold(Some((responses, guard)), next).boxed())
        })
    }

    pub fn error_response(error: Error) -> Response {
        let error = async_graphql::Error::from(error).into_server_error(Pos::default());
        Self::add_error_extensions(Response::from_errors(vec![ServerError {
            locations: Vec::new(),
            ..error
        }]))
    }

    /// Limits the number of errors, and sets the `extensions` of each.
    pub fn add_error_extensions(mut response: Response) -> Response {
        response.errors.truncate(MAX_ERRORS);
        for error in response.errors.iter_mut().filter(|error| error.extensions.is_none()) {
            error.extensions = Some(build_extensions(error));
        }
        response
    }
}

fn build_extensions(error: &ServerError) -> ErrorExtensionValues {
    let mut extensions = ErrorExtensionValues::default();
    if let Some(source) = error.source::<Error>() {
        extensions.set("code", source.code());
        match source {
            Error::BadInput { field, .. } => extensions.set("field", *field),
            Error::NotFound { resource_type, id, .. } => {
                extensions.set("resourceType", *resource_type);
                extensions.set("id", id.as_str());
            }
            Error::Conflict { reason: Some(reason), .. } => {
                extensions.set("reason", reason.code());
                if let ConflictReason::AlreadyExists { resource_type } = reason {
                    extensions.set("resourceType", *resource_type);
                }
            }
            Error::PolicyViolation { policy, .. } => extensions.set("policy", policy.as_str()),
            Error::LimitExceeded { field, value, limit, .. } => {
                extensions.set("field", field.as_str());
                extensions.set("limit", *limit);
                if let Some(value) = value {
                    extensions.set("value", *value);
                }
            }
            _ => {}
        }
        return extensions;
    }
    // async-graphql reports an invalid document or variable only as text.
    let argument = error.message.strip_prefix("Invalid value for argument \"");
    let path = argument.and_then(|rest| rest.split('"').next());
    extensions.set("code", "BAD_INPUT");
    extensions.set("field", path.and_then(|path| path.rsplit('.').next()).unwrap_or("query"));
    extensions
}
