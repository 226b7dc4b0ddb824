//! An HTTP server on one thread that never waits for a client, so that none can hold up another.

use std::convert::Infallible;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Beyond this, each new client takes the place of an old one.
const MOST_CLIENTS: usize = 256;
/// Few enough that a flood cannot push a client out before its request has been looked at.
const ACCEPTED_AT_ONCE: usize = 16;
const LONGEST_REQUEST: usize = 16 << 10;
const LONGEST_VISIT: Duration = Duration::from_secs(20);
/// Clients that come this soon after a reading share it, so that they cannot drive the NIC's firmware.
const FRESH_FOR: Duration = Duration::from_millis(250);

const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";
const PLAIN: &str = "text/plain; charset=utf-8";

pub fn serve(listener: &TcpListener, mut metrics: impl FnMut() -> String) -> io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let mut latest: Option<(Instant, Rc<str>)> = None;
    let mut fresh_metrics = || {
        latest.take_if(|(read, _)| read.elapsed() >= FRESH_FOR);
        let (_, text) = latest.get_or_insert_with(|| {
            let text = metrics().into();
            (Instant::now(), text)
        });
        text.clone()
    };
    let mut clients: Vec<Client> = Vec::new();
    loop {
        let mut is_ready = wait(listener, &clients)?.into_iter();
        clients.retain_mut(|client| {
            let is_ready = is_ready.next() == Some(true);
            client.arrived.elapsed() < LONGEST_VISIT && (!is_ready || client.advance(&mut fresh_metrics))
        });
        for _ in 0..ACCEPTED_AT_ONCE {
            match listener.accept().and_then(|(stream, _)| Client::new(stream)) {
                Ok(client) => {
                    if clients.len() >= MOST_CLIENTS {
                        evict(&mut clients);
                    }
                    clients.push(client);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                // Out of descriptors or memory.
                Err(_) if clients.is_empty() => std::thread::sleep(Duration::from_millis(100)),
                Err(_) => evict(&mut clients),
            }
        }
    }
}

/// Drops the oldest client that has asked for nothing yet, or else the oldest.
fn evict(clients: &mut Vec<Client>) {
    clients.remove(clients.iter().position(|client| client.response.is_none()).unwrap_or(0));
}

/// Says for each client whether it can go on.
fn wait(listener: &TcpListener, clients: &[Client]) -> io::Result<Vec<bool>> {
    let wanted = |client: &Client| if client.response.is_some() { PollFlags::OUT } else { PollFlags::IN };
    let of_clients = clients.iter().map(|client| PollFd::new(&client.stream, wanted(client)));
    let mut sockets: Vec<_> = of_clients.chain([PollFd::new(listener, PollFlags::IN)]).collect();
    match poll(&mut sockets, (!clients.is_empty()).then_some(&Timespec { tv_sec: 1, tv_nsec: 0 })) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {
            Ok(sockets.iter().map(|socket| !socket.revents().is_empty()).collect())
        }
        Err(error) => Err(error.into()),
    }
}

struct Client {
    stream: TcpStream,
    arrived: Instant,
    request: Vec<u8>,
    response: Option<Response>,
}

struct Response {
    head: String,
    body: Rc<str>,
    sent: usize,
}

impl Client {
    fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self { stream, arrived: Instant::now(), request: Vec::new(), response: None })
    }

    /// Goes as far as it can without waiting, and says whether there is more to do.
    fn advance(&mut self, metrics: &mut dyn FnMut() -> Rc<str>) -> bool {
        self.exchange(metrics)
            .is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted))
    }

    fn exchange(&mut self, metrics: &mut dyn FnMut() -> Rc<str>) -> io::Result<()> {
        let response = loop {
            if let Some(response) = &mut self.response {
                break response;
            }
            let mut chunk = [0; 4096];
            match self.stream.read(&mut chunk)? {
                0 => return Ok(()),
                count => self.request.extend(&chunk[..count]),
            }
            self.response = respond(&self.request, metrics);
        };
        loop {
            let rest = match response.sent.checked_sub(response.head.len()) {
                Some(sent) => &response.body.as_bytes()[sent..],
                None => &response.head.as_bytes()[response.sent..],
            };
            if rest.is_empty() {
                return Ok(());
            }
            response.sent += self.stream.write(rest)?;
        }
    }
}

/// `None` until the request is whole.
fn respond(request: &[u8], metrics: &mut dyn FnMut() -> Rc<str>) -> Option<Response> {
    let text = String::from_utf8_lossy(request);
    let is_whole = text.contains("\n\r\n") || text.contains("\n\n");
    let mut words = text.lines().next().unwrap_or_default().split(' ');
    let (method, path) = (words.next(), words.next().and_then(|target| target.split('?').next()));
    let is_http = words.next().is_some_and(|version| version.starts_with("HTTP/1."));
    let (status, kind, body) = match (method, path) {
        _ if request.len() > LONGEST_REQUEST => ("431 Request Header Fields Too Large", PLAIN, "".into()),
        _ if !is_whole => return None,
        _ if !is_http => ("400 Bad Request", PLAIN, "".into()),
        (Some("GET" | "HEAD"), Some("/metrics")) => ("200 OK", METRICS, metrics()),
        (Some("GET" | "HEAD"), Some("/")) => ("200 OK", PLAIN, "rocectl export: see /metrics\n".into()),
        (Some("GET" | "HEAD"), _) => ("404 Not Found", PLAIN, "See /metrics\n".into()),
        _ => ("405 Method Not Allowed", PLAIN, "".into()),
    };
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n"
    );
    Some(Response { head, body: if method == Some("HEAD") { "".into() } else { body }, sent: 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_each_kind_of_request() {
        let answer = |request: &str| {
            let response = respond(request.as_bytes(), &mut || "up 1\n".into())?;
            Some(format!("{} {}", &response.head[9..12], response.body))
        };
        assert_eq!(answer("GET /metrics HTTP/1.1\r\nHost: a\r\n"), None);
        assert_eq!(answer("GET /metrics?a=b HTTP/1.1\r\nHost: a\r\n\r\n").unwrap(), "200 up 1\n");
        assert_eq!(answer("HEAD /metrics HTTP/1.0\n\n").unwrap(), "200 ");
        assert!(answer("GET / HTTP/1.1\r\n\r\n").unwrap().starts_with("200 "));
        assert_eq!(answer("GET /other HTTP/1.1\r\n\r\n").unwrap(), "404 See /metrics\n");
        assert_eq!(answer("POST /metrics HTTP/1.1\r\n\r\n").unwrap(), "405 ");
        assert_eq!(answer("hello\n\n").unwrap(), "400 ");
        assert_eq!(answer(&"a".repeat(LONGEST_REQUEST + 1)).unwrap(), "431 ");
    }
}
