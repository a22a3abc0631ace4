//! `server_list`, and the sections that it names.

use refit_value::Value;
use refit_value::source::Diagnostic;

use super::origin::{Origins, Raw};
use super::parse::Setting;

/// What Red Hat's Automation Hub expects.
const CLIENT_ID: &str = "cloud-services";

#[derive(Clone)]
pub struct GalaxyServer {
    pub name: String,
    pub url: String,
    pub login: Login,
    pub validate_certs: Option<bool>,
    /// Seconds.
    pub timeout: Option<u32>,
}

#[derive(Clone)]
pub enum Login {
    Anonymous,
    Token(String),
    Password {
        username: String,
        password: String,
    },
    /// Exchanged at `auth_url` for an access token, which soon expires.
    RefreshToken {
        auth_url: String,
        client_id: String,
        token: String,
    },
    /// A service account, which logs in at `auth_url` too.
    ClientSecret {
        auth_url: String,
        client_id: String,
        secret: String,
    },
}

pub fn listed(names: &[String], origins: &Origins<'_>) -> Result<Vec<GalaxyServer>, Diagnostic> {
    names.iter().map(|name| server(name, origins)).collect()
}

fn server(name: &str, origins: &Origins<'_>) -> Result<GalaxyServer, Diagnostic> {
    let variable = |key: &str| format!("GALAXY_SERVER_{name}_{key}").to_uppercase();
    let raw = |key: &str| {
        let places = format!("{} galaxy_server.{name}.{key}", variable(key));
        origins.find(&places).filter(|raw| !raw.text.is_empty())
    };
    let text = |key: &str| raw(key).map(|raw| raw.text);
    let lacks = |key: &str| {
        let help = format!("set it in [galaxy_server.{name}], or as ANSIBLE_{}", variable(key));
        Diagnostic::invalid(format!("the Galaxy server `{name}` has no `{key}`")).help(help)
    };
    let client_id = text("client_id").unwrap_or_else(|| CLIENT_ID.into());
    let login = match (text("username"), text("auth_url"), text("client_secret"), text("token")) {
        (Some(username), ..) => {
            Login::Password { username, password: text("password").unwrap_or_default() }
        }
        (_, Some(auth_url), Some(secret), _) => Login::ClientSecret { auth_url, client_id, secret },
        (_, Some(auth_url), _, Some(token)) => Login::RefreshToken { auth_url, client_id, token },
        (_, Some(_), ..) => return Err(lacks("token")),
        (.., Some(token)) => Login::Token(token),
        (_, _, Some(_), _) => return Err(lacks("auth_url")),
        _ if raw("password").is_some() => return Err(lacks("username")),
        _ => Login::Anonymous,
    };
    // A slip must not turn the check of certificates off.
    let switch =
        |raw: Raw| Value::from(&raw.text).to_bool().ok_or_else(|| raw.expected("a boolean"));
    let url = text("url").or_else(|| name.contains("://").then(|| name.to_owned()));
    Ok(GalaxyServer {
        name: name.to_owned(),
        url: url.ok_or_else(|| lacks("url"))?,
        login,
        validate_certs: raw("validate_certs").map(switch).transpose()?,
        timeout: raw("timeout").map(|raw| u32::parse(&raw, &mut Vec::new())).transpose()?,
    })
}
