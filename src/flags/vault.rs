use std::sync::Arc;

use refit_config::Config;
use refit_config::vault::{Files, Identity, Origin, Vault};
use refit_event::Sink;
use refit_value::source::Diagnostic;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Vault")]
pub struct VaultFlags {
    /// A vault password: from a file or script, or `prompt`. May be repeated
    #[arg(long, value_name = "[ID@]SOURCE")]
    pub vault_id: Vec<String>,

    /// A file that holds a vault password, or a script that prints one. May be repeated
    #[arg(long, alias = "vault-pass-file", value_name = "FILE")]
    pub vault_password_file: Vec<String>,

    /// Ask for the vault password
    #[arg(
        short = 'J',
        long,
        visible_alias = "ask-vault-password",
        conflicts_with = "vault_password_file"
    )]
    pub ask_vault_pass: bool,
}

impl VaultFlags {
    /// Those of the configuration and of the flags, in the order that Ansible tries them.
    pub fn identities(&self, config: &Config) -> Vec<Identity> {
        let id = &config.vault_identity;
        let configured = config.vault_password_file.iter().map(|path| path.display().to_string());
        let files = self.vault_password_file.iter().cloned().chain(configured);
        let asked = self.ask_vault_pass || config.ask_vault_pass;
        let named = config.vault_identity_list.iter().chain(&self.vault_id);
        named
            .map(|text| Identity::parse(text, id))
            .chain(files.map(|path| Identity::parse(&format!("@{path}"), id)))
            .chain(asked.then(|| Identity { id: id.clone(), origin: Origin::Prompt }))
            .collect()
    }

    /// Reads the passwords, asking for them if need be.
    pub fn vault(&self, config: &Config, sink: &dyn Sink) -> Result<Vault, Diagnostic> {
        Vault::load(&self.identities(config), config.vault_id_match, sink)
    }

    pub fn files(&self, config: &Config, sink: Arc<dyn Sink>) -> Result<Files, Diagnostic> {
        let vault = self.vault(config, &*sink)?;
        Ok(Files::new(vault, sink).with_duplicate_keys(config.duplicate_dict_key))
    }
}
