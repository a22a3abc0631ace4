//! Asking a component of the copy over HTTP.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use refit_host::Host;
use refit_http::{Client, Method, Proxies, Request, Settings, Stream, Trust};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::sandbox::Door;
use crate::program::text;

const SILENCE: Duration = Duration::from_secs(90);
const PROBE: Duration = Duration::from_secs(15);
const LARGEST_ANSWER: u64 = 256 << 20;
const ATTEMPTS: u32 = 4;
pub const JSON: &str = "application/json";

pub struct Server {
    client: Client,
    token: Option<String>,
}

/// A request that a kubelet sends to a container.
pub struct Probe {
    pub address: SocketAddr,
    pub is_secure: bool,
    pub path: String,
}

impl Server {
    pub fn new(door: Door, token: Option<String>) -> Self {
        let dial = move |_: &str, _: u16| -> io::Result<Box<dyn Stream>> {
            Ok(Box::new(door.connect(SILENCE)?))
        };
        Self { client: Client::over(settings(), dial), token }
    }

    /// The component that really runs, for its probes.
    pub fn on_node(host: Arc<dyn Host>, address: SocketAddr) -> Self {
        let dial = move |_: &str, _: u16| -> io::Result<Box<dyn Stream>> {
            let socket = host.connect(&address.ip().to_string(), address.port(), PROBE);
            let mut socket = socket.map_err(io::Error::other)?;
            socket.set_read_timeout(Some(PROBE))?;
            Ok(Box::new(socket))
        };
        Self { client: Client::over(settings(), dial), token: None }
    }

    /// The status of a request without the token, if there is an answer.
    pub fn probe(&self, probe: &Probe) -> Option<u16> {
        let scheme = if probe.is_secure { "https" } else { "http" };
        let path = probe.path.trim_start_matches('/');
        let url = Url::parse(&format!("{scheme}://localhost/{path}")).ok()?;
        let mut request = Request::new(Method::GET, url);
        let mut response = self.client.send(&mut request).ok()?;
        response.read_all(LARGEST_ANSWER).ok()?;
        Some(response.status.as_u16())
    }

    /// Whether the status is one of success, and the body.
    fn get(&self, path: &str, accept: &str) -> Result<(bool, Vec<u8>), String> {
        let url = Url::parse(&format!("https://localhost{path}")).map_err(|it| it.to_string())?;
        let mut request = Request::new(Method::GET, url);
        request.set_header("Accept", accept);
        if let Some(token) = &self.token {
            request.set_header("Authorization", &format!("Bearer {token}"));
        }
        let mut response = self.client.send(&mut request).map_err(|it| it.to_string())?;
        let body = response.read_all(LARGEST_ANSWER).map_err(|it| it.to_string())?;
        Ok((response.status.is_success(), body))
    }

    /// Tries a few times, since a server that has just started turns requests away. The error is
    /// the server's own message.
    pub fn read<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<T, String> {
        let mut fault = String::new();
        for attempt in 0..ATTEMPTS {
            std::thread::sleep(Duration::from_millis(500) * attempt);
            fault = match self.get(path, accept) {
                Ok((true, body)) => {
                    return serde_json::from_slice(&body).map_err(|it| it.to_string());
                }
                Ok((false, body)) => {
                    let status: Value = serde_json::from_slice(&body).unwrap_or_default();
                    status["message"].as_str().map_or_else(|| text(&body), str::to_owned)
                }
                Err(fault) => fault,
            };
        }
        Err(fault)
    }

    /// The names of the checks that pass, or else what fails. No KMS plugin can pass its check.
    pub fn health(&self, path: &str) -> Result<Vec<String>, String> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let answer = self.get(&format!("{path}{joint}verbose"), "*/*");
        let (is_success, body) = answer.map_err(|_| "it does not answer".to_owned())?;
        let body = text(&body);
        let checks = |mark| {
            let marked = body.lines().filter_map(move |line| line.strip_prefix(mark));
            marked.filter_map(|line| line.split(' ').next()).map(str::to_owned).collect::<Vec<_>>()
        };
        let (passed, mut failed) = (checks("[+]"), checks("[-]"));
        if !is_success && failed.is_empty() {
            return Err(format!(
                "{path} answers: {}",
                body.split_whitespace().collect::<Vec<_>>().join(" ")
            ));
        }
        failed.retain(|name| !name.starts_with("kms-provider"));
        if failed.is_empty() {
            Ok(passed)
        } else {
            Err(format!("{path} fails {}", failed.join(", ")))
        }
    }
}

/// Only the copy can be behind a door, and a kubelet's probe verifies no certificate either.
fn settings() -> Settings {
    let trust = Trust::default().verifying(false);
    Settings { trust, proxies: Proxies::default(), idle_timeout: SILENCE, deadline: None }
}
