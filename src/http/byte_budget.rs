//! Middleware that bounds the memory held by request bodies and by unsent responses.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use patchbay_core::error::Error;
use patchbay_core::limits::MAX_BODY_BYTES;
use patchbay_service::Authenticator;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use super::connections::Connections;
use super::error::HttpError;

/// For all request bodies together, and separately for the unsent responses that are not
/// [`IsCounted`].
const BUDGET_BYTES: usize = 3 * MAX_BODY_BYTES;
/// A body up to this size is not counted, so large uploads cannot starve single messages.
const UNCOUNTED_BYTES: usize = 16 << 10;
/// How long a request body may pause, or fall behind [`MIN_BYTES_PER_SECOND`].
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const MIN_BYTES_PER_SECOND: usize = 16 << 10;

const REQUESTS_OVER_BUDGET: Error = Error::unavailable("the memory for request bodies is full");
const RESPONSES_OVER_BUDGET: Error = Error::unavailable("the memory for unsent responses is full");

/// Marks a response that its handler has counted against the node's memory.
#[derive(Clone)]
pub struct IsCounted;

pub struct ByteBudget {
    request_bytes: Arc<AtomicUsize>,
    response_bytes: Arc<AtomicUsize>,
    connections: Arc<Connections>,
    authenticator: Authenticator,
}

impl ByteBudget {
    pub fn new(connections: Arc<Connections>, authenticator: Authenticator) -> Arc<Self> {
        Arc::new(Self {
            request_bytes: Arc::default(),
            response_bytes: Arc::default(),
            connections,
            authenticator,
        })
    }
}

pub async fn enforce_byte_budget(
    State(budget): State<Arc<ByteBudget>>,
    request: Request,
    next: Next,
) -> Response {
    if budget.response_bytes.load(Relaxed) > BUDGET_BYTES
        || budget.authenticator.is_response_memory_low()
    {
        budget.connections.evict_idle();
    }
    let (head, body) = request.into_parts();
    let upload = Arc::new(Mutex::new(Upload::new(body, &budget.request_bytes)));
    // The handler pulls the body, so nothing is buffered for a caller without a token.
    let chunks = stream::unfold(upload.clone(), |upload| async move {
        let chunk = upload.lock().await.next_chunk().await?;
        Some((chunk, upload))
    });
    let response = next.run(Request::from_parts(head, Body::from_stream(chunks.fuse()))).await;
    let mut upload = upload.lock().await;
    match upload.rejection.take() {
        Some(rejection) => {
            upload.discard_remainder().await;
            rejection.into_retry_response()
        }
        None => reserve_until_sent(response, &budget.response_bytes).await,
    }
}

async fn reserve_until_sent(response: Response, total: &Arc<AtomicUsize>) -> Response {
    let is_small = |size| size <= UNCOUNTED_BYTES as u64;
    if response.extensions().get::<IsCounted>().is_some()
        || response.body().size_hint().exact().is_none_or(is_small)
    {
        return response;
    }
    if total.load(Relaxed) > BUDGET_BYTES {
        return HttpError::from(RESPONSES_OVER_BUDGET).into_retry_response();
    }
    let (head, body) = response.into_parts();
    let bytes = match axum::body::to_bytes(body, usize::MAX).await {
        Ok(bytes) => bytes,
        Err(error) => return HttpError::from(Error::internal(error)).into_response(),
    };
    let mut reservation = ByteReservation::new(total);
    reservation.grow(bytes.len());
    Response::from_parts(head, attach_reservation(bytes, reservation).into())
}

/// Returns `bytes`, which keep `reservation` alive until the last of them has been sent.
pub fn attach_reservation(bytes: Bytes, reservation: impl Send + 'static) -> Bytes {
    Bytes::from_owner(ReservedBytes { bytes, _reservation: reservation })
}

/// A request body that is counted as it arrives. `Content-Length` alone reserves nothing.
struct Upload {
    chunks: BodyDataStream,
    started_at: Instant,
    received_bytes: usize,
    reservation: ByteReservation,
    rejection: Option<HttpError>,
}

impl Upload {
    fn new(body: Body, total: &Arc<AtomicUsize>) -> Self {
        Self {
            chunks: body.into_data_stream(),
            started_at: Instant::now(),
            received_bytes: 0,
            reservation: ByteReservation::new(total),
            rejection: None,
        }
    }

    async fn next_chunk(&mut self) -> Option<Result<Bytes, axum::Error>> {
        let rejection = match self.read_with_timeout().await {
            Ok(Some(Ok(chunk))) if self.received_bytes > UNCOUNTED_BYTES => {
                if self.reservation.grow(chunk.len()) <= BUDGET_BYTES {
                    return Some(Ok(chunk));
                }
                // Released immediately, so that some of the other uploads can finish.
                self.reservation.release();
                REQUESTS_OVER_BUDGET.into()
            }
            Ok(chunk) => return chunk,
            Err(timeout) => timeout,
        };
        let error = axum::Error::new(rejection.1.clone());
        self.rejection = Some(rejection);
        Some(Err(error))
    }

    async fn read_with_timeout(&mut self) -> Result<Option<Result<Bytes, axum::Error>>, HttpError> {
        let allowance = Duration::from_secs((self.received_bytes / MIN_BYTES_PER_SECOND) as u64);
        let deadline = Instant::now().min(self.started_at + allowance) + BODY_TIMEOUT;
        let Ok(chunk) = timeout_at(deadline, self.chunks.next()).await else {
            // Keeps `discard_remainder` from waiting again.
            self.chunks = Body::empty().into_data_stream();
            let error = Error::unavailable("the request body arrived too slowly");
            return Err(HttpError(StatusCode::REQUEST_TIMEOUT, error));
        };
        self.received_bytes += chunk.iter().flatten().map(Bytes::len).sum::<usize>();
        Ok(chunk)
    }

    /// A client that is still sending would otherwise see a reset instead of the response.
    async fn discard_remainder(&mut self) {
        while self.received_bytes <= MAX_BODY_BYTES
            && matches!(self.read_with_timeout().await, Ok(Some(Ok(_))))
        {}
    }
}

/// Adds `bytes` to `total` until it is dropped.
struct ByteReservation {
    total: Arc<AtomicUsize>,
    bytes: usize,
}

impl ByteReservation {
    fn new(total: &Arc<AtomicUsize>) -> Self {
        Self { total: total.clone(), bytes: 0 }
    }

    /// Returns the new total.
    fn grow(&mut self, bytes: usize) -> usize {
        self.bytes += bytes;
        self.total.fetch_add(bytes, Relaxed) + bytes
    }

    fn release(&mut self) {
        self.total.fetch_sub(std::mem::take(&mut self.bytes), Relaxed);
    }
}

impl Drop for ByteReservation {
    fn drop(&mut self) {
        self.release();
    }
}

struct ReservedBytes<R> {
    bytes: Bytes,
    _reservation: R,
}

impl<R> AsRef<[u8]> for ReservedBytes<R> {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
