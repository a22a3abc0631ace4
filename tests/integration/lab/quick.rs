//! The upgrade that every run of `scripts/test` makes.

use super::cluster::FIRST_WORKER;
use super::harness::Lab;
use super::run::assert_mentions;

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test runs it"]
fn one_hop_fails_no_request() {
    let lab = Lab::up("one-hop", 1, 2);
    lab.shell(&format!(
        "kubectl label node {FIRST_WORKER} team=blue
         kubectl taint node {FIRST_WORKER} team=blue:PreferNoSchedule"
    ));

    let before = lab.fingerprint();
    let plan = lab.upgrade("1.33.4", &["--check"]).succeeds();
    assert_mentions(&plan, &["1.33.4", "etcd:3.5.21-0"]);
    assert_eq!(lab.fingerprint(), before, "--check changed the cluster");

    lab.without_failed_requests(|| {
        lab.upgrade("1.33.4", &[]).succeeds();
    });
    lab.assert_upgraded_to("1.33.4");
    lab.assert_backed_up_before("1.33.4");
    let taints = lab.list("nodes --selector team=blue", "{.spec.taints[*].key}");
    assert_eq!(taints, ["team"]);

    let after = lab.fingerprint();
    lab.upgrade("1.33.4", &[]).succeeds();
    assert_eq!(lab.fingerprint(), after, "a second run changed the cluster");
}
