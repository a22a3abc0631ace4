use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use refit_config::{AtomicFile, expand_user};
use refit_event::Event;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use serde_json::json;

use crate::KubeError;
use crate::edits::{Patches, Site, Stored, to_yaml};
use crate::modules::cluster::session::Session;
use crate::program::in_parallel;
use crate::reconfigure::installed_kubeadm;

/// Writes what the cluster runs with as files on the jump host: `kubeadm.yaml` from the ConfigMaps,
/// each host's patches and hand edits in `patches/HOST`, and `vars.yml`, which names both. It
/// replaces no file that differs.
#[derive(Params)]
pub struct ReconfigureExport {
    /// The folder to write to.
    dest: PathBuf,
    /// The hosts whose edits are wanted.
    hosts: Vec<String>,
    /// The folder of kubeadm's patches on the nodes.
    #[param(default = "/etc/kubernetes/patches")]
    patches: String,
}

refit_module::register!(ReconfigureExport);

impl Module for ReconfigureExport {
    const NAMES: &[&str] = &["refit.k8s.reconfigure_export"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let dest = PathBuf::from(expand_user(&self.dest.to_string_lossy()));
        let stored = Stored::load(session.api())?;
        let members = session.cluster.members.iter();
        let members: Vec<_> = members.filter(|it| self.hosts.contains(&it.machine.name)).collect();
        let exports = in_parallel(&members, |member| {
            let patches = &Patches::on(&member.machine, &self.patches)?;
            Site { member, stored: &stored, patches }.export(installed_kubeadm(&member.machine)?)
        });

        let (configuration, folders) = (dest.join("kubeadm.yaml"), dest.join("patches"));
        let mut cluster = stored.cluster.clone();
        // Without it the file outlasts an upgrade.
        cluster.as_object_mut().map(|fields| fields.shift_remove("kubernetesVersion"));
        let documents = [&cluster, &stored.kubelet].into_iter().filter(|it| !it.is_null());
        let variables = json!({
            "kubeadm_config_src": configuration,
            "kubeadm_patches_src": folders.join("{{ inventory_hostname }}"),
        });
        let mut files = BTreeMap::from([
            (configuration, documents.map(to_yaml).collect::<Vec<_>>().join("---\n")),
            (dest.join("vars.yml"), to_yaml(&variables)),
        ]);
        let mut lines = Vec::new();
        for (member, exported) in members.iter().zip(exports) {
            let (host, exported) = (&member.machine.name, exported?);
            let folder = folders.join(host);
            // git keeps no empty folder.
            files.extend(
                exported.patches.is_empty().then(|| (folder.join(".gitkeep"), String::new())),
            );
            let patches = exported.patches.0.iter();
            files.extend(
                patches
                    .map(|(name, it)| (folder.join(name), format!("{}\n", it.text().trim_end()))),
            );
            lines.extend(
                (!exported.edits.is_empty())
                    .then(|| format!("  {host}: {}", exported.edits.join(", "))),
            );
            for name in exported.lost {
                cx.warn(format!("kubeadm does not take {name} on {host} from a patch"));
            }
        }
        write_new(cx, files)?;
        let edits = if lines.is_empty() {
            "There are no hand edits.".to_owned()
        } else {
            format!("Hand edits:\n{}", lines.join("\n"))
        };
        let does = if cx.check { "would hold" } else { "holds" };
        let message = &format!(
            "{edits}\n{0} {does} the cluster's configuration. `-e @{0}/vars.yml` feeds it back in. \
             Look for passwords before you commit it.",
            dest.display()
        );
        cx.sink().emit(Event::Note { verbosity: 0, host: None, message });
        Ok(Outcome::new(cx.changed()))
    }
}

fn write_new(cx: &Context<'_>, files: BTreeMap<PathBuf, String>) -> Result<(), Failure> {
    let (mut new, mut differing) = (Vec::new(), Vec::new());
    for (path, text) in files {
        match fs::read(&path) {
            Ok(present) if present == text.as_bytes() => {}
            Ok(_) => differing.push(path.display().to_string()),
            Err(error) if error.kind() == ErrorKind::NotFound => new.push((path, text)),
            Err(source) => return Err(KubeError::Local { path, source }.into()),
        }
    }
    let what = "these files hold something else; remove them, or name another folder";
    KubeError::unless_blocked(what, differing)?;
    for (path, text) in new {
        cx.change(|| {
            let written = (path.parent().map_or(Ok(()), fs::create_dir_all))
                .and_then(|()| AtomicFile::with_content(&path, 0o600, text.as_bytes())?.commit());
            Ok(written.map_err(|source| KubeError::Local { path, source })?)
        })?;
    }
    Ok(())
}
