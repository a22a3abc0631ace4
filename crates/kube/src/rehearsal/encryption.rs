//! The API server's encryption at rest.

use serde_json::{Value, json};

use super::manifest::{Manifest, items, items_mut, text};
use crate::{KubeError, Machine};

const FLAG: &str = "encryption-provider-config";

/// What the control plane's API server would decrypt with, if it started now.
pub fn encryption_configuration(machine: &Machine) -> Result<Option<Value>, KubeError> {
    let Some(server) = Manifest::running(machine, "kube-apiserver")? else { return Ok(None) };
    server.flag(FLAG).map_or(Ok(None), |path| server.read_yaml(machine, &path))
}

/// A KMS plugin, which the copy must not call: behind its socket is a cloud.
///
/// The API server starts once with the provider, to judge the configuration. Then it starts without,
/// since the provider fails /healthz, which the controller manager waits for. The copy lacks the
/// resources that the plugin may have encrypted.
pub struct Kms {
    path: String,
    configuration: Value,
    /// As the configuration names them: `secrets`, `widgets.example.com`, `*.*`.
    pub resources: Vec<String>,
}

impl Kms {
    /// If the server has such a provider, it keeps it, but writes nothing with it.
    pub fn bypass(machine: &Machine, server: &mut Manifest) -> Result<Option<Self>, KubeError> {
        let Some(path) = server.flag(FLAG) else { return Ok(None) };
        let Some(mut configuration) = server.read_yaml(machine, &path)? else { return Ok(None) };
        let resources = write_in_clear(&mut configuration);
        if resources.is_empty() {
            return Ok(None);
        }
        server.replace_file(&path, configuration.to_string());
        Ok(Some(Self { path, configuration, resources }))
    }

    pub fn remove(mut self, server: &mut Manifest) {
        for entry in items_mut(&mut self.configuration, "resources") {
            if let Some(Value::Array(providers)) = entry.get_mut("providers") {
                providers.retain(|provider| provider.get("kms").is_none());
            }
        }
        server.replace_file(&self.path, self.configuration.to_string());
    }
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
