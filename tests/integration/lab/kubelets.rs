//! The rehearsal of the kubelets, with the real programs of 1.33 and 1.34.

use super::harness::Lab;
use super::run::assert_mentions;

const PLAYBOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/lab/kubelets.yml");

#[test]
#[ignore = "needs the lab, for about two minutes"]
fn each_distinct_set_up_is_tried_once() {
    let lab = Lab::up("kubelets", 1, 2);
    let change = |host: &str, change: &str| {
        lab.ssh(host, &format!("set -- {change}\n{}", include_str!("kubelets.sh")));
    };
    let rehearse = |variables: &str| lab.start(PLAYBOOK, &["-e", variables]);

    change("w1", "flag-that-1.34-lacks");
    change("w2", "flag-that-1.34-lacks");
    change("cp1", "own-file-with-unknown-setting");
    let printed = rehearse("kubernetes_version=1.33.4").succeeds();
    assert_mentions(&printed, &["trials among the workers: 1", "ignored-setting", "maxPod"]);
    assert!(!printed.contains("not-rehearsed"), "{printed}");
    assert_mentions(
        &rehearse("kubernetes_version=1.34.3").fails(),
        &["kubelet of 1.34.3 does not start", "unknown flag: --register-schedulable", "w1, w2"],
    );

    for (host, fault) in [("cp1", "bad-patch"), ("w1", "misspelt-provider"), ("w2", "bad-drop-in")]
    {
        change(host, "undo");
        change(host, fault);
    }
    assert_mentions(
        &rehearse("kubernetes_version=1.33.4 patches=/etc/site").fails(),
        &[
            "trials among the workers: 2",
            "imageGCHighThresholdPercent",
            "matchImage",
            "grace period",
        ],
    );
}
