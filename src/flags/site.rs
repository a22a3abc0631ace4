//! The flags that say which hosts there are, what their variables are, and how to reach them.

use std::sync::Arc;

use refit_config::Config;
use refit_config::vault::Files;
use refit_engine::{Run, Settings};
use refit_event::Sink;
use refit_inventory::Plugins;
use refit_value::Map;
use refit_value::source::Diagnostic;
use serde::{Deserialize, Serialize};

use super::connection::read_passwords;
use super::{ConnectionFlags, InventoryFlags, VariableFlags, VaultFlags};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SiteFlags {
    #[command(flatten)]
    pub variables: VariableFlags,
    #[command(flatten)]
    pub inventory: InventoryFlags,
    #[command(flatten)]
    pub connection: ConnectionFlags,
    #[command(flatten)]
    pub vault: VaultFlags,
}

/// What is read once, however many inventories are loaded: a prompt or a pipe gives it only once.
pub struct Site {
    config: Config,
    connection_password: Option<String>,
    files: Files,
    extra_vars: Arc<Map>,
}

impl SiteFlags {
    /// Reads the passwords, the inventory and the extra variables, and connects to nothing yet.
    pub fn load(
        &self,
        config: Config,
        settings: Settings,
        sink: Arc<dyn Sink>,
    ) -> Result<Arc<Run>, Diagnostic> {
        self.open(config, sink)?.load(&self.inventory, settings)
    }

    pub fn open(&self, mut config: Config, sink: Arc<dyn Sink>) -> Result<Site, Diagnostic> {
        self.connection.clone().apply(&mut config);
        let connection_password = read_passwords(&mut config)?;
        let files = self.vault.files(&config, sink)?;
        let extra_vars = Arc::new(self.variables.load(&files, &config)?);
        Ok(Site { config, connection_password, files, extra_vars })
    }
}

impl Site {
    /// The same, for a further inventory.
    pub fn again(&self, sink: Arc<dyn Sink>) -> Self {
        let files = Files::new(self.files.vault().clone(), sink);
        Self {
            config: self.config.clone(),
            connection_password: self.connection_password.clone(),
            files: files.with_duplicate_keys(self.config.duplicate_dict_key),
            extra_vars: Arc::clone(&self.extra_vars),
        }
    }

    pub fn load(self, flags: &InventoryFlags, settings: Settings) -> Result<Arc<Run>, Diagnostic> {
        let Self { config, connection_password, files, extra_vars } = self;
        let plugins =
            Plugins::new(&config, &files, &settings.playbook_folders, Arc::clone(&extra_vars));
        let inventory = flags.load(&files, &config, plugins, settings.flush_cache)?;
        let is_limited = flags.allowed(&inventory)?.is_some();
        let settings = Settings {
            extra_vars,
            limit: flags.limit.clone().filter(|_| is_limited),
            connection_password,
            ..settings
        };
        Run::new(settings, config, files, inventory)
    }
}
