//! `urllib.parse.urlsplit`, which takes text apart without judging or normalising it.

pub struct Url<'a> {
    pub scheme: String,
    pub netloc: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

impl<'a> Url<'a> {
    pub fn split(text: &'a str) -> Self {
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|c: char| c.is_ascii_alphabetic())
                && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let (scheme, rest) =
            text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (netloc, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        Self { scheme: scheme.to_ascii_lowercase(), netloc, path, query, fragment }
    }

    pub fn user_and_password(&self) -> (Option<&'a str>, Option<&'a str>) {
        let account = self.netloc.rsplit_once('@').map(|(account, _)| account);
        match account.and_then(|account| account.split_once(':')) {
            Some((user, password)) => (Some(user), Some(password)),
            None => (account, None),
        }
    }

    pub fn host_and_port(&self) -> (&'a str, &'a str) {
        let place = self.netloc.rsplit('@').next().unwrap_or_default();
        match place.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((host, port)) => (host, port.trim_start_matches(':')),
            None => place.split_once(':').unwrap_or((place, "")),
        }
    }
}
