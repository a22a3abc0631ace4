//! The variables of a play that is running.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use parking_lot::{Mutex, RwLock};
use refit_playbook::{Play, Role, VarsFile};
use refit_template::Templar;
use refit_value::Map;
use refit_value::source::Diagnostic;

use super::play_hosts::PlayHosts;
use crate::run::Run;

pub struct PlayState {
    pub play: Arc<Play>,
    pub shared: RwLock<Shared>,
    vars_files: Mutex<HashMap<PathBuf, Arc<Map>>>,
    /// The entries of `vars_files` that have been reported as missing.
    missing_files: Mutex<HashSet<Vec<String>>>,
}

/// The part that changes while the play runs.
#[derive(Default)]
pub struct Shared {
    pub name: String,
    /// `vars`, and the answers to `vars_prompt`.
    pub vars: Arc<Map>,
    /// The defaults and variables of public roles, which every task of the play sees.
    pub role_defaults: Arc<Map>,
    pub role_vars: Arc<Map>,
    pub role_names: IndexSet<String>,
    pub dependency_names: IndexSet<String>,
    pub hosts: PlayHosts,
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
            if shared.role_names.insert(role.full_name()) {
                shared.dependency_names.extend(role.dependencies.iter().cloned());
            }
        }
    }

    /// Reads an entry of `vars_files`, unless it is missing or its name is not defined yet.
    pub(super) fn vars_file(
        &self,
        entry: &VarsFile,
        run: &Run,
        templar: &Templar<'_>,
        has_host: bool,
    ) -> Result<Option<Arc<Map>>, Diagnostic> {
        let mut tried = Vec::new();
        for name in entry.names.one_or_many() {
            let name = templar.render_if_defined(name);
            let Some(name) = name.map_err(|error| error.diagnostic())? else { return Ok(None) };
            let name = name.to_string();
            let paths = [self.play.dir.join("vars").join(&name), self.play.dir.join(&name)];
            let mut known = self.vars_files.lock();
            if let Some(variables) = paths.iter().find_map(|path| known.get(path)) {
                return Ok(Some(Arc::clone(variables)));
            }
            if let Some(path) = paths.into_iter().find(|path| path.exists()) {
                let variables =
                    run.files.play_variables(&path).map_err(|error| error.via(&entry.position))?;
                run.secrets().learn_variables(&variables);
                return Ok(Some(Arc::clone(known.entry(path).or_insert(Arc::new(variables)))));
            }
            tried.push(name);
        }
        // Without a host, a name that depends on facts may be wrong, so a missing file is no news.
        if has_host && self.missing_files.lock().insert(tried.clone()) {
            let message = format!("the vars file {} was not found", tried.join(" or "));
            run.warn(Diagnostic::warning(message).at(&entry.position));
        }
        Ok(None)
    }
}
