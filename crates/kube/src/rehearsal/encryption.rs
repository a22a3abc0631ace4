//! Encryption by a KMS plugin, which the copy must not call: behind its socket is a cloud.
//!
//! The provider stays in the configuration, for the target to judge. But nothing is written with it,
//! and the copy starts without the resources that it may have encrypted.

use serde_json::{Value, json};

use super::manifest::{Manifest, items, items_mut, text};
use crate::{KubeError, Machine};

/// Gives those resources, as the configuration names them: `secrets`, `widgets.example.com`, `*.*`.
pub fn bypass_kms(machine: &Machine, server: &mut Manifest) -> Result<Vec<String>, KubeError> {
    let Some(path) = server.flag("encryption-provider-config") else { return Ok(Vec::new()) };
    let Some(mut configuration) = server.read_yaml(machine, &path)? else { return Ok(Vec::new()) };
    let resources = write_in_clear(&mut configuration);
    if !resources.is_empty() {
        server.replace_file(&path, configuration.to_string());
    }
    Ok(resources)
}

fn write_in_clear(configuration: &mut Value) -> Vec<String> {
    let mut resources = Vec::new();
    for entry in items_mut(configuration, "resources") {
        let names: Vec<_> =
            items(&entry["resources"]).iter().map(|it| text(it).to_owned()).collect();
        if let Some(Value::Array(providers)) = entry.get_mut("providers")
            && providers.iter().any(|provider| provider.get("kms").is_some())
        {
            providers.retain(|provider| provider.get("identity").is_none());
            providers.insert(0, json!({"identity": {}}));
            resources.extend(names);
        }
    }
    resources
}
