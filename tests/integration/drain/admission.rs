//! What the API server refuses: evictions, and credentials.

use serde_json::json;

use super::{budget, object, pod};
use crate::plan::cluster::Cluster;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

fn protect_the_vm(cluster: &Cluster) {
    let policy = json!({"spec": {
        "matchConstraints": {"resourceRules": [{
            "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"],
            "resources": ["pods/eviction"],
        }]},
        "validations": [{
            "expression": "request.name != 'vm'",
            "message": "migrating, as this would violate the pod's disruption budget",
        }],
    }});
    let binding = json!({"spec": {"policyName": "vm", "validationActions": ["Deny"]}});
    cluster.stage(&[
        object(ADMISSION, "ValidatingAdmissionPolicy", "vm", policy),
        object(ADMISSION, "ValidatingAdmissionPolicyBinding", "vm", binding),
    ]);
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "vm"}});
    let ask = format!(
        "create --raw /api/v1/namespaces/default/pods/vm/eviction -f - 2>&1 <<'END' || true\n{eviction}\nEND"
    );
    wait_until("the policy is in force", || cluster.kubectl(&ask).contains("denied request"));
}

#[test]
fn a_denied_eviction_is_not_bypassed_like_a_budget() {
    let cluster = Cluster::start();
    protect_the_vm(&cluster);
    let pods = ["vm", "db"].map(|name| pod(name, "w1", "ReplicaSet", json!({})));
    cluster.stage(&[&pods[..], &[budget("vm", 1, 1), budget("db", 1, 1)]].concat());

    let drain = cluster.spawn_drain(&["--limit", "w1", "-e", "drain_bypass_budgets=true"]);
    cluster.await_words("denied request: migrating");
    assert_eq!(cluster.pod_names(), ["vm"]);

    // As under KubeVirt, a budget takes over until the machine has moved.
    cluster.kubectl("delete validatingadmissionpolicybinding vm");
    cluster.await_words("pod default/vm, under budget default/vm");
    cluster.kubectl("delete pod vm");
    Output::from(drain.wait_with_output().unwrap()).succeeds();
}

#[test]
#[ignore = "waits out a grace period: scripts/test --full runs it"]
fn bad_credentials_are_waited_for_only_briefly() {
    let cluster = Cluster::start();
    cluster.on("cp1", "cd /etc/kubernetes; sed s/admin-token/stale/ admin.conf >stale.conf");
    let stale = ["-e", "kubernetes_kubeconfig=/etc/kubernetes/stale.conf"];

    let refused = cluster.run("uncordon_workers", &stale);
    refused.exits(2).says("does not accept kubectl's credentials").says("renew_certificates");
    std::fs::remove_dir_all(cluster.project.state()).unwrap();

    let patient = cluster.spawn_drain(&[&stale[..], &["--limit", "w1"]].concat());
    cluster.await_words("You must be logged in");
    cluster.on("cp1", "cd /etc/kubernetes; ln -sf admin.conf stale.conf");
    Output::from(patient.wait_with_output().unwrap()).succeeds();
}
