use std::collections::HashSet;
use std::sync::Arc;

use refit_config::Config;
use refit_config::vault::Files;
use refit_inventory::{Inventory, Plugins};
use refit_value::Text;
use refit_value::source::Diagnostic;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Inventory")]
pub struct InventoryFlags {
    /// An inventory file, folder or script, or hosts with commas: `web1,web2,`. May be repeated
    #[arg(short, long, alias = "inventory-file", value_name = "SOURCE")]
    pub inventory: Vec<String>,

    /// Only the hosts that match this pattern; `@FILE` reads patterns from a file
    #[arg(short, long, value_name = "PATTERN", overrides_with = "limit")]
    pub limit: Option<String>,
}

impl InventoryFlags {
    pub fn load(
        &self,
        files: &Files,
        config: &Config,
        plugins: Plugins,
        flush_cache: bool,
    ) -> Result<Inventory, Diagnostic> {
        Inventory::load(&self.inventory, files, config, Arc::new(plugins), flush_cache)
    }

    /// The hosts that `--limit` allows, if it was given. It must leave some.
    pub fn allowed(&self, inventory: &Inventory) -> Result<Option<HashSet<Text>>, Diagnostic> {
        let Some(limit) = self.limit.as_deref().filter(|limit| !limit.is_empty()) else {
            return Ok(None);
        };
        let allowed = inventory.limit(limit)?;
        if inventory.hosts().len() > 0 && !inventory.hosts().any(|host| allowed.contains(host)) {
            return Err(Diagnostic::invalid(format!(
                "`--limit {limit}` leaves no host of the inventory"
            )));
        }
        Ok(Some(allowed))
    }
}
