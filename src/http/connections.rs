//! Limits on connections: their number, their idle time under pressure, and the size of a request's
//! head. `axum::serve` has no setting for these, so they are enforced in its `Listener`.

use std::collections::HashMap;
use std::io::{self, ErrorKind, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, Request};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use axum::serve::{IncomingStream, Listener};
use rustix::process::{Resource, getrlimit};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};

const MAX_CONNECTIONS: u64 = 8192;
/// Of a request's line and headers. No read is larger, which also bounds hyper's buffer.
const MAX_HEAD_BYTES: usize = 64 << 10;
const HEAD_TOO_LARGE: &[u8] =
    b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
/// A connection can be evicted once it has had no request in flight for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
const EVICTION_INTERVAL: Duration = Duration::from_millis(100);

/// The open connections, excluding those that were upgraded to WebSockets.
pub struct Connections {
    pub limit: usize,
    states: Mutex<HashMap<u64, Arc<Mutex<ConnectionState>>>>,
}

struct ConnectionState {
    in_flight_count: usize,
    idle_since: Instant,
    /// Bytes read since the connection became idle, which belong to the next request's head.
    head_bytes: usize,
    /// Whether a read has already been deferred because `head_bytes` reached the limit.
    has_deferred_read: bool,
    is_evicted: bool,
    /// Of the task that serves the connection.
    waker: Waker,
}

impl Connections {
    pub fn new() -> Arc<Self> {
        // A quarter of the file descriptors is reserved for the database and the connectors.
        let max_files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let limit = MAX_CONNECTIONS.min(max_files / 4 * 3) as usize;
        Arc::new(Self { limit, states: Mutex::default() })
    }

    /// Closes every connection that has been idle for longer than [`IDLE_TIMEOUT`]. That includes
    /// clients that are slow to send a request's head or to read a response.
    pub fn evict_idle(&self) {
        let now = Instant::now();
        for state in lock(&self.states).values() {
            let mut state = lock(state);
            if state.in_flight_count == 0 && now - state.idle_since > IDLE_TIMEOUT {
                state.is_evicted = true;
                state.waker.wake_by_ref();
            }
        }
    }

    pub async fn evict_idle_and_wait(&self) {
        self.evict_idle();
        tokio::time::sleep(EVICTION_INTERVAL).await;
    }
}

/// No code panics while it holds one of these locks, so poisoning carries no information.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct LimitedListener {
    listener: TcpListener,
    connections: Arc<Connections>,
    last_id: u64,
}

impl LimitedListener {
    pub fn new(listener: TcpListener, connections: Arc<Connections>) -> Self {
        // With the default backlog of 128, a burst of clients waits seconds for SYN retransmission.
        let _ = rustix::net::listen(&listener, connections.limit as i32);
        Self { listener, connections, last_id: 0 }
    }

    fn register(&mut self, stream: TcpStream) -> Connection {
        let _ = stream.set_nodelay(true);
        let state = Arc::new(Mutex::new(ConnectionState {
            in_flight_count: 0,
            idle_since: Instant::now(),
            head_bytes: 0,
            has_deferred_read: false,
            is_evicted: false,
            waker: Waker::noop().clone(),
        }));
        self.last_id += 1;
        lock(&self.connections.states).insert(self.last_id, state.clone());
        let connections = self.connections.clone();
        Connection { stream, handle: ConnectionHandle { id: self.last_id, state, connections } }
    }
}

impl Listener for LimitedListener {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        loop {
            while lock(&self.connections.states).len() >= self.connections.limit {
                self.connections.evict_idle_and_wait().await;
            }
            match self.listener.accept().await {
                Ok((stream, address)) => return (self.register(stream), address),
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                // Usually the process has run out of file descriptors.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    self.connections.evict_idle_and_wait().await;
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

/// Gives a request access to the state of its connection.
#[derive(Clone)]
pub struct ConnectionHandle {
    id: u64,
    state: Arc<Mutex<ConnectionState>>,
    connections: Arc<Connections>,
}

impl Connected<IncomingStream<'_, LimitedListener>> for ConnectionHandle {
    fn connect_info(stream: IncomingStream<'_, LimitedListener>) -> Self {
        stream.io().handle.clone()
    }
}

impl ConnectionHandle {
    fn unregister(&self) {
        lock(&self.connections.states).remove(&self.id);
    }

    /// Fails if the connection was evicted. Otherwise a later eviction wakes the current task.
    fn check_open(&self, context: &Context) -> io::Result<MutexGuard<'_, ConnectionState>> {
        let mut state = lock(&self.state);
        if state.is_evicted {
            return Err(ErrorKind::TimedOut.into());
        }
        state.waker.clone_from(context.waker());
        Ok(state)
    }
}

/// Middleware that marks a connection as busy while its request is handled.
pub async fn track_request(
    ConnectInfo(connection): ConnectInfo<ConnectionHandle>,
    request: Request,
    next: Next,
) -> Response {
    lock(&connection.state).in_flight_count += 1;
    // If this future is dropped here, so is the connection.
    let response = next.run(request).await;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        // A WebSocket stays in flight until it closes, and has its own limit.
        connection.unregister();
    } else {
        let mut state = lock(&connection.state);
        state.in_flight_count -= 1;
        state.idle_since = Instant::now();
        state.head_bytes = 0;
        state.has_deferred_read = false;
    }
    response
}

pub struct Connection {
    stream: TcpStream,
    handle: ConnectionHandle,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.handle.unregister();
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let Self { stream, handle } = self.get_mut();
        let mut state = handle.check_open(context)?;
        let is_idle = state.in_flight_count == 0;
        let max_length = MAX_HEAD_BYTES - if is_idle { state.head_bytes } else { 0 };
        if max_length == 0 {
            // hyper reads on after a complete head before it starts the handler. Yielding once
            // lets the handler start, so a connection that is still idle has an incomplete head.
            if !std::mem::replace(&mut state.has_deferred_read, true) {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            let _ = stream.try_write(HEAD_TOO_LARGE);
            return Poll::Ready(Err(ErrorKind::InvalidData.into()));
        }
        ready!(stream.poll_read_ready(context))?;
        let mut limited =
            ReadBuf::new(buffer.initialize_unfilled_to(max_length.min(buffer.remaining())));
        ready!(Pin::new(stream).poll_read(context, &mut limited))?;
        let length = limited.filled().len();
        buffer.advance(length);
        if is_idle {
            state.head_bytes += length;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        drop(self.handle.check_open(context)?);
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    /// Otherwise hyper would copy a response into its own buffer, outside the byte budget.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
