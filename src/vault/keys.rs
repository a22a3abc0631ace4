//! The passwords of one `refit vault` command, and which of them encrypts.

use std::path::Path;

use refit_config::Config;
use refit_config::vault::{self, Identity, Origin, Password, Vault};
use refit_value::source::{Diagnostic, Problem};

use super::storage::read;
use crate::flags::VaultFlags;
use crate::plain::Warnings;

#[derive(Debug, clap::Args)]
pub struct KeyFlags {
    #[command(flatten)]
    vault: VaultFlags,
}

#[derive(Debug, clap::Args)]
pub struct EncryptFlags {
    /// The vault id to encrypt with, if there are several
    #[arg(long, value_name = "ID")]
    encrypt_vault_id: Option<String>,

    #[command(flatten)]
    vault: VaultFlags,
}

impl KeyFlags {
    pub fn load(&self, config: &Config) -> Result<Keys, Diagnostic> {
        Keys::load(self.vault.identities(config), None, Origin::Prompt, config)
    }
}

impl EncryptFlags {
    pub fn chosen(&self, config: &Config) -> Option<String> {
        self.encrypt_vault_id.clone().or_else(|| config.vault_encrypt_identity.clone())
    }

    pub fn load(&self, config: &Config, prompt: Origin) -> Result<Keys, Diagnostic> {
        // Editing keeps a file's own id whatever the configuration prefers for new files.
        let is_new = prompt == Origin::NewPrompt;
        let chosen = if is_new { self.chosen(config) } else { self.encrypt_vault_id.clone() };
        Keys::load(self.vault.identities(config), chosen, prompt, config)
    }
}

pub struct Keys {
    vault: Vault,
    chosen: Option<String>,
    salt: Option<String>,
}

impl Keys {
    /// With no identity at all, it asks. `prompt` says whether to ask once or twice.
    pub fn load(
        mut identities: Vec<Identity>,
        chosen: Option<String>,
        prompt: Origin,
        config: &Config,
    ) -> Result<Self, Diagnostic> {
        if identities.is_empty() {
            // Standard input may hold the data, so only a flag makes it the password.
            vault::require_terminal("Vault password", prompt.alternative())?;
            identities.push(Identity { id: config.vault_identity.clone(), origin: Origin::Prompt });
        }
        for identity in identities.iter_mut().filter(|it| it.origin == Origin::Prompt) {
            identity.origin = prompt.clone();
        }
        let vault = Vault::load(&identities, config.vault_id_match, &Warnings)?;
        Ok(Self { vault, chosen, salt: config.vault_encrypt_salt.clone() })
    }

    pub fn has_choice(&self) -> bool {
        self.chosen.is_some()
    }

    pub fn for_encrypting(&self) -> Result<&Password, Diagnostic> {
        let passwords = self.vault.passwords();
        let ids = passwords.iter().map(|it| it.id.as_str()).collect::<Vec<_>>().join(", ");
        match (&self.chosen, passwords) {
            (Some(id), _) => passwords.iter().find(|it| it.id == *id).ok_or_else(|| {
                Diagnostic::invalid(format!("there is no vault id `{id}`, only: {ids}"))
            }),
            (None, [only]) => Ok(only),
            (None, _) => {
                Err(Diagnostic::new(Problem::Usage, format!("there are several vault ids: {ids}"))
                    .help("choose one with --encrypt-vault-id"))
            }
        }
    }

    pub fn open(&self, file: &Path) -> Result<(Vec<u8>, Password), Diagnostic> {
        self.vault.open(&read(file)?).map_err(|error| {
            Diagnostic::invalid(format!("cannot decrypt {}: {error}", file.display()))
        })
    }

    pub fn seal(&self, plain: &[u8], password: &Password) -> Result<Vec<u8>, Diagnostic> {
        vault::encrypt(plain, password, self.salt.as_deref().map(str::as_bytes))
            .map(String::into_bytes)
            .map_err(|error| Diagnostic::invalid(format!("cannot encrypt: {error}")))
    }
}
