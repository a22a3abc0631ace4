//! The variable `health_prometheus`, and the check of its queries before anything is changed.

use std::path::PathBuf;

use refit_config::expand_user;
use refit_http::{Client, Settings, basic_authorization, take_login};
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};
use url::Url;

use super::session::Session;
use crate::KubeError;
use crate::health::prometheus::{ANSWER_TIMEOUT, Complaint, Problem, Prometheus, Query, Server};
use crate::modules::preflight::Gathered;
use crate::modules::settings;
use crate::preflight::checks;

const VARIABLE: &str = "health_prometheus";

/// Asks the health gate's Prometheus queries once, and refuses to begin unless all pass. When an
/// earlier run's work is finished, only a query that Prometheus rejects is refused, because that
/// work may be why the others fail.
#[derive(Params)]
pub struct HealthQueries {
    /// Where Prometheus is, and the queries, as in the variable `health_prometheus`.
    prometheus: Option<Map>,
    /// This run finishes an earlier one. An upgrade knows that from its record.
    resumed: bool,
    /// Leave what fails to the report of `refit.k8s.preflight`, instead of failing on it.
    defer: bool,
}

refit_module::register!(HealthQueries);

impl Module for HealthQueries {
    const NAMES: &[&str] = &["refit.k8s.health_queries"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let Some(prometheus) = read(cx, self.prometheus)? else { return Ok(Outcome::unchanged()) };
        let is_resumed = self.resumed || session.upgrade().is_ok_and(|upgrade| upgrade.is_resumed);
        let (refusals, awaited): (Vec<_>, Vec<_>) = (prometheus.look(session.api()).into_iter())
            .partition(|it| !is_resumed || matches!(it.problem, Problem::Invalid(_)));
        for complaint in awaited {
            cx.warn(format!("the health gate will wait, since {complaint}"));
        }
        let what = "a Prometheus query of the health gate fails";
        if self.defer {
            let finding =
                |it: &Complaint| checks::HEALTH_QUERY.blocker(what).about(VARIABLE, it.to_string());
            cx.run_state::<Gathered>().findings.lock().extend(refusals.iter().map(finding));
            return Ok(Outcome::unchanged());
        }
        let causes = refusals.iter().map(ToString::to_string).collect();
        session.verdict(KubeError::unless_blocked(what, causes))
    }
}

#[derive(Params)]
struct PrometheusSettings {
    url: Option<String>,
    service: Option<String>,
    token: Option<String>,
    username: Option<String>,
    password: Option<String>,
    ca_file: Option<String>,
    #[param(required)]
    queries: Vec<Value>,
}

#[derive(Params)]
struct QuerySettings {
    query: String,
    min: Option<f64>,
    max: Option<f64>,
}

/// `None` if the variable is empty.
pub fn read(cx: &Context<'_>, variable: Option<Map>) -> Result<Option<Prometheus>, Failure> {
    let Some(variable) = variable.filter(|it| !it.is_empty()) else { return Ok(None) };
    let given: PrometheusSettings = settings::of_variable(VARIABLE, variable)?;
    for secret in [&given.token, &given.password].into_iter().flatten() {
        cx.sink().learn_secret(secret.trim());
    }
    if given.queries.is_empty() {
        return Err(refused("`queries` is empty"));
    }
    let queries = given.queries.iter().map(query).collect::<Result<_, _>>()?;
    let server = match (&given.url, &given.service) {
        (Some(url), None) => given.direct(cx, url)?,
        (None, Some(service)) => given.proxied(service)?,
        _ => return Err(refused("give either `url` or `service`")),
    };
    Ok(Some(Prometheus { server, queries }))
}

impl PrometheusSettings {
    fn direct(&self, cx: &Context<'_>, url: &str) -> Result<Server, Failure> {
        let mut url = (Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")))
            .ok_or_else(|| refused("`url` must be an http:// or https:// address"))?;
        let in_url = take_login(&mut url);
        if let Some((_, password)) = &in_url {
            cx.sink().learn_secret(password);
        }
        let authorization = match (&self.token, &self.username, &self.password, &in_url) {
            (None, None, None, None) => None,
            (Some(token), None, None, None) => Some(format!("Bearer {}", token.trim())),
            (None, Some(user), Some(password), None)
            | (None, None, None, Some((user, password))) => {
                Some(basic_authorization(user, password))
            }
            _ => return Err(refused("give one login: `token`, or `username` with `password`")),
        };
        let mut settings = Settings::of_jump_host(ANSWER_TIMEOUT);
        if let Some(file) = &self.ca_file {
            let pem = cx.files.bytes(&PathBuf::from(expand_user(file)))?;
            settings.trust = (settings.trust.and(&pem))
                .ok_or_else(|| refused(&format!("`ca_file` {file} holds no certificate")))?;
        }
        Ok(Server::Direct { client: Client::new(settings), url, authorization })
    }

    fn proxied(&self, service: &str) -> Result<Server, Failure> {
        if [&self.token, &self.username, &self.password, &self.ca_file]
            .iter()
            .any(|it| it.is_some())
        {
            return Err(refused(
                "the API server's proxy passes on no login and checks no certificate, so `token`, \
                 `username`, `password` and `ca_file` need `url` in place of `service`",
            ));
        }
        let is_plain = |part: &&str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._:".contains(c))
        };
        let parts: Vec<_> = service.trim_end_matches('/').split('/').collect();
        match &parts[..] {
            [namespace, name, prefix @ ..] if name.contains(':') && parts.iter().all(is_plain) => {
                let root = format!("/api/v1/namespaces/{namespace}/services/{name}/proxy");
                Ok(Server::Proxied([&[root.as_str()], prefix].concat().join("/")))
            }
            _ => Err(refused(&format!(
                "`service` must be NAMESPACE/NAME:PORT, such as monitoring/prometheus:9090, not `{service}`"
            ))),
        }
    }
}

fn query(entry: &Value) -> Result<Query, Failure> {
    let fields = entry.as_map().ok_or_else(|| {
        refused(&format!(
            "each query is a dict of `query` with `min` or `max`, not {}",
            entry.repr()
        ))
    })?;
    let QuerySettings { query: text, min, max } =
        settings::of_variable(&format!("{VARIABLE}.queries"), fields.clone())?;
    if min.is_none() && max.is_none() {
        return Err(refused(&format!("the query `{text}` needs `min`, `max` or both")));
    }
    // A bound that is NaN fails this too. It would let every value pass.
    if min.unwrap_or(f64::NEG_INFINITY) <= max.unwrap_or(f64::INFINITY) {
        return Ok(Query { text, min, max });
    }
    Err(refused(&format!("no value is within the bounds of the query `{text}`")))
}

fn refused(problem: &str) -> Failure {
    Failure::new(format!("{VARIABLE}: {problem}"))
}
