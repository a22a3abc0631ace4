//! An HTTP server on loopback that stands in front of one real server, and misbehaves on request.
//! It also serves as a forward proxy, to that server only, and as a slow link to an sshd.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::sshd::Sshd;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub target: String,
    /// By lowercase name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
    pub arrived: Instant,
}

impl Request {
    pub fn is(&self, method: &str, part_of_target: &str) -> bool {
        self.method == method && self.target.contains(part_of_target)
    }

    pub fn authorization(&self) -> Option<&str> {
        self.headers.get("authorization").map(String::as_str)
    }
}

pub enum Action {
    Pass,
    /// A status, one header line or none, and a body.
    Answer(u16, String, Vec<u8>),
    /// Passes the request on, and hangs up before the end of the answer.
    Cut,
    /// Passes the request on, and changes the last byte of the answer.
    Corrupt,
    /// Says nothing until the client gives up.
    Stall,
    /// As `Stall`, after the head of a successful answer.
    Begin,
}

impl Action {
    pub fn status(status: u16, header: impl Into<String>) -> Self {
        Self::Answer(status, header.into(), Vec::new())
    }
}

pub struct Relay {
    pub address: String,
    seen: Arc<Mutex<Vec<Request>>>,
    closed: Arc<AtomicBool>,
}

impl Relay {
    pub fn start(
        server: &str,
        decide: impl Fn(&Request) -> Action + Send + Sync + 'static,
    ) -> Self {
        let (server, seen) = (server.to_owned(), Arc::<Mutex<Vec<Request>>>::default());
        let all = Arc::clone(&seen);
        let decide = move |request: &Request| {
            all.lock().push(request.clone());
            decide(request)
        };
        Self::listen(seen, move |client| serve(client, &server, &decide))
    }

    /// Passes bytes to a loopback port and back, each way `delay` late. Answers wait while `holds`.
    pub fn link(
        port: u16,
        delay: Duration,
        holds: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::listen(Arc::default(), move |client| {
            let server = TcpStream::connect(("127.0.0.1", port))?;
            thread::scope(|scope| {
                scope.spawn(|| carry(&server, &client, delay, &holds).ok());
                carry(&client, &server, delay, &|| false)
            })
        })
    }

    /// As [`Sshd::host_vars`], but through this link.
    pub fn host_vars(&self, sshd: &Sshd, account: &str) -> String {
        let (_, port) = self.address.split_once(':').unwrap();
        sshd.host_vars(account).replace(&format!("port={}", sshd.port), &format!("port={port}"))
    }

    fn listen(
        seen: Arc<Mutex<Vec<Request>>>,
        serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let relay = Self { address, seen, closed: Arc::default() };
        let closed = relay.closed.clone();
        thread::spawn(move || {
            thread::scope(|scope| {
                for client in
                    listener.incoming().flatten().take_while(|_| !closed.load(Ordering::SeqCst))
                {
                    // A client that hangs up is part of many tests.
                    scope.spawn(|| serve(client).ok());
                }
            });
        });
        relay
    }

    pub fn seen(&self) -> Vec<Request> {
        self.seen.lock().clone()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(&self.address);
    }
}

fn serve(
    mut client: TcpStream,
    server: &str,
    decide: &dyn Fn(&Request) -> Action,
) -> io::Result<()> {
    let request = read_request(&client)?;
    let answer = match decide(&request) {
        Action::Pass if request.method == "CONNECT" => return tunnel(&client, server),
        Action::Pass => forward(&request, server)?,
        Action::Answer(status, header, body) => {
            let length = format!("Connection: close\r\nContent-Length: {}\r\n{header}", body.len());
            [format!("HTTP/1.1 {status} -\r\n{}\r\n\r\n", length.trim_end()).into_bytes(), body]
                .concat()
        }
        Action::Cut => {
            forward(&request, server).map(|answer| answer[..answer.len() - 20].to_vec())?
        }
        Action::Corrupt => {
            let mut answer = forward(&request, server)?;
            *answer.last_mut().unwrap() ^= 1;
            answer
        }
        Action::Begin => {
            client.write_all(b"HTTP/1.1 200 -\r\nTransfer-Encoding: chunked\r\n\r\n")?;
            return client.read_to_end(&mut Vec::new()).map(drop);
        }
        Action::Stall => return client.read_to_end(&mut Vec::new()).map(drop),
    };
    client.write_all(&answer)
}

fn read_request(client: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(client);
    let lines: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let [method, target, _] = lines.first().map_or(vec![], |line| line.split(' ').collect())[..]
    else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let fields = lines.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> =
        fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    Ok(Request {
        method: method.into(),
        target: target.into(),
        headers,
        body,
        arrived: Instant::now(),
    })
}

pub fn forward(request: &Request, server: &str) -> io::Result<Vec<u8>> {
    let mut head = vec![format!("{} {} HTTP/1.1", request.method, request.target)];
    head.extend(request.headers.iter().map(|(name, value)| format!("{name}: {value}")));
    head.push("Connection: close\r\n\r\n".into());
    let mut stream = TcpStream::connect(server)?;
    stream.write_all(&[head.join("\r\n").as_bytes(), &request.body].concat())?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).map(|_| answer)
}

fn tunnel(mut client: &TcpStream, server: &str) -> io::Result<()> {
    let server = &TcpStream::connect(server)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let pump = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = io::copy(&mut from, &mut to);
        to.shutdown(Shutdown::Write)
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(server, client).ok());
        pump(client, server)
    })
}

/// What was sent before a hang-up still arrives.
fn carry(
    mut from: &TcpStream,
    mut to: &TcpStream,
    delay: Duration,
    holds: &(dyn Fn() -> bool + Sync),
) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, under_way) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                _ = sender.send((Instant::now() + delay, buffer[..count].to_vec()));
            }
        });
        for (due, bytes) in under_way {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            while holds() {
                thread::sleep(Duration::from_millis(5));
            }
            _ = to.write_all(&bytes);
        }
        to.shutdown(Shutdown::Write)
    })
}
