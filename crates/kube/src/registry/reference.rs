use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

use super::{Digest, Error};

pub(super) const DOCKER_HUB: &str = "docker.io";

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}

static HOST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?$"));
static COMPONENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$"));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}$"));

const BAD_HOST: &str = "the registry must be HOST or HOST:PORT";
const BAD_PATH: &str = "the path may hold only lowercase letters, digits and . _ - /";

/// An image's full name. It has a tag, a digest or both.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reference {
    pub registry: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<Digest>,
}

impl Reference {
    /// The manifest or blob with this digest in the same repository.
    pub fn at(&self, digest: &Digest) -> Self {
        Self { tag: None, digest: Some(digest.clone()), ..self.clone() }
    }

    /// The name to push to: the tag where there is one.
    pub fn unpinned(&self) -> Self {
        Self { digest: self.digest.clone().filter(|_| self.tag.is_none()), ..self.clone() }
    }

    /// What names this image in its repository. A digest wins over a tag.
    pub fn selector(&self) -> String {
        self.digest.as_ref().map(Digest::to_string).or_else(|| self.tag.clone()).unwrap_or_default()
    }

    /// The last component of the path.
    pub fn base_name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// This image's tag and digest, at `prefix/path`.
    pub fn under(&self, prefix: &Prefix, path: &str) -> Self {
        let Prefix { registry, path: repository } = prefix.join(path);
        Self { registry, repository, ..self.clone() }
    }
}

/// Docker's rule for telling a registry from the first component of a path.
fn names_a_host(component: &str) -> bool {
    component.contains(['.', ':']) || component == "localhost"
}

pub(super) fn canonical_host(host: &str) -> String {
    match host.to_ascii_lowercase().as_str() {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB.to_owned(),
        other => other.to_owned(),
    }
}

fn is_path(path: &str) -> bool {
    path.split('/').all(|component| COMPONENT.is_match(component))
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |reason| Error::Invalid { what: "image name", text: text.to_owned(), reason };
        if text.contains("://") {
            return Err(invalid("leave out the scheme"));
        }
        let (name, digest) = match text.split_once('@') {
            Some((name, digest)) => (name, Some(digest.parse()?)),
            None => (text, None),
        };
        let (host, rest) = name
            .split_once('/')
            .filter(|(first, _)| names_a_host(first))
            .unwrap_or((DOCKER_HUB, name));
        let (path, tag) = match rest.split_once(':') {
            Some((path, tag)) => (path, Some(tag)),
            None => (rest, digest.is_none().then_some("latest")),
        };
        if !HOST.is_match(host) {
            return Err(invalid(BAD_HOST));
        }
        if !is_path(path) {
            return Err(invalid(BAD_PATH));
        }
        if tag.is_some_and(|tag| !TAG.is_match(tag)) {
            return Err(invalid("the tag may hold only letters, digits and . _ -"));
        }
        let registry = canonical_host(host);
        let library = if registry == DOCKER_HUB && !path.contains('/') { "library/" } else { "" };
        let repository = format!("{library}{path}");
        Ok(Self { registry, repository, tag: tag.map(str::to_owned), digest })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry, self.repository)?;
        if let Some(tag) = &self.tag {
            write!(f, ":{tag}")?;
        }
        self.digest.as_ref().map_or(Ok(()), |digest| write!(f, "@{digest}"))
    }
}

/// A registry, or a folder of repositories in one: `HOST[:PORT][/PATH]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prefix {
    pub registry: String,
    pub path: String,
}

impl Prefix {
    pub fn join(&self, path: &str) -> Self {
        let path = format!("{}/{path}", self.path).trim_matches('/').to_owned();
        Self { registry: self.registry.clone(), path }
    }

    /// Whether `text` begins with a registry, and is not a bare path.
    pub fn is_absolute(text: &str) -> bool {
        text.split('/').next().is_some_and(names_a_host)
    }
}

impl FromStr for Prefix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |reason| Error::Invalid { what: "registry", text: text.to_owned(), reason };
        if text.starts_with("http://") {
            return Err(invalid("leave out http://, and list the host in insecure_registries"));
        }
        let bare = text.trim_start_matches("https://").trim_end_matches('/');
        let (host, path) = bare.split_once('/').unwrap_or((bare, ""));
        if !HOST.is_match(host) {
            return Err(invalid(BAD_HOST));
        }
        if !path.is_empty() && !is_path(path) {
            return Err(invalid(BAD_PATH));
        }
        Ok(Self { registry: canonical_host(host), path: path.to_owned() })
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.path.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.registry, self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completes_names_as_docker_does() {
        for (short, full) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("calico/node:v3.29.1", "docker.io/calico/node:v3.29.1"),
            ("index.docker.io/nginx:1", "docker.io/library/nginx:1"),
            ("localhost/a", "localhost/a:latest"),
            ("[::1]:5000/a/b:c", "[::1]:5000/a/b:c"),
        ] {
            assert_eq!(short.parse::<Reference>().unwrap().to_string(), full);
        }
    }

    #[test]
    fn refuses_malformed_names() {
        for text in
            ["", "a.b/", "a.b/Upper", "a.b/../c", "a:b:c", "a@sha256:0", "https://a.b/c", "a b"]
        {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
