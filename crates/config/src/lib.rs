//! What the operator sets up on the jump host: `ansible.cfg`, vault passwords and maintenance
//! windows.
//!
//! - [`Config`] holds the settings that refit honours, from `ansible.cfg` and the `ANSIBLE_*`
//!   variables that override it. It is loaded once, and only read afterwards.
//! - [`vault::Vault`] holds the run's vault passwords. [`vault::Files`] is the one way to read the
//!   user's files: it decrypts those that are vaulted, and reports the secrets in them so that they
//!   are masked.
//! - [`schedule::Timetable`] says whether work may start now, given the [`schedule::Window`]s and a
//!   deadline.

mod ansible_version;
mod atomic_file;
mod expand;
mod file;
mod galaxy;
mod origin;
mod parse;
pub mod schedule;
mod settings;
mod unhonoured;
pub mod vault;

pub use ansible_version::AnsibleVersion;
pub use atomic_file::AtomicFile;
pub use expand::{account_name, expand_path, expand_user, expand_variables, normalise};
use file::ConfigFile;
pub use galaxy::{GalaxyServer, Login};
use origin::Origins;
pub use origin::unquote;
pub use settings::{
    Config, Gathering, GroupNames, HashBehaviour, LineWidth, PatternMismatch, ResultFormat, Switch,
    VarsStage, VarsTiming,
};
pub use unhonoured::means_the_same;

use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

/// What playbooks are told when the user chose no number.
const ANSIBLE_FORKS: usize = 5;

impl Config {
    /// Reads the environment, and the first configuration file that exists.
    pub fn load() -> Result<Self, Diagnostic> {
        let mut warnings = Vec::new();
        let path = file::discover(&mut warnings);
        let file = path.as_deref().map(|path| ConfigFile::read(path, &mut warnings)).transpose()?;
        let environment = |name: &str| std::env::var(name).ok();
        let mut origins = Origins { file, environment: &environment, warnings };
        let mut config = Self::read(&mut origins)?;
        origins.warnings.extend(unhonoured::report(&origins, unhonoured::OF_RUNS));
        if config.stdout_callback.ends_with("default") {
            origins.warnings.extend(unhonoured::report(&origins, unhonoured::OF_CONSOLE));
        }
        config.galaxy_warnings = unhonoured::report(&origins, unhonoured::OF_GALAXY);
        config.galaxy_servers = galaxy::listed(&config.galaxy_server_list, &origins);
        config.values.set("DEFAULT_FORKS", config.forks.unwrap_or(ANSIBLE_FORKS));
        config.values.set("CONFIG_FILE", path.clone());
        Ok(Self { file: path, warnings: origins.warnings, ..config })
    }

    /// A setting by the name that `ansible-config` gives it, such as `DEFAULT_ROLES_PATH`.
    pub fn setting(&self, name: &str) -> Option<Value> {
        self.values.get(name).cloned()
    }
}

/// Ansible's defaults, whatever the environment and the files say.
impl Default for Config {
    fn default() -> Self {
        let mut origins = Origins { file: None, environment: &|_| None, warnings: Vec::new() };
        Self::read(&mut origins).expect("every default is valid")
    }
}

impl HashBehaviour {
    /// Lays `higher` over `lower`.
    pub fn combine(self, lower: &mut Map, higher: &Map) {
        match self {
            Self::Replace => lower.update(higher),
            Self::Merge => lower.merge(higher),
        }
    }
}
