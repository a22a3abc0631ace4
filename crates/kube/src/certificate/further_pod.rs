//! The static pods that are not kubeadm's, such as kube-vip, and the certificates that they see.

use std::path::Path;

use crate::edits::STATIC_PODS;
use crate::objects::Pod;
use crate::{KubeError, Machine};

/// Whoever mounts one of these is after something else.
const WIDE_FOLDERS: [&str; 2] = ["/", "/etc"];

/// Such a pod, once for each of its containers.
pub struct FurtherPod {
    /// The pod's file.
    pub manifest: String,
    pub pod: Pod,
    pub container: String,
    /// Paths on the node, with links followed.
    mounts: Vec<String>,
}

impl FurtherPod {
    pub fn all_on(machine: &Machine) -> Result<Vec<Self>, KubeError> {
        let mut all = Vec::new();
        for (manifest, pod) in machine.manifests()? {
            if STATIC_PODS.contains(&pod.metadata.name.as_str()) {
                continue;
            }
            for container in &pod.spec.containers {
                let mut mounts = Vec::new();
                for volume in &pod.spec.volumes {
                    if let Some(source) = &volume.host_path
                        && container.volume_mounts.iter().any(|it| it.name == volume.name)
                    {
                        mounts.push(machine.host.real_path(&source.path)?);
                    }
                }
                mounts.retain(|path| !WIDE_FOLDERS.contains(&path.as_str()));
                let (manifest, container) = (manifest.clone(), container.name.clone());
                all.push(Self { manifest, pod: pod.clone(), container, mounts });
            }
        }
        Ok(all)
    }

    /// Whether it mounts the file, or a folder with it. Its flags would not tell what it reads.
    pub fn sees(&self, machine: &Machine, path: &str) -> Result<bool, KubeError> {
        let path = machine.host.real_path(path)?;
        Ok(self.mounts.iter().any(|mount| Path::new(&path).starts_with(mount)))
    }
}
