//! A DNS server on loopback that answers every query with one DKIM key.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;

const HEADER_LENGTH: usize = 12;
const SERVFAIL: u8 = 2;

pub struct DnsServer {
    pub address: SocketAddr,
    is_failing: Arc<AtomicBool>,
    _task: AbortOnDropHandle<()>,
}

impl DnsServer {
    pub async fn start(public_key: &str) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let (address, is_failing) =
            (socket.local_addr().unwrap(), Arc::new(AtomicBool::new(false)));
        let (record, task_is_failing) = (format!("v=DKIM1; p={public_key}"), is_failing.clone());
        let task = tokio::spawn(async move {
            let mut query = [0; 512];
            loop {
                let (_, peer) = socket.recv_from(&mut query).await.unwrap();
                let record = (!task_is_failing.load(Ordering::Relaxed)).then_some(record.as_str());
                socket.send_to(&build_response(&query, record), peer).await.unwrap();
            }
        });
        Self { address, is_failing, _task: AbortOnDropHandle::new(task) }
    }

    pub fn set_failing(&self, is_failing: bool) {
        self.is_failing.store(is_failing, Ordering::Relaxed);
    }
}

fn build_response(query: &[u8], record: Option<&str>) -> Vec<u8> {
    let name_length = query[HEADER_LENGTH..].iter().position(|byte| *byte == 0).unwrap() + 1;
    let mut response = query[..HEADER_LENGTH + name_length + 4].to_vec();
    let (code, answer_count) = if record.is_some() { (0, 1) } else { (SERVFAIL, 0) };
    response[2..HEADER_LENGTH].copy_from_slice(&[
        0x81,
        0x80 | code,
        0,
        1,
        0,
        answer_count,
        0,
        0,
        0,
        0,
    ]);
    if let Some(record) = record {
        let length = u8::try_from(record.len()).unwrap();
        // A pointer to the queried name, type TXT, class IN, a TTL of 60 s, and the two lengths.
        response.extend([0xC0, 12, 0, 16, 0, 1, 0, 0, 0, 60, 0, length + 1, length]);
        response.extend(record.bytes());
    }
    response
}
