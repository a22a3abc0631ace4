//! The bindings that let nodes join, which hardened clusters remove or narrow.
//!
//! `kubeadm upgrade apply` writes them anew. Its phase cannot be skipped, since a new version may
//! add a binding there that it needs. So they are noted before, and put back after.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Api, KubeError};

const GROUP: &str = "/apis/rbac.authorization.k8s.io/v1";
const PATHS: [&str; 5] = [
    "clusterrolebindings/kubeadm:get-nodes",
    "clusterrolebindings/kubeadm:kubelet-bootstrap",
    "clusterrolebindings/kubeadm:node-autoapprove-bootstrap",
    "clusterrolebindings/kubeadm:node-autoapprove-certificate-rotation",
    "namespaces/kube-public/rolebindings/kubeadm:bootstrap-signer-clusterinfo",
];

/// By path. Nothing for one that is absent.
#[derive(Serialize, Deserialize)]
pub struct Bindings(BTreeMap<String, Option<Value>>);

impl Bindings {
    pub fn read(api: Api<'_>) -> Result<Self, KubeError> {
        let paths = PATHS.iter().map(|path| format!("{GROUP}/{path}"));
        paths.map(|path| api.get(&path).map(|it| (path, it))).collect::<Result<_, _>>().map(Self)
    }

    pub fn absent(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, it)| it.is_none()).filter_map(|(path, _)| path.rsplit('/').next())
    }

    pub fn put_back(&self, api: Api<'_>) -> Result<(), KubeError> {
        for (path, noted) in &self.0 {
            match (noted, api.get::<Value>(path)?) {
                (None, Some(_)) => api.delete(path)?,
                (Some(noted), Some(mut binding)) if binding["subjects"] != noted["subjects"] => {
                    binding["subjects"] = noted["subjects"].clone();
                    api.replace(path, &binding)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
