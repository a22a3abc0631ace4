//! Logins, and finding them where `docker login` leaves them.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::Error;
use super::reference::{DOCKER_HUB, canonical_host};
use crate::source::encoding::as_utf8;

/// The user name that marks the password as an OAuth refresh token.
const TOKEN_USER: &str = "<token>";

#[derive(Clone, Deserialize)]
pub struct Login {
    #[serde(rename = "Username")]
    pub username: String,
    #[serde(rename = "Secret")]
    pub password: String,
}

impl Login {
    pub(super) fn basic(&self) -> String {
        BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password))
    }

    pub(super) fn is_refresh_token(&self) -> bool {
        self.username == TOKEN_USER
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerConfig {
    auths: HashMap<String, Entry>,
    cred_helpers: HashMap<String, String>,
    creds_store: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
}

impl Entry {
    fn login(&self) -> Option<Login> {
        let decoded =
            BASE64_STANDARD.decode(&self.auth).ok().and_then(|b| String::from_utf8(b).ok());
        let (username, password) = if self.identitytoken.is_empty() {
            let pair = decoded.as_deref().and_then(|pair| pair.split_once(':'));
            pair.unwrap_or((&self.username, &self.password))
        } else {
            (TOKEN_USER, self.identitytoken.as_str())
        };
        (!username.is_empty())
            .then(|| Login { username: username.into(), password: password.into() })
    }
}

impl Login {
    /// From the content of a Docker configuration, such as a pull Secret holds.
    pub fn in_docker_config(json: &[u8], registry: &str) -> Option<Self> {
        let config: DockerConfig = serde_json::from_slice(json).ok()?;
        entry_for(&config.auths, registry)?.login()
    }
}

/// `named` must exist; the default file need not.
pub fn from_docker_config(named: Option<&Path>, registry: &str) -> Result<Option<Login>, Error> {
    let Some(path) = named.map(Path::to_owned).or_else(default_path) else { return Ok(None) };
    let text = match fs::read(&path) {
        Err(error) if named.is_none() && error.kind() == io::ErrorKind::NotFound => {
            return Ok(None);
        }
        other => other.map_err(|error| Error::file(&path, error))?,
    };
    // serde's own message may quote a password.
    let config: DockerConfig = serde_json::from_slice(&as_utf8(&text)).map_err(|error| {
        Error::file(&path, format!("line {}: not a valid Docker configuration", error.line()))
    })?;
    let helper = entry_for(&config.cred_helpers, registry).unwrap_or(&config.creds_store);
    let from_helper = if helper.is_empty() { None } else { ask_helper(helper, registry)? };
    Ok(from_helper.or_else(|| entry_for(&config.auths, registry)?.login()))
}

fn default_path() -> Option<PathBuf> {
    let folder =
        env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(folder.or_else(|| Some(env::home_dir()?.join(".docker")))?.join("config.json"))
}

/// Keys are hosts, or URLs such as `https://index.docker.io/v1/`.
fn entry_for<'a, T>(entries: &'a HashMap<String, T>, registry: &str) -> Option<&'a T> {
    let host = |key: &str| {
        let bare = key.split_once("://").map_or(key, |(_, rest)| rest);
        canonical_host(bare.split('/').next().unwrap_or_default())
    };
    entries.get(registry).or_else(|| Some(entries.iter().find(|(key, _)| host(key) == registry)?.1))
}

fn ask_helper(helper: &str, registry: &str) -> Result<Option<Login>, Error> {
    let program = format!("docker-credential-{helper}");
    let failed = |cause: String| Error::Helper { program: program.clone(), cause };
    let server = if registry == DOCKER_HUB { "https://index.docker.io/v1/" } else { registry };
    let mut child = Command::new(&program)
        .arg("get")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| failed(error.to_string()))?;
    if let Some(mut stdin) = child.stdin.take() {
        // A helper that exits without reading tells its reason below.
        let _ = stdin.write_all(server.as_bytes());
    }
    let output = child.wait_with_output().map_err(|error| failed(error.to_string()))?;
    if output.status.success() {
        let login: Login = serde_json::from_slice(&output.stdout)
            .map_err(|_| failed("its answer has no Username and Secret".to_owned()))?;
        return Ok(Some(login).filter(|login| !login.password.is_empty()));
    }
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
    if said.contains("credentials not found") { Ok(None) } else { Err(failed(said)) }
}
