//! A PostgreSQL that a test may stop, and a proxy that it may cut.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use url::Url;

use crate::support::TestDatabase;
use crate::support::wait_until;

/// PostgreSQL rejects to run as root.
const NOBODY: u32 = 65534;

pub struct Cluster {
    folder: TempDir,
    port: u16,
    server: Option<Child>,
}

impl Cluster {
    pub async fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().port();
        let mut cluster = Self { folder: TempDir::new().unwrap(), port, server: None };
        if geteuid().is_root() {
            chown(cluster.folder.path(), Some(NOBODY), None).unwrap();
        }
        let options = ["--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8"];
        assert!(cluster.program("initdb").args(options).status().unwrap().success());
        cluster.resume().await;
        cluster
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    pub async fn resume(&mut self) {
        let options = ["-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()];
        self.server = Some(self.program("postgres").args(options).spawn().unwrap());
        wait_until("PostgreSQL is up", async || PgConnection::connect(&self.url()).await.is_ok())
            .await;
    }

    /// SIGINT is a clean stop. After SIGQUIT it recovers as from a crash.
    pub fn stop(&mut self, signal: Signal) {
        if let Some(mut server) = self.server.take() {
            kill_process(Pid::from_child(&server), signal).unwrap();
            server.wait().unwrap();
        }
    }

    fn program(&self, name: &str) -> Command {
        // Debian keeps the server's programs off the path.
        let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let found = debian.map(|version| version.path().join("bin").join(name)).max();
        let mut command = Command::new(found.unwrap_or(name.into()));
        command
            .current_dir(self.folder.path())
            .env("PGDATA", self.folder.path())
            .env("LC_ALL", "C");
        command.stdout(Stdio::null()).stderr(Stdio::null());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop(Signal::QUIT);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Open,
    Closed,
    /// The node's connections stay open, but never carry a byte again.
    Silent,
    /// The same, but new connections work.
    SilentSoFar,
    /// A commit goes through, and its answer does not.
    LosesCommits,
}

pub struct Proxy {
    pub url: String,
    link: watch::Sender<Link>,
}

impl Proxy {
    pub async fn start(db: &TestDatabase) -> Self {
        let mut url = Url::parse(&db.url).unwrap();
        let upstream = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        url.set_query(Some("sslmode=disable"));
        let (link, state) = watch::channel(Link::Open);
        tokio::spawn(async move {
            while let Ok((node, _)) = listener.accept().await {
                tokio::spawn(relay(node, upstream.clone(), state.clone()));
            }
        });
        Self { url: url.into(), link }
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }
}

async fn relay(
    mut node: TcpStream,
    upstream: String,
    mut link: watch::Receiver<Link>,
) -> Option<()> {
    let mut server = TcpStream::connect(upstream).await.ok()?;
    node.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let is_old = *link.borrow() == Link::Open;
    loop {
        let state = *link.borrow_and_update();
        match state {
            Link::Closed => return None,
            Link::Silent => std::future::pending().await,
            Link::SilentSoFar if is_old => std::future::pending().await,
            _ => {}
        }
        tokio::select! {
            biased;
            changed = link.changed() => changed.ok()?,
            read = node.read(&mut up) => {
                server.write_all(&up[..read.ok().filter(|read| *read > 0)?]).await.ok()?;
            }
            read = server.read(&mut down) => {
                let bytes = &down[..read.ok().filter(|read| *read > 0)?];
                if state == Link::LosesCommits && bytes.windows(7).any(|tag| tag == b"COMMIT\0") {
                    return None;
                }
                node.write_all(bytes).await.ok()?;
            }
        }
    }
}
