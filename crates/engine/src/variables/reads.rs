//! Collects what a running task reads, so that a resumed run can tell whether any of it has
//! changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use parking_lot::Mutex;
use refit_template::Consulted;
use serde::{Deserialize, Serialize};

// The journal stores the names that these prefixes start, so they must not change.

/// Starts the name of a variable that was read through `hostvars`.
pub const OF_ANY_HOST: &str = "hostvars[...].";
/// A source is named by its path. After this prefix it is a glob pattern, of which only the list of
/// matches was read.
pub const PATTERN: char = '\0';
/// Starts a path of which only the existence and type were read.
pub const KIND: char = '\u{1}';
/// Starts a path whose mode was read, or the modes of the files below it.
pub const MODES: char = '\u{2}';

/// Something that a task read besides its own variables and files.
///
/// The journal stores these as JSON, so the names of the variants and fields must not change.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Dependency {
    Environment(String),
    /// The `module_defaults` of this module.
    Defaults(String),
    /// The answer of a lookup that cannot safely be asked again, such as `pipe`.
    Answer(String),
    /// A variable such as `ansible_play_hosts`.
    PlayHosts(String),
    Group(String),
    Groups,
    HostsMatching(String),
    /// A fact or variable that the run gave to another host.
    OfHost {
        host: String,
        name: String,
    },
    /// The same, for every host of a group.
    OfGroup {
        group: String,
        name: String,
    },
}

impl From<Consulted<'_>> for Dependency {
    fn from(consulted: Consulted<'_>) -> Self {
        match consulted {
            Consulted::Environment(name) => Self::Environment(name.into()),
            Consulted::Lookup(name) => Self::Answer(name.into()),
            Consulted::Group(name) => Self::Group(name.into()),
            Consulted::Groups => Self::Groups,
            Consulted::HostsMatching(pattern) => Self::HostsMatching(pattern.into()),
        }
    }
}

#[derive(Default)]
pub struct Reads {
    pub variables: Mutex<BTreeSet<String>>,
    pub dependencies: Mutex<BTreeSet<Dependency>>,
    /// For each variable that was read through `hostvars`, the hosts that it was read of.
    pub of_hosts: Mutex<BTreeMap<String, BTreeSet<String>>>,
    /// Files and folders on the jump host.
    pub sources: Mutex<BTreeSet<String>>,
    /// The sources that the current loop item has read.
    pub item_sources: Mutex<BTreeSet<String>>,
}

impl Reads {
    pub fn variable(&self, name: &str) {
        let mut known = self.variables.lock();
        if !known.contains(name) {
            known.insert(name.to_owned());
        }
    }

    pub fn variable_of_host(&self, name: &str, host: &str) {
        self.variable(&[OF_ANY_HOST, name].concat());
        self.of_hosts.lock().entry(name.to_owned()).or_default().insert(host.to_owned());
    }

    pub fn dependency(&self, dependency: Dependency) {
        self.dependencies.lock().insert(dependency);
    }

    /// The task tested whether anything is at the path, or of which type it is.
    pub fn kind(&self, path: &str) {
        self.source(format!("{KIND}{path}"));
    }

    /// The task also used the modes of the files that the current item has read.
    pub fn modes(&self) {
        let sources = self.item_sources.lock().clone();
        let files = sources.iter().filter(|name| !name.starts_with([PATTERN, KIND, MODES]));
        files.for_each(|path| self.source(format!("{MODES}{path}")));
    }

    /// The task read a file, or a folder with all that is in it.
    pub fn file(&self, path: &Path) {
        path.to_str().into_iter().for_each(|path| self.source(path.to_owned()));
    }

    /// The task listed the files that match.
    pub fn pattern(&self, pattern: &str) {
        self.source(format!("{PATTERN}{pattern}"));
    }

    pub fn begin_item(&self) {
        self.item_sources.lock().clear();
    }

    fn source(&self, name: String) {
        self.item_sources.lock().insert(name.clone());
        self.sources.lock().insert(name);
    }
}
