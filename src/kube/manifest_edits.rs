//! Hand edits to the static pod manifests, which kubeadm discards when it writes them anew.

use std::collections::BTreeSet;

use super::program::output;
use super::{KubeError, Machine, Version};

#[derive(Debug, Default)]
pub struct Edits {
    /// From the manifests to what the cluster's configuration would make of them.
    pub diff: String,
    /// Such as `kube-apiserver` and `--audit-log-path`. The diff applies no patches.
    pub lost_flags: Vec<(String, String)>,
}

/// Compares at the running version, where every difference is an edit. Gives nothing if the
/// installed kubeadm is of another minor version and so cannot tell.
pub fn find(machine: &Machine) -> Result<Option<Edits>, KubeError> {
    let running = machine.manifest("kube-apiserver")?.and_then(|pod| pod.version());
    let installed = machine.kubeadm_version().map(Version::series);
    let Some(running) = running.filter(|version| Some(version.series()) == installed) else {
        return Ok(None);
    };
    let diff = output(&*machine.host, &["kubeadm", "upgrade", "diff", &running.tag()])?;
    let diff =
        diff.lines().skip_while(|line| !line.starts_with("--- ")).collect::<Vec<_>>().join("\n");
    Ok(Some(Edits { lost_flags: lost_flags(&diff), diff }))
}

fn lost_flags(diff: &str) -> Vec<(String, String)> {
    let mut component = "";
    let (mut removed, mut added) = (BTreeSet::new(), BTreeSet::new());
    for line in diff.lines() {
        if let Some(path) = line.strip_prefix("--- ") {
            component = path.rsplit('/').next().unwrap_or(path).split('.').next().unwrap_or(path);
        } else if let Some((sign @ ("-" | "+"), rest)) = line.split_at_checked(1)
            && let Some(item) = rest.trim().strip_prefix("- ")
        {
            let side = if sign == "-" { &mut removed } else { &mut added };
            side.insert((component, item.trim_matches(['"', '\''])));
        }
    }
    (removed.difference(&added))
        .map(|(component, flag)| (component, flag.split('=').next().unwrap_or(flag)))
        .filter(|(_, name)| name.starts_with("--"))
        .map(|(component, name)| ((*component).to_owned(), name.to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_flag_is_not_lost() {
        let diff = "\
--- /etc/kubernetes/manifests/kube-apiserver.yaml
+++ new manifest
@@ -14,7 +14,6 @@
-    - --audit-log-path=/var/log/audit
-    - \"--secure-port=6443\"
-    - mountPath: /var/log
     - --allow-privileged=true
+    - --secure-port=6443
--- /etc/kubernetes/manifests/kube-scheduler.yaml
+++ new manifest
-    - --bind-address=0.0.0.0
+    - --bind-address=127.0.0.1";
        let lost = [("kube-apiserver", "--audit-log-path"), ("kube-scheduler", "--bind-address")];
        assert_eq!(lost_flags(diff), lost.map(|(name, flag)| (name.to_owned(), flag.to_owned())));
    }
}
