//! The entries of `requirements.yml`, in each of Ansible's spellings.

use std::fmt;
use std::path::Path;

use refit_value::Value;
use refit_value::source::{Diagnostic, Position, Problem, Source, did_you_mean};
use refit_value::yaml::{self, Node};
use serde::{Deserialize, Serialize};

use super::{Result, without_logins};

const ARCHIVE_ENDINGS: [&str; 3] = [".tar.gz", ".tgz", ".tar"];
const MAX_INCLUDES: u8 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Role,
    Collection,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Role { "role" } else { "collection" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Git,
    Url,
    /// A folder or an archive.
    Path,
    Galaxy,
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub kind: Kind,
    pub(super) via: Via,
    pub(super) source: String,
    /// A git revision, a release, or for a collection a range.
    pub version: Option<String>,
    /// A collection that is not from Galaxy names itself.
    pub name: Option<String>,
    /// The one server to ask, by its name in `server_list` or its address.
    pub(super) server: Option<String>,
    /// The `server` of what depends on it, which is asked before the usual ones.
    pub(super) dependents_server: Option<String>,
    pub(super) position: Option<Position>,
    pub warning: Option<Diagnostic>,
}

impl Requirement {
    pub fn read_file(path: &Path) -> Result<Vec<Self>> {
        read_file(path, MAX_INCLUDES)
    }

    /// An entry, or its short form as text.
    pub fn new(kind: Kind, entry: &Value) -> Result<Self> {
        match kind {
            Kind::Role => Self::role(entry),
            Kind::Collection => Self::collection(entry),
        }
    }

    fn role(entry: &Value) -> Result<Self> {
        let named = field(entry, "name").or_else(|| field(entry, "role"));
        let written = entry.as_str().map(str::to_owned).or_else(|| field(entry, "src"));
        let line = written.clone().or_else(|| named.clone()).filter(|line| !line.is_empty());
        let line = line.ok_or_else(|| Diagnostic::invalid("a role needs a `src` or a `name`"))?;
        let mut parts = line.split(',').map(|part| part.trim().to_owned());
        let source = parts.next().unwrap_or_default();
        let via = match field(entry, "scm").as_deref() {
            Some("git") => Via::Git,
            Some(scm) => return Err(Diagnostic::unsupported(format!("refit has no `scm: {scm}`"))),
            None => guess(&source),
        };
        let version = parts.next().filter(|it| !it.is_empty()).or_else(|| field(entry, "version"));
        let name = named.filter(|_| written.is_some()).or_else(|| parts.next());
        let name = name.unwrap_or_else(|| {
            let last = source.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
            let mut endings = ARCHIVE_ENDINGS.into_iter().chain([".git"]);
            endings.find_map(|end| last.strip_suffix(end)).unwrap_or(last).to_owned()
        });
        let source = source.trim_start_matches("git+").to_owned();
        let (kind, name) = (Kind::Role, Some(name));
        Ok(Self {
            kind,
            via,
            source,
            version,
            name,
            server: None,
            dependents_server: None,
            position: None,
            warning: None,
        })
    }

    fn collection(entry: &Value) -> Result<Self> {
        let written = entry.as_str().map(str::to_owned).or_else(|| field(entry, "name"));
        let (kind, server) = (field(entry, "type"), field(entry, "source"));
        let (written, server) = match kind.as_deref() {
            None | Some("galaxy") if written.is_some() => (written, server),
            _ => (server.or(written), None),
        };
        let line = written.ok_or_else(|| Diagnostic::invalid("a collection needs a `name`"))?;
        let via = match kind.as_deref() {
            None if line.contains('/') || is_archive(&line) => guess(&line),
            None if line.starts_with('.') || !line.contains('.') => Via::Path,
            None | Some("galaxy") => Via::Galaxy,
            Some("git") => Via::Git,
            Some("url") => Via::Url,
            Some("file" | "dir" | "subdirs") => Via::Path,
            Some(other) => return Err(Diagnostic::invalid(format!("there is no `type: {other}`"))),
        };
        let parts = match via {
            Via::Galaxy => line
                .split_once(':')
                .or_else(|| Some(line.split_at(line.find(['<', '>', '=', '!'])?))),
            Via::Git => line.split_once(','),
            Via::Url | Via::Path => None,
        };
        let version = parts.map(|(_, it)| it.to_owned()).or_else(|| field(entry, "version"));
        let source =
            parts.map_or(line.as_str(), |(it, _)| it).trim_start_matches("git+").to_owned();
        let name = (via == Via::Galaxy).then(|| source.clone());
        let version = version.filter(|version| version != "*");
        Ok(Self {
            kind: Kind::Collection,
            via,
            source,
            version,
            name,
            server,
            dependents_server: None,
            position: None,
            warning: None,
        })
    }
}

/// How the lock and messages name it.
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, without_logins(&self.source))?;
        let name = self.name.as_ref().filter(|name| **name != self.source);
        [("at", self.version.as_ref()), ("from", self.server.as_ref()), ("as", name)]
            .into_iter()
            .filter_map(|(word, part)| Some((word, without_logins(part?))))
            .try_for_each(|(word, part)| write!(f, " {word} {part}"))
    }
}

pub fn field(entry: &Value, name: &str) -> Option<String> {
    let value = entry.get(name).filter(|value| !value.is_null())?;
    Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        .filter(|it| !it.is_empty())
}

fn is_archive(source: &str) -> bool {
    ARCHIVE_ENDINGS.iter().any(|end| source.ends_with(end))
}

fn guess(source: &str) -> Via {
    let is_git = ["git+", "git@", "git://", "ssh://"].iter().any(|start| source.starts_with(start))
        || Path::new(source).extension().is_some_and(|end| end == "git")
        || (source.contains("github.com/") && !is_archive(source));
    match () {
        () if is_git => Via::Git,
        () if source.starts_with("http://") || source.starts_with("https://") => Via::Url,
        () if source.contains('/') || is_archive(source) || !source.contains('.') => Via::Path,
        () => Via::Galaxy,
    }
}

fn read_file(path: &Path, includes_left: u8) -> Result<Vec<Requirement>> {
    let root = yaml::load_untyped(&Source::read(path)?)?;
    let yaml::Kind::Map(sections) = &root.kind else {
        return read_list(Kind::Role, &root, includes_left);
    };
    let mut all = Vec::new();
    for (key, list) in sections {
        let kind = match key.to_value().to_string().as_str() {
            "roles" => Kind::Role,
            "collections" => Kind::Collection,
            other => return Err(stray(other, &["roles", "collections"]).at(&key.position)),
        };
        all.extend(read_list(kind, list, includes_left)?);
    }
    Ok(all)
}

fn read_list(kind: Kind, list: &Node, includes_left: u8) -> Result<Vec<Requirement>> {
    let nodes = match &list.kind {
        yaml::Kind::List(nodes) => nodes.as_slice(),
        yaml::Kind::Scalar(Value::Null) => &[],
        _ => {
            return Err(
                Diagnostic::invalid(format!("expected a list of {kind}s")).at(&list.position)
            );
        }
    };
    let known: &[&str] = match kind {
        Kind::Role => &["src", "name", "role", "version", "scm", "path", "include"],
        Kind::Collection => &["name", "version", "source", "type"],
    };
    let mut all = Vec::new();
    for node in nodes {
        let (entry, at) = (node.to_value(), &node.position);
        let mut keys = entry.as_map().into_iter().flat_map(|map| map.keys()).map(Value::to_string);
        if let Some(key) = keys.find(|key| !known.contains(&key.as_str())) {
            let problem = if key == "signatures" { Problem::Unsupported } else { Problem::Invalid };
            return Err(Diagnostic { problem, ..stray(&key, known) }.at(at));
        }
        if let Some(file) = field(&entry, "include") {
            let too_deep = || Diagnostic::invalid("does this file include itself?").at(at);
            let left = includes_left.checked_sub(1).ok_or_else(too_deep)?;
            let beside = at.path().with_file_name(&file);
            let path = if Path::new(&file).exists() { Path::new(&file) } else { &beside };
            all.extend(read_file(path, left).map_err(|error| error.at(at))?);
        } else {
            let requirement = Requirement::new(kind, &entry).map_err(|error| error.at(at))?;
            let warning = field(&entry, "path").map(|_| {
                let message = "a role's `path` has no effect, as with ansible-galaxy";
                Diagnostic::warning(message).help("choose the folder with --roles-path").at(at)
            });
            all.push(Requirement { position: Some(at.clone()), warning, ..requirement });
        }
    }
    Ok(all)
}

fn stray(key: &str, known: &[&str]) -> Diagnostic {
    Diagnostic::invalid(format!("refit does not take the key `{key}` here"))
        .help(did_you_mean(key, known).unwrap_or_else(|| format!("it takes {}", known.join(", "))))
}
