//! A minimal GraphQL client, because the load generator shares its CPUs with the server.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

#[derive(Clone, Default)]
pub struct Endpoint {
    pub address: String,
    pub token: String,
}

pub struct Connection {
    stream: TcpStream,
    head: String,
    buffer: Vec<u8>,
}

impl Endpoint {
    pub async fn connect(&self) -> Result<Connection> {
        let Self { address, token } = self;
        let stream =
            TcpStream::connect(address).await.with_context(|| format!("cannot reach {address}"))?;
        stream.set_nodelay(true)?;
        let head = format!(
            "POST /graphql HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\
             Content-Type: application/json\r\nContent-Length: "
        );
        Ok(Connection { stream, head, buffer: Vec::with_capacity(16 << 10) })
    }
}

impl Connection {
    /// Returns the response's text, which holds no error. `variables` are the members of a JSON object.
    pub async fn send(&mut self, query: &str, variables: &str) -> Result<&str> {
        let body = format!(r#"{{"query":{},"variables":{{{variables}}}}}"#, Value::from(query));
        self.stream
            .write_all(format!("{}{}\r\n\r\n{body}", self.head, body.len()).as_bytes())
            .await?;
        self.buffer.clear();
        let start = loop {
            ensure!(
                self.stream.read_buf(&mut self.buffer).await? > 0,
                "the server closed the connection"
            );
            if let Some(start) = find_body_start(&self.buffer)? {
                break start;
            }
        };
        let response = str::from_utf8(&self.buffer[start..])?;
        ensure!(
            response.starts_with(r#"{"data":"#) && !response.contains(r#""errors":"#),
            "the server returned {response:.500}"
        );
        Ok(response)
    }

    /// As [`Self::send`], for an response that must hold `text` exactly `times`. Returns `times`.
    pub async fn expect(
        &mut self,
        query: &str,
        variables: &str,
        text: &str,
        times: usize,
    ) -> Result<usize> {
        let response = self.send(query, variables).await?;
        ensure!(
            response.matches(text).count() == times,
            "expected {times} of {text} in {response:.500}"
        );
        Ok(times)
    }

    /// Every `id` in the response.
    pub async fn ids(&mut self, query: &str, variables: &str) -> Result<Vec<String>> {
        let starts = self.send(query, variables).await?.split(r#""id":""#).skip(1);
        Ok(starts.filter_map(|rest| Some(rest.split_once('"')?.0.to_owned())).collect())
    }
}

/// Where the body begins, once all of it has arrived.
fn find_body_start(received: &[u8]) -> Result<Option<usize>> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = response.parse(received)? else { return Ok(None) };
    let Some(length) =
        response.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"))
    else {
        bail!("the response has no Content-Length");
    };
    let length: usize = str::from_utf8(length.value)?.parse()?;
    Ok((received.len() >= start + length).then_some(start))
}
