//! The flags that say which hosts there are, what their variables are, and how to reach them.

use std::sync::Arc;

use refit_config::Config;
use refit_engine::{Run, Settings};
use refit_event::Sink;
use refit_inventory::Plugins;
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

impl SiteFlags {
    /// Reads the passwords, the inventory and the extra variables, and connects to nothing yet.
    pub fn load(
        &self,
        mut config: Config,
        settings: Settings,
        sink: Arc<dyn Sink>,
    ) -> Result<Arc<Run>, Diagnostic> {
        self.connection.clone().apply(&mut config);
        let connection_password = read_passwords(&mut config)?;
        let files = self.vault.files(&config, sink)?;
        let extra_vars = Arc::new(self.variables.load(&files, &config)?);
        let plugins =
            Plugins::new(&config, &files, &settings.playbook_folders, Arc::clone(&extra_vars));
        let inventory = self.inventory.load(&files, &config, plugins, settings.flush_cache)?;
        let is_limited = self.inventory.allowed(&inventory)?.is_some();
        let settings = Settings {
            extra_vars,
            limit: self.inventory.limit.clone().filter(|_| is_limited),
            connection_password,
            ..settings
        };
        Run::new(settings, config, files, inventory)
    }
}
