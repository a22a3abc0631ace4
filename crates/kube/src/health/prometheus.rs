//! Prometheus queries whose values must stay within bounds.
//!
//! A query passes only on evidence: at least one series, and a number within the bounds for each.
//! So a misspelt metric, a NaN and a Prometheus that does not answer all fail.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use refit_http::{Client, Method, Request, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use crate::{Api, KubeError, Refusal};

pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_ANSWER: u64 = 32 << 20;
const MOST_SERIES_NAMED: usize = 10;

pub struct Prometheus {
    pub server: Server,
    pub queries: Vec<Query>,
}

pub enum Server {
    /// Reached from the jump host.
    Direct { client: Client, url: Url, authorization: Option<String> },
    /// The path at which the API server's proxy serves it.
    Proxied(String),
}

pub struct Query {
    pub text: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

/// Why a query does not pass.
pub struct Complaint {
    /// The query, on one line.
    pub query: String,
    pub problem: Problem,
}

pub enum Problem {
    /// Prometheus could not be asked, as while it restarts.
    Unanswered(String),
    /// The query itself is at fault, so asking again is of no use.
    Invalid(String),
    /// What it gives that is not within the bounds.
    Gives(String),
}

#[derive(Deserialize)]
struct Answer {
    data: Data,
}

#[derive(Deserialize)]
struct Rejection {
    error: String,
}

#[derive(Deserialize)]
#[serde(tag = "resultType", content = "result", rename_all = "lowercase")]
enum Data {
    Vector(Vec<Series>),
    Scalar(Sample),
    Matrix(IgnoredAny),
    String(IgnoredAny),
}

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    /// A native histogram has none.
    value: Option<Sample>,
}

/// A time, and a number as text.
type Sample = (IgnoredAny, String);

impl Prometheus {
    /// Asks each query once, unless Prometheus fails to answer one.
    pub fn look(&self, api: Api<'_>) -> Vec<Complaint> {
        let mut complaints = Vec::new();
        for query in &self.queries {
            let answer = self.server.ask(api, &query.text);
            let is_away = matches!(answer, Err(Problem::Unanswered(_)));
            let problems = answer.map_or_else(|problem| vec![problem], |data| query.judge(data));
            let line = query.text.split_whitespace().collect::<Vec<_>>().join(" ");
            let complain = |problem| Complaint { query: line.clone(), problem };
            complaints.extend(problems.into_iter().map(complain));
            if is_away {
                break;
            }
        }
        complaints
    }
}

impl Server {
    fn ask(&self, api: Api<'_>, query: &str) -> Result<Data, Problem> {
        let body = match self {
            Self::Direct { client, url, authorization } => {
                ask_directly(client, url, authorization.as_deref(), query)?
            }
            Self::Proxied(root) => ask_through_proxy(api, root, query)?,
        };
        let answer: Answer = serde_json::from_slice(&body).map_err(|error| {
            Problem::Unanswered(format!("the answer is not that of Prometheus' API: {error}"))
        })?;
        Ok(answer.data)
    }
}

fn ask_directly(
    client: &Client,
    root: &Url,
    authorization: Option<&str>,
    query: &str,
) -> Result<Vec<u8>, Problem> {
    let mut request = Request::new(Method::GET, root.clone());
    request.url.set_path(&format!("{}/api/v1/query", root.path().trim_end_matches('/')));
    request.url.query_pairs_mut().append_pair("query", query);
    if let Some(authorization) = authorization {
        request.set_header("Authorization", authorization);
    }
    let unanswered = |error: refit_http::Error| Problem::Unanswered(error.to_string());
    let mut response = client.send(&mut request).map_err(unanswered)?;
    if response.status == StatusCode::BAD_REQUEST {
        let body = response.read_all(LARGEST_ANSWER).map_err(unanswered)?;
        return Err(match serde_json::from_slice::<Rejection>(&body) {
            Ok(rejection) => Problem::Invalid(rejection.error),
            Err(_) => Problem::Unanswered(format!(
                "{} answered 400: {}",
                refit_http::host_of(root),
                String::from_utf8_lossy(&body).lines().next().unwrap_or_default()
            )),
        });
    }
    response.success().and_then(|mut it| it.read_all(LARGEST_ANSWER)).map_err(unanswered)
}

fn ask_through_proxy(api: Api<'_>, root: &str, query: &str) -> Result<Vec<u8>, Problem> {
    let path =
        format!("{root}/api/v1/query?query={}", utf8_percent_encode(query, NON_ALPHANUMERIC));
    // A Service without a ready pod looks like an API server that is away, and the caller waits.
    match api.impatient().run(&["get", "--raw", &path], ANSWER_TIMEOUT) {
        Ok(answer) => Ok(answer.stdout),
        // kubectl does not pass on the reason that Prometheus gives.
        Err(KubeError::Refused { reason: Refusal::Other, message }) => {
            Err(Problem::Invalid(format!("{message}. Try the query in Prometheus to see why")))
        }
        Err(KubeError::Unavailable(causes)) => Err(Problem::Unanswered(causes.join("; "))),
        Err(error) => Err(Problem::Unanswered(error.to_string())),
    }
}

impl Query {
    fn judge(&self, data: Data) -> Vec<Problem> {
        let all = match data {
            Data::Vector(all) => all,
            Data::Scalar(sample) => vec![Series { metric: BTreeMap::new(), value: Some(sample) }],
            Data::Matrix(_) | Data::String(_) => {
                let problem = "it gives a range or a string, and not one number for each series";
                return vec![Problem::Invalid(problem.to_owned())];
            }
        };
        if all.is_empty() {
            return vec![Problem::Gives("no series".to_owned())];
        }
        let mut failing = all.iter().filter_map(|series| self.fault_of(series));
        let mut named: Vec<_> = failing.by_ref().take(MOST_SERIES_NAMED).collect();
        let more = failing.count();
        named.extend((more > 0).then(|| format!("{more} more series out of bounds")));
        named.into_iter().map(Problem::Gives).collect()
    }

    fn fault_of(&self, series: &Series) -> Option<String> {
        let text = series.value.as_ref().map_or("a histogram", |(_, text)| text);
        let fault = match (text.parse().unwrap_or(f64::NAN), self.min, self.max) {
            (value, ..) if value.is_nan() => "not a number".to_owned(),
            (value, Some(min), _) if value < min => format!("below {min}"),
            (value, _, Some(max)) if value > max => format!("above {max}"),
            _ => return None,
        };
        let of = if series.metric.is_empty() { String::new() } else { format!(" for {series}") };
        Some(format!("{text} ({fault}){of}"))
    }
}

/// As Prometheus writes it: `up{job="web"}`.
impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAME: &str = "__name__";
        let labels = self.metric.iter().filter(|(label, _)| *label != NAME);
        let labels: Vec<_> = labels.map(|(label, value)| format!("{label}={value:?}")).collect();
        write!(f, "{}{{{}}}", self.metric.get(NAME).map_or("", String::as_str), labels.join(", "))
    }
}

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = &self.query;
        match &self.problem {
            Problem::Unanswered(cause) => write!(f, "Prometheus cannot be asked: {cause}"),
            Problem::Invalid(cause) => write!(f, "the query `{query}` is refused: {cause}"),
            Problem::Gives(what) => write!(f, "the query `{query}` gives {what}"),
        }
    }
}
