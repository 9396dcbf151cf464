//! The sandbox's only network access: an HTTP proxy on a Unix socket, for the allowed hosts.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::{TokioIo, TokioTimer};
use tempfile::TempDir;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpStream, UnixListener, lookup_host};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::allowed_host::{AllowedHost, canonicalize_host};
use super::control::create_private_directory;
use super::gateway::Gateway;

const MAX_BUFFER_BYTES: usize = 64 * 1024;
const MAX_CONNECTIONS: usize = 256;
/// For each of reading a request's head, connecting, and discarding a rejected request's body.
const SETUP_TIMEOUT: Duration = Duration::from_secs(30);
const SOCKET_NAME: &str = "proxy.sock";

#[derive(Debug, thiserror::Error)]
enum ProxyError {
    #[error("expected CONNECT HOST:PORT, or an absolute http:// URL")]
    InvalidTarget,
    #[error("{host}:{port} is not named by --allow-host")]
    HostNotAllowed { host: String, port: u16 },
    #[error("{host} has a private address; name it in full with --allow-host")]
    PrivateAddress { host: String },
    #[error("cannot connect to {host}:{port}: {source}")]
    Connect { host: String, port: u16, source: io::Error },
    #[error("the request to the host failed: {0}")]
    Upstream(#[from] hyper::Error),
}

impl IntoResponse for ProxyError {
    fn into_response(self) -> Response {
        tracing::warn!(error = %self, "the proxy did not forward a request");
        let status = match self {
            Self::InvalidTarget => StatusCode::BAD_REQUEST,
            Self::HostNotAllowed { .. } | Self::PrivateAddress { .. } => StatusCode::FORBIDDEN,
            Self::Connect { .. } | Self::Upstream(_) => StatusCode::BAD_GATEWAY,
        };
        (status, self.to_string()).into_response()
    }
}

/// Accepts connections until it is dropped.
pub struct Proxy {
    dir: TempDir,
    _task: AbortOnDropHandle<()>,
}

impl Proxy {
    pub fn start(allowed_hosts: &[AllowedHost], gateway: Gateway) -> io::Result<Self> {
        let dir = create_private_directory()?;
        let listener = UnixListener::bind(dir.path().join(SOCKET_NAME))?;
        let task = tokio::spawn(accept_connections(listener, allowed_hosts.into(), gateway.into()));
        Ok(Self { dir, _task: AbortOnDropHandle::new(task) })
    }

    pub fn socket_path(&self) -> PathBuf {
        self.dir.path().join(SOCKET_NAME)
    }
}

async fn accept_connections(
    mut listener: UnixListener,
    allowed_hosts: Arc<[AllowedHost]>,
    gateway: Arc<Gateway>,
) {
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        // Unlike the socket's own `accept`, this one retries errors such as a full file table.
        let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
        let (allowed_hosts, permit) = (allowed_hosts.clone(), Arc::new(permit));
        let gateway = gateway.clone();
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let (allowed_hosts, gateway, permit) =
                (allowed_hosts.clone(), gateway.clone(), permit.clone());
            async move {
                Ok::<_, Infallible>(match gateway.is_addressed_by(request.uri()) {
                    true => gateway.forward_request(request).await.into_response(),
                    false => handle_request(request, allowed_hosts, permit).await.into_response(),
                })
            }
        });
        let connection = hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(SETUP_TIMEOUT)
            .max_buf_size(MAX_BUFFER_BYTES)
            .preserve_header_case(true)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades();
        tokio::spawn(async {
            if let Err(error) = connection.await {
                tracing::debug!(%error, "a proxy connection failed");
            }
        });
    }
}

/// Each request is checked and connected separately, since the next may be for another host.
async fn handle_request(
    request: Request<Incoming>,
    allowed_hosts: Arc<[AllowedHost]>,
    permit: Arc<OwnedSemaphorePermit>,
) -> Result<Response, ProxyError> {
    let mut upstream =
        match connect_to_target(request.method(), request.uri(), &allowed_hosts).await {
            Ok(upstream) => upstream,
            Err(error) => {
                // Closing while the body is still being sent would hide the response behind a reset.
                let body = Body::new(request.into_body()).into_data_stream();
                let _ = timeout(SETUP_TIMEOUT, body.all(async |chunk| chunk.is_ok())).await;
                return Err(error);
            }
        };
    if request.method() != Method::CONNECT {
        return forward_request(request, upstream).await;
    }
    tokio::spawn(async move {
        let _permit = permit;
        let client = hyper::upgrade::on(request).await.map_err(io::Error::other)?;
        copy_bidirectional(&mut TokioIo::new(client), &mut upstream).await
    });
    Ok(StatusCode::OK.into_response())
}

async fn forward_request(
    mut request: Request<Incoming>,
    upstream: TcpStream,
) -> Result<Response, ProxyError> {
    let target = std::mem::take(request.uri_mut()).into_parts();
    let host =
        target.authority.and_then(|authority| HeaderValue::from_str(authority.as_str()).ok());
    *request.uri_mut() = target.path_and_query.map(Uri::from).unwrap_or_default();
    let headers = request.headers_mut();
    headers.insert(HOST, host.ok_or(ProxyError::InvalidTarget)?);
    headers.insert(CONNECTION, HeaderValue::from_static("close"));
    headers.remove(PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");

    let (mut sender, connection) = hyper::client::conn::http1::Builder::new()
        .preserve_header_case(true)
        .handshake(TokioIo::new(upstream))
        .await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?.map(Body::new))
}

async fn connect_to_target(
    method: &Method,
    uri: &Uri,
    allowed_hosts: &[AllowedHost],
) -> Result<TcpStream, ProxyError> {
    let authority = uri.authority().filter(|authority| !authority.as_str().contains('@'));
    let host = canonicalize_host(authority.ok_or(ProxyError::InvalidTarget)?.host());
    let port = match (method, uri.scheme_str(), uri.port_u16()) {
        (&Method::CONNECT, None, Some(port)) => port,
        (_, Some("http"), port) if method != Method::CONNECT => port.unwrap_or(80),
        _ => return Err(ProxyError::InvalidTarget),
    };
    // Checked before the lookup, since a DNS query can carry data out too.
    let rules: Vec<_> = allowed_hosts.iter().filter(|rule| rule.matches(&host, port)).collect();
    if rules.is_empty() {
        return Err(ProxyError::HostNotAllowed { host, port });
    }
    let connect_error = |source| ProxyError::Connect { host: host.clone(), port, source };
    let connect = async {
        let addresses: Vec<SocketAddr> = lookup_host((host.as_str(), port))
            .await
            .map_err(connect_error)?
            .filter(|address| rules.iter().any(|rule| rule.allows_address(address.ip())))
            .collect();
        if addresses.is_empty() {
            return Err(ProxyError::PrivateAddress { host: host.clone() });
        }
        let stream = TcpStream::connect(addresses.as_slice()).await.map_err(connect_error)?;
        stream.set_nodelay(true).map_err(connect_error)?;
        Ok(stream)
    };
    timeout(SETUP_TIMEOUT, connect).await.map_err(|elapsed| connect_error(elapsed.into()))?
}
