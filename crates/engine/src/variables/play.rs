//! The variables of a play that is running.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use refit_playbook::{Play, Role, VarsFile};
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value};

use super::{HostState, Scope};

pub struct PlayState {
    pub play: Arc<Play>,
    pub shared: RwLock<Shared>,
    vars_files: Mutex<HashMap<PathBuf, Arc<Map>>>,
    /// The entries of `vars_files` that have been reported as missing.
    missing_files: Mutex<HashSet<Vec<String>>>,
}

/// What changes as the play goes on.
#[derive(Default)]
pub struct Shared {
    pub name: String,
    /// `vars`, and the answers to `vars_prompt`.
    pub vars: Arc<Map>,
    /// What the public roles show to the whole play.
    pub role_defaults: Arc<Map>,
    pub role_vars: Arc<Map>,
    pub role_names: Vec<String>,
    pub dependency_names: Vec<String>,
    /// The hosts that have met `end_host`, or failed beyond rescue.
    pub ended: HashSet<Text>,
    pub hosts_all: Value,
    /// The hosts of the play, and of its current batch, that have not been lost.
    pub hosts: Value,
    pub batch: Value,
}

impl PlayState {
    pub fn new(play: &Arc<Play>) -> Arc<Self> {
        let shared =
            Shared { name: play.label(), vars: Arc::clone(&play.vars), ..Shared::default() };
        let state = Self {
            play: Arc::clone(play),
            shared: shared.into(),
            vars_files: Mutex::default(),
            missing_files: Mutex::default(),
        };
        state.add_roles(&play.roles);
        Arc::new(state)
    }

    /// Makes the variables of public roles visible to the rest of the play.
    pub fn add_roles(&self, roles: &[Arc<Role>]) {
        let mut shared = self.shared.write();
        for role in roles {
            if role.is_public {
                Arc::make_mut(&mut shared.role_defaults).update(&role.exported_defaults);
                Arc::make_mut(&mut shared.role_vars).update(&role.exported_vars);
            }
            let name = role.full_name();
            if !shared.role_names.contains(&name) {
                shared.role_names.push(name);
                shared.dependency_names.extend(role.dependencies.iter().cloned());
            }
        }
    }

    pub fn count_hosts(&self, all: &[Arc<HostState>], batch: &[Arc<HostState>]) {
        let mut shared = self.shared.write();
        let remains =
            |host: &&Arc<HostState>| !host.is_lost() && !shared.ended.contains(&host.name);
        let remaining = |hosts: &[Arc<HostState>]| {
            hosts.iter().filter(remains).map(|host| &host.name).collect()
        };
        (shared.hosts, shared.batch) = (remaining(all), remaining(batch));
        shared.hosts_all = all.iter().map(|host| &host.name).collect();
    }

    /// Reads an entry of `vars_files`, unless it is missing or its name is not defined yet.
    pub(super) fn vars_file(
        &self,
        entry: &VarsFile,
        scope: &Scope,
    ) -> Result<Option<Arc<Map>>, Diagnostic> {
        let mut tried = Vec::new();
        for name in entry.names.one_or_many() {
            let name = scope.templar().render_if_defined(name);
            let Some(name) = name.map_err(|error| error.diagnostic())? else { return Ok(None) };
            let name = name.to_string();
            let paths = [self.play.dir.join("vars").join(&name), self.play.dir.join(&name)];
            let mut known = self.vars_files.lock();
            if let Some(variables) = paths.iter().find_map(|path| known.get(path)) {
                return Ok(Some(Arc::clone(variables)));
            }
            if let Some(path) = paths.into_iter().find(|path| path.exists()) {
                let variables =
                    scope.run.files.variables(&path).map_err(|error| error.via(&entry.position))?;
                scope.run.learn_secrets(&variables);
                return Ok(Some(Arc::clone(known.entry(path).or_insert(Arc::new(variables)))));
            }
            tried.push(name);
        }
        // Without a host, a name that the facts choose may well be wrong.
        if scope.host.is_some() && self.missing_files.lock().insert(tried.clone()) {
            let message = format!("the vars file {} was not found", tried.join(" or "));
            scope.run.warn(Diagnostic::warning(message).at(&entry.position));
        }
        Ok(None)
    }
}
