//! The proxy that the node's and the task's environment name.

use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use refit_host::{Host, Socket};
use refit_module::{Context, Failure};
use url::Url;

use super::{credentials, transport, unanswered};

const LONGEST_ANSWER: usize = 16 << 10;

pub struct Proxy(Url);

impl Proxy {
    pub fn for_url(cx: &Context<'_>, url: &Url) -> Result<Option<Self>, Failure> {
        let setting = |name: &str| -> Result<_, Failure> {
            Ok(cx.node_variable(name)?.or(cx.node_variable(&name.to_uppercase())?))
        };
        let address = setting(&format!("{}_proxy", url.scheme()))?.unwrap_or_default();
        if address.is_empty() || is_exempt(url, &setting("no_proxy")?.unwrap_or_default()) {
            return Ok(None);
        }
        let address = if address.contains("://") { address } else { format!("http://{address}") };
        let proxy = Url::parse(&address).ok().filter(|proxy| proxy.scheme() == "http");
        proxy
            .map(|proxy| Some(Self(proxy)))
            .ok_or_else(|| unanswered("the proxy is not an http:// address"))
    }

    pub fn connect(
        &self,
        host: &dyn Host,
        url: &Url,
        timeout: Duration,
    ) -> Result<Box<dyn Socket>, Failure> {
        let mut socket = transport::connect(host, &self.0, timeout)?;
        let login = credentials::in_url(&self.0)
            .map(|(user, password)| credentials::basic(&user, &password));
        let login =
            login.map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
        if url.scheme() == "http" {
            let origin = Some(url.origin().ascii_serialization());
            return Ok(Box::new(Forwarded { socket, origin, login }));
        }
        let target =
            format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(443));
        socket.set_read_timeout(Some(timeout)).map_err(unanswered)?;
        let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n");
        socket.write_all(request.as_bytes()).map_err(unanswered)?;
        let (mut answer, mut byte) = (String::new(), [0]);
        while !answer.ends_with("\r\n\r\n") && answer.len() < LONGEST_ANSWER {
            socket.read_exact(&mut byte).map_err(unanswered)?;
            answer.push(byte[0].into());
        }
        match answer.lines().next().and_then(|line| line.split_once(' ')).unwrap_or_default().1 {
            status if status.starts_with("200") => Ok(socket),
            status => Err(unanswered(format!("Tunnel connection failed: {status}"))),
        }
    }
}

fn is_exempt(url: &Url, no_proxy: &str) -> bool {
    let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let with_port = format!("{name}:{}", url.port_or_known_default().unwrap_or_default());
    no_proxy.split(',').map(|entry| entry.trim().trim_start_matches('.')).any(|entry| {
        let network = entry.parse::<IpNet>().ok().zip(name.parse::<IpAddr>().ok());
        ["*", name, &with_port].contains(&entry)
            || name.strip_suffix(entry).is_some_and(|rest| rest.ends_with('.'))
            || network.is_some_and(|(network, address)| network.contains(&address))
    })
}

/// Plain HTTP goes to a proxy with the whole URL in its first line. ureq would tunnel it, which many proxies forbid.
struct Forwarded {
    socket: Box<dyn Socket>,
    /// Until the first line is sent.
    origin: Option<String>,
    login: String,
}

impl Write for Forwarded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(origin) = self.origin.take() else { return self.socket.write(bytes) };
        let line = bytes.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let absolute = String::from_utf8_lossy(line).replacen(" /", &format!(" {origin}/"), 1);
        self.socket.write_all((absolute + &self.login).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

impl Read for Forwarded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket.read(buffer)
    }
}

impl Socket for Forwarded {
    fn set_read_timeout(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        self.socket.set_read_timeout(timeout)
    }
}
