//! Logins, and finding them where `docker login` leaves them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use refit_value::encoding::as_utf8;
use serde::Deserialize;

use super::reference::{DOCKER_HUB, canonical_host};
use super::{Error, Reference};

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
    auths: Option<BTreeMap<String, DockerAuth>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

/// One value of `auths` in Docker's `config.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct DockerAuth {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
}

impl DockerAuth {
    fn login(&self) -> Option<Login> {
        let [auth, username, password, token] =
            [&self.auth, &self.username, &self.password, &self.identitytoken]
                .map(|field| field.as_deref().unwrap_or_default());
        let decoded = BASE64_STANDARD.decode(auth).ok().and_then(|b| String::from_utf8(b).ok());
        let (username, password) = if token.is_empty() {
            let pair = decoded.as_deref().and_then(|pair| pair.split_once(':'));
            pair.unwrap_or((username, password))
        } else {
            (TOKEN_USER, token)
        };
        (!username.is_empty())
            .then(|| Login { username: username.into(), password: password.into() })
    }
}

impl Login {
    /// From the content of a Docker configuration, such as a pull Secret holds.
    pub fn in_docker_config(json: &[u8], image: &Reference) -> Option<Self> {
        let config: DockerConfig = serde_json::from_slice(json).ok()?;
        entry_for(config.auths.as_ref()?, &image.registry, &image.repository)?.1.login()
    }
}

/// The path in the `auths` key that applies to the image, such as `team` for `HOST/team`, or empty.
/// A file that cannot be read is reported when a login is needed.
pub fn login_path(named: Option<&Path>, image: &Reference) -> String {
    let auths = read(named).ok().and_then(|config| config.auths).unwrap_or_default();
    let path = entry_for(&auths, &image.registry, &image.repository).map(|(path, _)| path);
    path.unwrap_or_default().to_owned()
}

pub fn from_docker_config(
    named: Option<&Path>,
    registry: &str,
    path: &str,
) -> Result<Option<Login>, Error> {
    let DockerConfig { auths, cred_helpers, creds_store } = read(named)?;
    let helper = cred_helpers.as_ref().and_then(|all| entry_for(all, registry, path));
    let helper = helper.map(|(_, name)| name).or(creds_store.as_ref());
    let from_helper = match helper.filter(|name| !name.is_empty()) {
        Some(helper) => ask_helper(helper, registry)?,
        None => None,
    };
    Ok(from_helper.or_else(|| entry_for(auths.as_ref()?, registry, path)?.1.login()))
}

/// `named` must exist; the default file need not.
fn read(named: Option<&Path>) -> Result<DockerConfig, Error> {
    let Some(path) = named.map(Path::to_owned).or_else(default_path) else {
        return Ok(DockerConfig::default());
    };
    let text = match fs::read(&path) {
        Err(error) if named.is_none() && error.kind() == io::ErrorKind::NotFound => {
            return Ok(DockerConfig::default());
        }
        other => other.map_err(|error| Error::file(&path, error))?,
    };
    // serde's own message may quote a password.
    serde_json::from_slice(&as_utf8(&text)).map_err(|error| {
        Error::file(&path, format!("line {}: not a valid Docker configuration", error.line()))
    })
}

fn default_path() -> Option<PathBuf> {
    let folder =
        env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(folder.or_else(|| Some(env::home_dir()?.join(".docker")))?.join("config.json"))
}

/// The entry with the longest path that fits, and that path. A key is a host, a host with a path
/// of repositories, or a URL such as `https://index.docker.io/v1/`.
fn entry_for<'a, T>(
    entries: &'a BTreeMap<String, T>,
    registry: &str,
    repository: &str,
) -> Option<(&'a str, &'a T)> {
    let of_host = entries.iter().filter_map(|(key, entry)| {
        let bare = key.split_once("://").map_or(key.as_str(), |(_, rest)| rest);
        let (host, path) = bare.split_once('/').unwrap_or((bare, ""));
        let path = Some(path.trim_matches('/')).filter(|path| !["v1", "v2"].contains(path));
        let path = path.unwrap_or_default();
        // Where no path fits, any login of the host is better than none, as with Docker.
        let rank = (Path::new(repository).starts_with(path), path.len(), key == registry);
        (canonical_host(host) == registry).then_some((rank, (path, entry)))
    });
    of_host.max_by_key(|(rank, _)| *rank).map(|(_, found)| found)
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
