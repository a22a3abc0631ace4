//! Hand edits to etcd's manifest, which `kubeadm upgrade diff` leaves out.

use serde_json::Value;

use crate::kube::objects::Pod;

/// The flags that kubeadm sets and the values that it may give them; none means any. `PKI` and
/// `DATA` are the folders that it is told, and a `*` is a name or an address of the node.
const OWN_FLAGS: [(&str, &[&str]); 22] = [
    ("advertise-client-urls", &["*"]),
    ("cert-file", &["PKI/server.crt"]),
    ("client-cert-auth", &["true"]),
    ("data-dir", &["DATA"]),
    ("experimental-initial-corrupt-check", &["true"]),
    ("experimental-watch-progress-notify-interval", &["5s"]),
    ("feature-gates", &["InitialCorruptCheck=true"]),
    ("initial-advertise-peer-urls", &["*"]),
    ("initial-cluster", &[]),
    ("initial-cluster-state", &[]),
    ("key-file", &["PKI/server.key"]),
    ("listen-client-urls", &["*,*"]),
    ("listen-metrics-urls", &["http://127.0.0.1:2381", "http://[::1]:2381"]),
    ("listen-peer-urls", &["*"]),
    ("name", &["*"]),
    ("peer-cert-file", &["PKI/peer.crt"]),
    ("peer-client-cert-auth", &["true"]),
    ("peer-key-file", &["PKI/peer.key"]),
    ("peer-trusted-ca-file", &["PKI/ca.crt"]),
    ("snapshot-count", &["10000"]),
    ("trusted-ca-file", &["PKI/ca.crt"]),
    ("watch-progress-notify-interval", &["5s"]),
];

/// The flags and the node's folders that kubeadm would not write from this ClusterConfiguration.
pub fn find(etcd: &Pod, configuration: &Value) -> Vec<String> {
    let local = &configuration["etcd"]["local"];
    let folder = |value: &Value, default: &str| {
        value.as_str().unwrap_or(default).trim_end_matches('/').to_owned()
    };
    let data = folder(&local["dataDir"], "/var/lib/etcd");
    let pki = folder(&configuration["certificatesDir"], "/etc/kubernetes/pki") + "/etcd";

    let is_kept = |name: &str, value: &str| {
        let extra = extra_values(&local["extraArgs"], name);
        if !extra.is_empty() {
            return extra.iter().any(|given| given == value);
        }
        let fits = |own: &&str| {
            if own.starts_with('*') {
                own.split(',').count() == value.split(',').count()
            } else {
                own.replace("PKI", &pki).replace("DATA", &data) == value.trim_end_matches('/')
            }
        };
        let own = OWN_FLAGS.iter().find(|(own, _)| *own == name);
        own.is_some_and(|(_, values)| values.is_empty() || values.iter().any(fits))
    };
    let words = etcd.spec.containers.iter().take(1).flat_map(|container| &container.command);
    let flags = (words.filter_map(|word| word.strip_prefix("--")))
        .map(|flag| flag.split_once('=').unwrap_or((flag, "")))
        .filter(|(name, value)| !is_kept(name, value))
        .map(|(name, _)| format!("--{name}"));
    // A restore by hand often points the volume at another folder, and kubeadm would point it back.
    let folders = (etcd.spec.volumes.iter().filter_map(|volume| volume.host_path.as_ref()))
        .map(|volume| volume.path.trim_end_matches('/').to_owned())
        .filter(|path| *path != data && *path != pki);
    flags.chain(folders).collect()
}

/// `extraArgs` is a map up to kubeadm's v1beta3, and a list of names and values from v1beta4.
fn extra_values(args: &Value, name: &str) -> Vec<String> {
    let listed = args.as_array().into_iter().flatten().filter(|arg| arg["name"] == name);
    (listed.map(|arg| &arg["value"]).chain(args.get(name)))
        .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kube::objects::saved;

    #[test]
    fn only_what_the_configuration_lacks_is_an_edit() {
        let etcd = saved(json!({"spec": {
            "containers": [{"command": [
                "etcd", "--name=cp1", "--data-dir=/data", "--initial-cluster=a=x,b=y",
                "--cert-file=/etc/kubernetes/pki/etcd/server.crt", "--quota-backend-bytes=8",
                "--listen-metrics-urls=http://0.0.0.0:2381",
            ]}],
            "volumes": [{"hostPath": {"path": "/etc/kubernetes/pki/etcd"}}, {"hostPath": {"path": "/data"}}],
        }}));
        assert_eq!(
            find(&etcd, &json!({})),
            ["--data-dir", "--quota-backend-bytes", "--listen-metrics-urls", "/data"]
        );
        let as_map = json!({"quota-backend-bytes": "8"});
        for args in [as_map, json!([{"name": "quota-backend-bytes", "value": "8"}])] {
            let configuration =
                json!({"etcd": {"local": {"dataDir": "/data/", "extraArgs": args}}});
            assert_eq!(find(&etcd, &configuration), ["--listen-metrics-urls"]);
        }
    }
}
