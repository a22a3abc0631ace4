//! `renew_certificates`, on certificates that `certificates.sh` has aged.

use super::harness::Lab;
use super::run::{Run, assert_mentions};

const RESCUE_NOTE: &str = "/var/lib/refit/certificate-rescue";

/// Calls a function of `certificates.sh` for each host, which it has as `$host`.
fn on_each(lab: &Lab, hosts: &[String], call: &str) -> String {
    let hosts = hosts.join(" ");
    lab.shell(&format!(
        "source tests/integration/lab/certificates.sh; for host in {hosts}; do {call}; done"
    ))
}

fn control_planes(lab: &Lab) -> Vec<String> {
    lab.hosts().into_iter().take(lab.control_planes).collect()
}

fn renew<'lab>(lab: &'lab Lab, arguments: &[&str]) -> Run<'lab> {
    lab.start("renew_certificates", &[&["-e", "control_plane_settle=5"], arguments].concat())
}

/// Differs once a certificate is written, or a container or a kubelet restarts.
fn state_of_hosts(lab: &Lab) -> String {
    let look = "find /etc/kubernetes /var/lib/kubelet/pki -printf '%p %C@\\n'
                systemctl show kubelet --property InvocationID
                ps -o pid= -C etcd,kube-apiserver,kube-controller,kube-scheduler || true";
    lab.hosts().iter().map(|host| lab.ssh(host, look)).collect()
}

fn assert_renewed(lab: &Lab, identities: &str) {
    let control_planes = control_planes(lab);
    on_each(lab, &control_planes, "assert_control_plane_renewed $host");
    assert_eq!(on_each(lab, &control_planes, "identities $host"), identities);
    on_each(lab, &lab.hosts(), "assert_kubelet_renewed $host");
    on_each(lab, &lab.hosts(), &format!("assert_key_is_not_in {} $host", lab.folder.display()));
    let node = r#"{.status.conditions[?(@.type=="Ready")].status} {.spec.unschedulable}{.metadata.annotations.refit/maintenance}"#;
    assert_eq!(lab.list("nodes", node), vec!["True"; lab.hosts().len()]);

    let before = state_of_hosts(lab);
    assert_mentions(&renew(lab, &[]).succeeds(), &["nothing to do"]);
    assert_eq!(state_of_hosts(lab), before, "a second run changed the cluster");
}

/// The kubelets of `drained` have their certificate inside kubelet.conf.
fn renew_under_traffic(lab: &Lab, drained: &[String], identities: &str) {
    on_each(lab, &control_planes(lab), "age_control_plane $host 10");
    on_each(lab, drained, "embed_in_kubelet_conf $host 10");
    let before = state_of_hosts(lab);
    let plan = renew(lab, &["--check"]).succeeds();
    assert_mentions(
        &plan,
        &["1. cp1: renew admin.conf, super-admin.conf", "restart etcd", "kubelet"],
    );
    assert_eq!(state_of_hosts(lab), before, "--check changed the cluster");

    let scheduler = lab.ssh("cp1", "touch /run/before; ps -o pid= -C kube-scheduler");
    lab.without_failed_requests(|| {
        let mut run = renew(lab, &[]);
        let last = "test /etc/kubernetes/pki/etcd/healthcheck-client.crt -nt /run/before";
        run.reaches(&["ssh", "cp1", last]);
        run.kill();
        let printed = renew(lab, &[]).succeeds();
        assert_mentions(&printed, &["1. cp1: left unfinished, restart", "on port 2380 serves"]);
    });
    assert_ne!(lab.ssh("cp1", "ps -o pid= -C kube-scheduler"), scheduler);
    assert_renewed(lab, identities);
}

/// cp1 runs nothing at all. cp2 starts its programs with what has expired, and cp3's run on.
fn expire_and_rescue(lab: &Lab, identities: &str) {
    let (hosts, control_planes) = (lab.hosts(), control_planes(lab));
    let restarted = &control_planes[..lab.control_planes.min(2)];
    on_each(lab, restarted, "take_manifests_away $host");
    on_each(lab, &control_planes, "age_control_plane $host -1");
    on_each(lab, &hosts[..1], "expire_kubelet $host");
    on_each(lab, &hosts[lab.control_planes..], "expire_kubelet $host");
    on_each(lab, restarted, "put_manifests_back $host");
    assert!(lab.try_call(&["exec", "kubectl", "get", "nodes", "--request-timeout=3s"]).is_err());

    let plan = renew(lab, &["--check"]).succeeds();
    assert_mentions(&plan, &["Rescue the hosts", "cp1: renew admin.conf", "the first expired on"]);
    lab.ssh("cp1", &format!("touch /run/before; test ! -e {RESCUE_NOTE}"));

    let mut run = renew(lab, &[]);
    run.reaches(&["ssh", "cp1", "test /var/lib/kubelet/pki -nt /run/before"]);
    run.kill();
    assert_mentions(&renew(lab, &[]).succeeds(), &["cp1: left unfinished"]);
    assert_renewed(lab, identities);
    // It takes a controller manager, a scheduler and the kubelets.
    lab.shell("kubectl rollout restart deployment web && kubectl rollout status deployment web --timeout 3m");
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn one_control_plane_and_its_workers_are_renewed_and_rescued() {
    let lab = Lab::up("certificates-one", 1, 2);
    let identities = on_each(&lab, &control_planes(&lab), "identities $host");
    let on_cp1 = |function| on_each(&lab, &control_planes(&lab), &format!("{function} $host"));
    on_cp1("add_further_pod");
    renew_under_traffic(&lab, &lab.hosts()[1..], &identities);
    on_cp1("assert_further_pod_is_newer_than_admin_conf");
    lab.under_traffic(|| expire_and_rescue(&lab, &identities));
    on_cp1("assert_further_pod_is_newer_than_admin_conf");

    // With the API up, the rescue has the Lease from its start.
    on_each(&lab, &lab.hosts()[1..2], "expire_kubelet $host");
    assert_mentions(&renew(&lab, &[]).succeeds(), &["w1: renew kubelet (it expired on"]);
    assert_renewed(&lab, &identities);
    lab.assert_no_credential_is_kept();
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn three_control_planes_are_renewed_and_rescued() {
    let lab = Lab::up("certificates-three", 3, 0);
    let identities = on_each(&lab, &lab.hosts(), "identities $host");
    renew_under_traffic(&lab, &lab.hosts(), &identities);
    lab.under_traffic(|| expire_and_rescue(&lab, &identities));
}
