//! What templates ask of a run.

use std::path::Path;

use refit_python::Ansible;
use refit_template::Services;
use refit_value::source::Diagnostic;
use refit_value::{Text, Value};

use super::Run;

impl Services for Run {
    fn decrypt(&self, vault_text: &str) -> Result<String, String> {
        self.files
            .decrypt_text(vault_text)
            .map(|text| text.to_string())
            .map_err(|error| error.message)
    }

    fn read_file(&self, path: &Path) -> Result<Vec<u8>, String> {
        self.files.bytes(path).map_err(|error| error.message)
    }

    fn hosts_matching(&self, pattern: &str) -> Result<Vec<Text>, String> {
        self.inventory
            .read()
            .select(pattern)
            .map(|selection| selection.hosts)
            .map_err(|error| error.message)
    }

    fn setting(&self, name: &str) -> Option<Value> {
        self.config.setting(name)
    }

    fn evaluated(&self, name: &str, value: &Value) {
        self.learn_named_secrets(name, value);
    }

    fn learn_secret(&self, secret: &str) {
        self.sink().learn_secret(secret);
    }

    fn ansible(&self) -> Option<&Ansible> {
        Some(self.modules.ansible())
    }

    fn warn(&self, message: &str) {
        Self::warn(self, Diagnostic::warning(message));
    }
}
