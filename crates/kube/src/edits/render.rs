//! Asking kubeadm what it would write.
//!
//! kubeadm is confined to a scratch folder with `--rootfs`. There it finds no kubeconfig and no
//! systemd, so it can change neither the node nor the cluster.

use std::collections::BTreeMap;

use refit_host::Attributes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::addons::Addon;
use super::{KUBELET, Patches, STATIC_PODS, Site, file_of, read_target};
use crate::api::from_yaml;
use crate::kubelet::socket_in_kubeadm_flags;
use crate::program::output;
use crate::{KubeError, Version};

/// A worker has no API server, but kubeadm wants an address. This one is reserved for examples.
const NO_ENDPOINT: &str = "192.0.2.1:6443";
const ENDPOINT: &str = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint";

/// kubeadm mounts each of these that exists.
const OPTIONAL_MOUNTS: [&str; 7] = [
    "/etc/ca-certificates",
    "/etc/pki",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/usr/libexec/kubernetes/kubelet-plugins/volume/exec",
    "/usr/local/share/ca-certificates",
    "/usr/share/ca-certificates",
];

/// Objects in keyed form. A static pod and the kubelet's configuration go by their names as
/// targets of patches, and an add-on's objects by [`Addon::key`].
pub type Objects = BTreeMap<String, Value>;

/// What one kubeadm writes, with more and more of what the site has declared.
#[derive(Clone, Serialize, Deserialize)]
pub struct Defaults {
    /// With no extra flags, volumes or variables, and no settings for the kubelet.
    pub plain: Objects,
    /// From the cluster's ConfigMaps.
    pub configured: Objects,
    /// From those and the user's patches.
    pub patched: Objects,
}

#[derive(Clone, Copy)]
pub struct Kubeadm<'a> {
    pub program: &'a str,
    /// The release whose files are wanted.
    pub version: Version,
}

impl Site<'_> {
    pub(super) fn defaults(&self, kubeadm: Kubeadm<'_>) -> Result<Defaults, KubeError> {
        let configured = self.render(kubeadm, &Patches::default())?;
        let patched = if self.patches.is_empty() {
            configured.clone()
        } else {
            self.render(kubeadm, self.patches)?
        };
        let documents = [self.init(kubeadm)?, without_extras(self.cluster(kubeadm.version))];
        let plain = self.in_scratch(kubeadm, &documents, &Patches::default(), |root| {
            self.node_files(kubeadm, root)
        })?;
        Ok(Defaults { plain, configured, patched })
    }

    fn render(&self, kubeadm: Kubeadm<'_>, patches: &Patches) -> Result<Objects, KubeError> {
        self.in_scratch(kubeadm, &self.declared(kubeadm, patches)?, patches, |root| {
            let mut objects = self.node_files(kubeadm, root)?;
            if self.member.is_control_plane && Addon::are_printed_by(kubeadm.version) {
                for addon in Addon::enabled(&self.stored.cluster) {
                    let phase = ["addon", addon.name, "--print-manifest"];
                    objects.extend(addon.objects_in(&self.run(kubeadm, root, &phase)?)?);
                }
            }
            Ok(objects)
        })
    }

    /// Without the add-ons.
    pub fn render_files(
        &self,
        kubeadm: Kubeadm<'_>,
        patches: &Patches,
    ) -> Result<Objects, KubeError> {
        let documents = self.declared(kubeadm, patches)?;
        self.in_scratch(kubeadm, &documents, patches, |root| self.node_files(kubeadm, root))
    }

    /// The ClusterConfiguration as this kubeadm would store it, in its own version of the format.
    pub fn migrated(&self, kubeadm: Kubeadm<'_>) -> Result<Value, KubeError> {
        match self.migrate(kubeadm, &Value::Null) {
            // It refuses an unknown field, which an upgrade only warns of.
            Err(KubeError::Command { .. }) => Ok(self.stored.cluster.clone()),
            other => other,
        }
    }

    /// As [`Self::migrated`], but fails on any mistake in it, or in the further document.
    pub fn migrate(&self, kubeadm: Kubeadm<'_>, further: &Value) -> Result<Value, KubeError> {
        let documents = [self.init(kubeadm)?, self.cluster(kubeadm.version), further.clone()];
        let printed = self.in_scratch(kubeadm, &documents, &Patches::default(), |root| {
            let flags = ["--rootfs", root, "--old-config", "/kubeadm.yaml"];
            let argv = [&[kubeadm.program, "config", "migrate"][..], &flags[..]].concat();
            output(&*self.member.machine.host, &argv)
        })?;
        let documents = printed.split("\n---\n").map(|text| from_yaml::<Value>("kubeadm", text));
        let migrated = documents.flatten().find(|it| it["kind"] == "ClusterConfiguration");
        Ok(migrated.unwrap_or_else(|| self.stored.cluster.clone()))
    }

    fn declared(&self, kubeadm: Kubeadm<'_>, patches: &Patches) -> Result<[Value; 3], KubeError> {
        let mut init = self.init(kubeadm)?;
        if !patches.is_empty() {
            init["patches"] = json!({"directory": "/patches"});
        }
        Ok([init, self.cluster(kubeadm.version), self.stored.kubelet.clone()])
    }

    /// A worker's kubeadm may be too old for the cluster's configuration, and needs little of it.
    pub fn cluster(&self, version: Version) -> Value {
        let stored = &self.stored.cluster;
        let mut cluster = if self.member.is_control_plane && stored.is_object() {
            stored.clone()
        } else {
            json!({
                "apiVersion": version.kubeadm_api(),
                "kind": "ClusterConfiguration",
                "networking": stored["networking"],
            })
        };
        cluster["kubernetesVersion"] = version.tag().into();
        // With this gate kubeadm makes accounts and hands files to them, which it cannot do in a
        // scratch folder. What the gate puts into the manifests is then kept like an edit.
        if let Some(Value::Object(gates)) = cluster.get_mut("featureGates") {
            gates.shift_remove("RootlessControlPlane");
        }
        cluster
    }

    /// What `kubeadm upgrade` finds out about the node by itself.
    pub fn init(&self, kubeadm: Kubeadm<'_>) -> Result<Value, KubeError> {
        let machine = &self.member.machine;
        let api_server = machine.manifest("kube-apiserver")?;
        let annotated = api_server.as_ref().and_then(|pod| pod.metadata.annotations.get(ENDPOINT));
        let endpoint = annotated.map_or(NO_ENDPOINT, String::as_str);
        let (address, port) = endpoint.rsplit_once(':').unwrap_or((endpoint, ""));
        let kubelet = read_target(machine, "", KUBELET)?.unwrap_or_default();
        let flag = socket_in_kubeadm_flags(machine)?;
        let socket = flag.as_deref().or(kubelet["containerRuntimeEndpoint"].as_str());
        Ok(json!({
            "apiVersion": self.cluster(kubeadm.version)["apiVersion"],
            "kind": "InitConfiguration",
            "localAPIEndpoint": {
                "advertiseAddress": address.trim_matches(['[', ']']),
                "bindPort": port.parse::<u16>().ok(),
            },
            "nodeRegistration": {
                "name": self.member.node,
                "criSocket": socket.unwrap_or("unix:///var/run/containerd/containerd.sock"),
            },
        }))
    }

    fn in_scratch<T>(
        &self,
        kubeadm: Kubeadm<'_>,
        documents: &[Value],
        patches: &Patches,
        work: impl Fn(&str) -> Result<T, KubeError>,
    ) -> Result<T, KubeError> {
        let machine = &self.member.machine;
        let root = machine.host.temporary("-kubeadm", true)?;
        let prepare = || {
            let documents = documents.iter().filter(|document| !document.is_null());
            let text = documents.map(|document| format!("{document}\n")).collect::<Vec<_>>();
            let path = format!("{root}/kubeadm.yaml");
            machine.host.write(&path, text.join("---\n"), Attributes::default())?;
            self.mirror_folders(&root)
        };
        let attempt = |patches: &Patches| {
            patches.write(machine, &format!("{root}/patches"))?;
            work(&root)
        };
        let objects = prepare().and_then(|()| match attempt(patches) {
            Err(error @ KubeError::Command { .. }) if !patches.is_empty() => {
                let refused =
                    patches.first_refused(kubeadm.version, |some| attempt(some).map(drop));
                Err(refused.unwrap_or(error))
            }
            other => other,
        });
        machine.host.remove(&root, true)?;
        objects
    }

    /// Makes the folders that are mounted now. 1.31 mounts two parts of /etc/pki in place of the whole.
    fn mirror_folders(&self, root: &str) -> Result<(), KubeError> {
        let (machine, mut mounted) = (&self.member.machine, Vec::new());
        for name in ["kube-apiserver", "kube-controller-manager"] {
            let volumes = machine.manifest(name)?.into_iter().flat_map(|pod| pod.spec.volumes);
            mounted.extend(volumes.filter_map(|volume| Some(volume.host_path?.path)));
        }
        let mut argv = vec!["mkdir".to_owned(), "-p".to_owned(), root.to_owned()];
        for folder in OPTIONAL_MOUNTS {
            if mounted.iter().any(|path| folder.starts_with(path))
                && machine.host.stat(folder)?.is_some()
            {
                argv.push(format!("{root}{folder}"));
            }
        }
        output(&*machine.host, &argv.iter().map(String::as_str).collect::<Vec<_>>()).map(drop)
    }

    fn node_files(&self, kubeadm: Kubeadm<'_>, root: &str) -> Result<Objects, KubeError> {
        let mut targets = vec![KUBELET];
        self.run(kubeadm, root, &["kubelet-start"])?;
        if self.member.is_control_plane {
            self.run(kubeadm, root, &["control-plane", "all"])?;
            if self.stored.cluster["etcd"]["external"].is_null() {
                self.run(kubeadm, root, &["etcd", "local"])?;
            }
            targets.extend(STATIC_PODS);
        }
        let mut objects = Objects::new();
        for target in targets {
            match read_target(&self.member.machine, root, target)? {
                Some(object) => drop(objects.insert(target.to_owned(), object)),
                None if target == "etcd" => {}
                None => return Err(KubeError::unreadable(file_of(target), "kubeadm wrote none")),
            }
        }
        Ok(objects)
    }

    fn run(&self, kubeadm: Kubeadm<'_>, root: &str, phase: &[&str]) -> Result<String, KubeError> {
        let host = &*self.member.machine.host;
        // kubeadm copies the proxies of its own environment into the manifests.
        let session = host.session()?;
        let proxies = session.env.keys().filter(|name| name.to_lowercase().ends_with("_proxy"));
        let mut argv = vec!["env"];
        argv.extend(proxies.flat_map(|name| ["-u", name.as_str()]));
        argv.extend([kubeadm.program, "init", "phase"]);
        argv.extend(phase);
        argv.extend(["--rootfs", root, "--config", "/kubeadm.yaml"]);
        output(host, &argv)
    }
}

fn without_extras(mut cluster: Value) -> Value {
    for section in ["/apiServer", "/controllerManager", "/scheduler", "/etcd/local"] {
        if let Some(Value::Object(fields)) = cluster.pointer_mut(section) {
            fields.retain(|name, _| !name.starts_with("extra"));
        }
    }
    cluster
}
