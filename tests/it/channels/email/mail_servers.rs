//! Dovecot and Postfix on loopback, with a Maildir for each mailbox.

use std::fs;
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use mail_parser::{Message, MessageParser};
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use super::dns_server::DnsServer;
use crate::channels::platforms::SECRET;
use crate::manual::in_project;
use crate::support::wait_until;

const MAIL_USER_ID: u32 = 65534;

pub struct Ports {
    pub imap: u16,
    pub imaps: u16,
    pub smtp: u16,
    pub smtps: u16,
    /// Takes mail from correspondents, without TLS or a login.
    mx: u16,
}

pub struct MailServers {
    pub dovecot: Daemon,
    pub postfix: Daemon,
    pub dns: DnsServer,
    pub ports: Ports,
    directory: TempDir,
}

pub struct Daemon {
    command: Command,
    child: Option<Child>,
    port: u16,
}

impl Daemon {
    fn new(program: &str, arguments: &[&str], configuration: &Path, port: u16) -> Self {
        let mut command = Command::new(program);
        command.args(arguments).arg(configuration).stdin(Stdio::null()).stdout(Stdio::null());
        Self { command, child: None, port }
    }

    pub async fn start(&mut self) {
        let child = self.child.insert(self.command.spawn().unwrap());
        wait_until("a mail server to listen", async || {
            assert_eq!(child.try_wait().unwrap(), None, "{:?} did not start", self.command);
            TcpStream::connect(("127.0.0.1", self.port)).await.is_ok()
        })
        .await;
    }

    pub async fn stop(&mut self) {
        self.terminate().unwrap().wait().await.unwrap();
        let is_closed = async || TcpStream::connect(("127.0.0.1", self.port)).await.is_err();
        wait_until("a mail server to stop", is_closed).await;
    }

    /// Signals the whole group, because Dovecot's sessions outlive its main process.
    fn terminate(&mut self) -> Option<Child> {
        let child = self.child.take()?;
        kill_process_group(Pid::from_raw(child.id()? as i32)?, Signal::TERM).ok()?;
        Some(child)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.terminate();
    }
}

impl MailServers {
    pub async fn start() -> Self {
        Self::start_with("").await
    }

    /// `dovecot_settings` is appended to `dovecot.conf`.
    pub async fn start_with(dovecot_settings: &str) -> Self {
        let (directory, fixtures) = (TempDir::new().unwrap(), in_project("tests/fixtures/mail"));
        let path = directory.path();
        let output = Command::new("sh").arg(fixtures.join("prepare.sh")).current_dir(path).output();
        let output = output.await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let [imap, imaps, smtp, smtps, mx] = reserve_ports();
        for (name, suffix) in
            [("dovecot.conf", dovecot_settings), ("main.cf", ""), ("master.cf", "")]
        {
            let mut text = fs::read_to_string(fixtures.join(name)).unwrap() + suffix;
            text =
                text.replace("@DIRECTORY@", path.to_str().unwrap()).replace("@PASSWORD@", SECRET);
            for (key, port) in
                [("IMAP", imap), ("IMAPS", imaps), ("SMTP", smtp), ("SMTPS", smtps), ("MX", mx)]
            {
                text = text.replace(&format!("@{key}_PORT@"), &port.to_string());
            }
            fs::write(path.join(name), text).unwrap();
            // Postfix waits while its configuration is less than a second old.
            set_age(&path.join(name), Duration::from_mins(1));
        }
        let mut dovecot =
            Daemon::new("/usr/sbin/dovecot", &["-F", "-c"], &path.join("dovecot.conf"), imap);
        // Postfix creates its process group itself.
        dovecot.command.process_group(0);
        let mut postfix = Daemon::new("/usr/lib/postfix/sbin/master", &["-c"], path, mx);
        tokio::join!(dovecot.start(), postfix.start());
        let dns = DnsServer::start(&fs::read_to_string(path.join("dkim.public")).unwrap()).await;
        Self { dovecot, postfix, dns, ports: Ports { imap, imaps, smtp, smtps, mx }, directory }
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// The table of the account `name`, without its credentials. It has TLS from the start.
    pub fn format_account_without_credentials(&self, name: &str) -> String {
        format!(
            "[email.{name}]\naddress = '{name}@patchbay.test'\nca_file = {:?}\ndns_server = '{}'\n\
             imap_server = '127.0.0.1:{}'\nsmtp_server = '127.0.0.1:{}'\n",
            self.get_path("ca.pem"),
            self.dns.address,
            self.ports.imaps,
            self.ports.smtps
        )
    }

    pub fn format_account(&self, name: &str) -> String {
        self.format_account_without_credentials(name) + "password.file = 'secret'\n"
    }

    /// Returns `mail` with a DKIM signature of `domain`, which dkimpy computes.
    pub async fn sign(&self, domain: &str, mail: &str) -> String {
        let mut command = Command::new("/usr/bin/dkimsign");
        command.args(["test", domain]).arg(self.get_path("dkim.key"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(mail.as_bytes()).await.unwrap();
        let signed = String::from_utf8(child.wait_with_output().await.unwrap().stdout).unwrap();
        assert!(signed.starts_with("DKIM-Signature:"), "{signed}");
        signed
    }

    /// Sends `mail`, which has no line that starts with a dot, through Postfix.
    pub async fn send(&self, account: &str, mail: &str) {
        let mut stream =
            BufStream::new(TcpStream::connect(("127.0.0.1", self.ports.mx)).await.unwrap());
        let commands = [
            String::new(),
            "HELO client.test\r\n".to_owned(),
            "MAIL FROM:<ada@partner.test>\r\n".to_owned(),
            format!("RCPT TO:<{account}@patchbay.test>\r\n"),
            "DATA\r\n".to_owned(),
            format!("{mail}.\r\n"),
        ];
        for command in commands {
            stream.write_all(command.as_bytes()).await.unwrap();
            stream.flush().await.unwrap();
            let mut response = String::new();
            stream.read_line(&mut response).await.unwrap();
            assert!(response.starts_with(['2', '3']), "{response}");
        }
    }

    /// Writes `mail` into the Maildir of `user`, as if it had arrived `age` ago.
    pub fn store(&self, user: &str, name: &str, mail: impl AsRef<[u8]>, age: Duration) {
        let maildir = self.get_path("mail").join(user);
        let temporary = maildir.join("tmp").join(name);
        for directory in ["", "tmp", "new", "cur"].map(|it| maildir.join(it)) {
            fs::create_dir_all(&directory).unwrap();
            chown(directory, Some(MAIL_USER_ID), None).unwrap();
        }
        fs::write(&temporary, mail).unwrap();
        chown(&temporary, Some(MAIL_USER_ID), None).unwrap();
        set_age(&temporary, age);
        fs::rename(temporary, maildir.join("new").join(name)).unwrap();
    }

    /// Oldest first. A name ends with the mail's flags.
    pub fn list_mail_files(&self, user: &str) -> Vec<PathBuf> {
        let directories = ["new", "cur"].map(|name| self.get_path("mail").join(user).join(name));
        let entries = directories.into_iter().flat_map(fs::read_dir).flatten();
        let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
        paths.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        paths
    }

    /// Waits until `user` has exactly `count` mails, and returns the newest.
    pub async fn wait_for_mail(&self, user: &str, count: usize) -> Message<'static> {
        let poll = async || Some(self.list_mail_files(user)).filter(|paths| paths.len() >= count);
        let paths = wait_until(&format!("{count} mails for {user}"), poll).await;
        assert_eq!(paths.len(), count);
        MessageParser::new().parse_owned(fs::read(&paths[count - 1]).unwrap()).unwrap()
    }

    /// Deletes Dovecot's index of `user`, as a migration does. The mails get new UIDs under a new
    /// `UIDVALIDITY`.
    pub fn reset_uids(&self, user: &str, uid_validity: u32) {
        let maildir = self.get_path("mail").join(user);
        for entry in fs::read_dir(&maildir).unwrap().map(Result::unwrap) {
            if entry.file_name().to_string_lossy().starts_with("dovecot") {
                fs::remove_file(entry.path()).unwrap();
            }
        }
        let list = maildir.join("dovecot-uidlist");
        fs::write(&list, format!("3 V{uid_validity} N1\n")).unwrap();
        chown(list, Some(MAIL_USER_ID), None).unwrap();
    }
}

pub fn set_age(path: &Path, age: Duration) {
    fs::File::open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

/// Returns free ports below the ephemeral range, which no other test can take during a restart.
fn reserve_ports<const COUNT: usize>() -> [u16; COUNT] {
    use std::sync::atomic::{AtomicU16, Ordering};
    static NEXT_OFFSET: AtomicU16 = AtomicU16::new(0);
    let first_port = 10_000 + (std::process::id() % 200) as u16 * 100;
    let candidates =
        std::iter::repeat_with(|| first_port + NEXT_OFFSET.fetch_add(1, Ordering::Relaxed));
    let mut free_ports =
        candidates.filter(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok());
    std::array::from_fn(|_| free_ports.next().unwrap())
}
