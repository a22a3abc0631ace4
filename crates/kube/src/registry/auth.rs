//! The two ways in which registries ask for a login, and the tokens of the second.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;
use serde::Deserialize;
use url::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Challenge {
    Basic,
    Bearer { realm: Url, service: Option<String> },
}

impl Challenge {
    /// Picks from the `WWW-Authenticate` headers of a response, preferring tokens.
    pub fn choose<'a>(headers: impl Iterator<Item = &'a str>) -> Option<Self> {
        headers.filter_map(Self::parse).min_by_key(|challenge| *challenge == Self::Basic)
    }

    fn parse(header: &str) -> Option<Self> {
        static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(\w+)\s*=\s*(?:"([^"]*)"|([^,\s]*))"#).expect("the pattern is fixed")
        });
        let (scheme, parameters) = header.split_once(' ').unwrap_or((header, ""));
        let parameter = |name: &str| {
            let found =
                PARAMETER.captures_iter(parameters).find(|c| c[1].eq_ignore_ascii_case(name))?;
            Some(found.get(2).or(found.get(3))?.as_str().to_owned())
        };
        match scheme.to_ascii_lowercase().as_str() {
            "basic" => Some(Self::Basic),
            "bearer" => Some(Self::Bearer {
                realm: parameter("realm")?.parse().ok()?,
                service: parameter("service"),
            }),
            _ => None,
        }
    }
}

pub struct Token {
    pub text: String,
    issued: Instant,
    lifetime: Duration,
}

impl Token {
    pub fn parse(body: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Answer {
            token: Option<String>,
            access_token: Option<String>,
            expires_in: Option<u64>,
        }
        let answer: Answer = serde_json::from_slice(body).ok()?;
        Some(Self {
            text: answer
                .token
                .into_iter()
                .chain(answer.access_token)
                .find(|text| !text.is_empty())?,
            issued: Instant::now(),
            lifetime: Duration::from_secs(answer.expires_in.unwrap_or(60)),
        })
    }

    pub fn header(&self) -> String {
        format!("Bearer {}", self.text)
    }

    /// Renewed early, so that it does not expire on the way.
    pub fn is_fresh(&self) -> bool {
        self.issued.elapsed() < self.lifetime / 4 * 3
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefers_a_token_and_reads_commas_inside_quotes() {
        let headers = [
            r#"Basic realm="x""#,
            r#"bearer scope="repository:a:pull,push",realm="https://auth.example/t?a=b", service=hub"#,
        ];
        let realm = "https://auth.example/t?a=b".parse().unwrap();
        let expected = Challenge::Bearer { realm, service: Some("hub".into()) };
        assert_eq!(Challenge::choose(headers.into_iter()), Some(expected));
        assert_eq!(Challenge::choose(["Negotiate"].into_iter()), None);
    }
}
