//! The inventory as it changes during a run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use refit_config::Config;
use refit_config::vault::Files;
use refit_event::{Event, Sink};
use refit_inventory::Inventory;
use refit_module::NewHost;
use refit_value::source::Diagnostic;
use refit_value::{Map, Text};

pub struct LiveInventory {
    current: RwLock<Inventory>,
    /// What tasks have added. It is added again after `meta: refresh_inventory`.
    additions: Mutex<Vec<Addition>>,
    hosts_with_additions: Mutex<HashSet<String>>,
    /// The folder of the play that is running.
    playbook_dir: RwLock<PathBuf>,
    /// `--limit`, and the hosts that it matches, unless the inventory has changed since.
    limit: Option<String>,
    allowed: RwLock<Option<HashSet<Text>>>,
}

/// What a task adds to the inventory.
pub enum Addition {
    Host(Arc<NewHost>),
    Membership { host: Text, group: String, parents: Vec<String> },
}

impl Addition {
    fn host(&self) -> &str {
        match self {
            Self::Host(host) => &host.name,
            Self::Membership { host, .. } => host.as_str(),
        }
    }

    /// Returns whether anything changed.
    fn apply(&self, inventory: &mut Inventory) -> bool {
        match self {
            Self::Host(host) => inventory.add_host(&host.name, &host.groups, &host.variables),
            Self::Membership { host, group, parents } => {
                inventory.add_to_group(host, group, parents)
            }
        }
    }
}

impl LiveInventory {
    pub fn new(inventory: Inventory, limit: Option<String>) -> Self {
        Self {
            current: RwLock::new(inventory),
            additions: Mutex::default(),
            hosts_with_additions: Mutex::default(),
            playbook_dir: RwLock::default(),
            limit,
            allowed: RwLock::default(),
        }
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Inventory> {
        self.current.read()
    }

    pub fn playbook_dir(&self) -> PathBuf {
        self.playbook_dir.read().clone()
    }

    /// Adds the folder's `group_vars` and `host_vars`. Returns false if it is the folder already.
    pub fn set_playbook_dir(
        &self,
        dir: &Path,
        files: &Files,
        config: &Config,
    ) -> Result<bool, Diagnostic> {
        if *self.playbook_dir.read() == dir {
            return Ok(false);
        }
        dir.clone_into(&mut self.playbook_dir.write());
        self.current.write().add_playbook_dir(dir, files, config).map(|()| true)
    }

    /// Returns whether the inventory changed.
    pub fn add(&self, addition: Addition) -> bool {
        let changed = addition.apply(&mut self.current.write());
        self.hosts_with_additions.lock().insert(addition.host().into());
        self.additions.lock().push(addition);
        *self.allowed.write() = None;
        changed
    }

    pub fn has_additions(&self) -> bool {
        !self.additions.lock().is_empty()
    }

    /// Whether a task has added the host, or has put it into a group.
    pub fn has_addition_for(&self, host: &str) -> bool {
        self.hosts_with_additions.lock().contains(host)
    }

    /// Reads the sources again, and repeats what tasks have added.
    pub fn reload(&self, files: &Files, config: &Config) -> Result<(), Diagnostic> {
        let mut inventory = self.read().load_again(files, config)?;
        inventory.add_playbook_dir(&self.playbook_dir.read(), files, config)?;
        for addition in self.additions.lock().iter() {
            // A group membership does not bring back a host that has left the sources.
            if matches!(addition, Addition::Host(_)) || inventory.contains(addition.host()) {
                addition.apply(&mut inventory);
            }
        }
        *self.current.write() = inventory;
        Ok(())
    }

    /// Matches `--limit` against the inventory.
    pub fn apply_limit(&self) -> Result<(), Diagnostic> {
        let allowed = self.limit.as_deref().map(|limit| self.read().limit(limit));
        *self.allowed.write() = allowed.transpose()?;
        Ok(())
    }

    /// The hosts that the patterns name and `--limit` allows.
    pub fn select(&self, patterns: &[String], sink: &dyn Sink) -> Result<Vec<Text>, Diagnostic> {
        if self.allowed.read().is_none() {
            self.apply_limit()?;
        }
        let mut selection = self.read().select_any(patterns)?;
        for pattern in &selection.unmatched {
            let message = format!("Could not match supplied host pattern, ignoring: {pattern}");
            sink.emit(Event::Diagnostic(&Diagnostic::warning(message)));
        }
        if let Some(allowed) = &*self.allowed.read() {
            selection.hosts.retain(|host| allowed.contains(host));
        }
        Ok(selection.hosts)
    }

    pub fn variables(&self, host: &str) -> Result<Arc<Map>, Diagnostic> {
        self.read().variables_of_delegate(host)
    }

    /// Runs the vars plugins for hosts that are about to be used, in one request. Since the last
    /// call, a role may have brought a plugin, or a task have put the hosts into a group.
    pub fn preload<'a>(
        &self,
        hosts: impl Iterator<Item = &'a Text>,
        config: &Config,
    ) -> Result<(), Diagnostic> {
        if self.read().has_new_vars_plugins() {
            self.current.write().find_vars_plugins(config)?;
        }
        self.read().preload(hosts)
    }
}
