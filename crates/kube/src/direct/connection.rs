//! HTTPS to the API server, spoken on the jump host over connections that a control plane opens.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use refit_host::Host;
use refit_http::{Client, Method, Proxies, Request, Response, Settings, Stream, Trust};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::KubeError;
use crate::api::from_yaml;
use crate::program::text;

pub const JSON: &str = "application/json";
const DIAL_TIMEOUT: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(20);
const LARGEST_ANSWER: u64 = 256 << 20;

/// Logs in as the kubeconfig says. The credentials stay in memory.
#[derive(Clone)]
pub struct Connection {
    client: Arc<Client>,
    server: String,
    token: Option<String>,
}

/// Any other setting, such as a proxy or a login plugin, is for kubectl to honour.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Cluster {
    server: String,
    certificate_authority_data: Option<String>,
    #[serde(default)]
    insecure_skip_tls_verify: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct User {
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    token: Option<String>,
}

impl Connection {
    /// `server` is in place of the kubeconfig's.
    pub fn through(
        host: &Arc<dyn Host>,
        kubeconfig: &str,
        server: Option<&str>,
    ) -> Result<Self, KubeError> {
        // A parser's own message may quote the key.
        let unusable = || KubeError::unreadable(kubeconfig, "only kubectl can log in with it");
        let (cluster, user) = current_context(&host.read(kubeconfig)?).ok_or_else(unusable)?;
        let trust = trust(&cluster, &user).ok_or_else(unusable)?;
        let host = host.clone();
        let dial = move |name: &str, port: u16| -> io::Result<Box<dyn Stream>> {
            let mut socket = host.connect(name, port, DIAL_TIMEOUT).map_err(io::Error::other)?;
            socket.set_read_timeout(Some(SILENCE))?;
            Ok(Box::new(socket))
        };
        let settings =
            Settings { trust, proxies: Proxies::default(), idle_timeout: SILENCE, deadline: None };
        let server = server.unwrap_or(&cluster.server).trim_end_matches('/').to_owned();
        // As in kubectl, a token is never sent in the clear.
        let token = user.token.filter(|_| server.starts_with("https://"));
        Ok(Self { client: Arc::new(Client::over(settings, dial)), server, token })
    }

    /// Fails unless the status is one of success.
    pub fn open(&self, path: &str, accept: &str) -> Result<Response, KubeError> {
        let url = Url::parse(&format!("{}{path}", self.server))
            .map_err(|error| KubeError::unreadable(path, error))?;
        let mut request = Request::new(Method::GET, url);
        request.set_header("Accept", accept);
        request.set_header("Accept-Encoding", "gzip");
        if let Some(token) = &self.token {
            request.set_header("Authorization", &format!("Bearer {token}"));
        }
        self.client
            .send(&mut request)
            .and_then(|it| it.decompressed().success())
            .map_err(unanswered)
    }

    pub fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T, KubeError> {
        self.read_as(path, JSON)
    }

    pub fn read_as<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<T, KubeError> {
        let body = self.open(path, accept)?.read_all(LARGEST_ANSWER).map_err(unanswered)?;
        serde_json::from_slice(&body).map_err(|error| KubeError::unreadable(path, error))
    }
}

fn unanswered(error: refit_http::Error) -> KubeError {
    KubeError::Unavailable(vec![error.to_string()])
}

fn current_context(kubeconfig: &[u8]) -> Option<(Cluster, User)> {
    let kubeconfig: Value = from_yaml("", &text(kubeconfig)).ok()?;
    let entry = |kind: &str, name: &Value| {
        let mut entries = kubeconfig[format!("{kind}s")].as_array()?.iter();
        entries.find(|entry| entry["name"] == *name)?.get(kind)
    };
    let context = entry("context", &kubeconfig["current-context"])?;
    let cluster = Cluster::deserialize(entry("cluster", &context["cluster"])?).ok()?;
    Some((cluster, User::deserialize(entry("user", &context["user"])?).ok()?))
}

fn trust(cluster: &Cluster, user: &User) -> Option<Trust> {
    let decoded = |data: &Option<String>| BASE64_STANDARD.decode(data.as_ref()?).ok();
    let trust = if cluster.insecure_skip_tls_verify {
        Trust::default().verifying(false)
    } else {
        Trust::only(&decoded(&cluster.certificate_authority_data)?)
    };
    if user.client_certificate_data.is_none() {
        return Some(trust);
    }
    let (chain, key) = (decoded(&user.client_certificate_data)?, decoded(&user.client_key_data)?);
    trust.presenting(&chain, &key).ok()
}
