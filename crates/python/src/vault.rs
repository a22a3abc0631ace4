//! Opens vaults for plugins, so that refit knows the secrets that they read.

use refit_config::vault::Files;
use refit_event::secret::values;
use refit_value::{Map, Value, yaml};

use super::{Answer, wire};

/// Answers what the `Loader` of `bridge/refit_variables.py` asks.
pub fn answer_about_files(files: &Files, question: &str, fields: &Map) -> Answer {
    match (question, fields.get("vault")) {
        ("decrypt", Some(vault)) => decrypt(files, &wire::to_bytes(vault)),
        ("read", _) => Ok(Value::Null),
        _ => Err(format!("a plugin of this kind cannot ask for `{question}`")),
    }
}

fn decrypt(files: &Files, vault: &[u8]) -> Answer {
    let plain = files.vault().decrypt(vault).map_err(|error| format!("cannot decrypt: {error}"))?;
    if let Ok(text) = str::from_utf8(&plain) {
        // The plugin may use the text as a whole, or parse it.
        files.learn_secrets(&text.trim().into());
        if let Ok(document) = yaml::load_data(text) {
            files.sink().learn_secrets(values::in_vault("", &document));
        }
    }
    Ok(wire::from_bytes(&plain))
}
