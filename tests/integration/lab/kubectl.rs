//! The connection `kubectl`.

use super::harness::Lab;
use super::run::assert_mentions;

#[test]
#[ignore = "needs root and a minute of the whole machine: scripts/test --full runs it"]
fn a_play_runs_in_a_pod_with_each_kind_of_login() {
    let lab = Lab::up("kubectl", 1, 0);
    lab.shell(
        "kubectl apply -f tests/lab/pods/pods.yml
         kubectl -n boxes wait pod/box --for condition=Ready --timeout 2m",
    );
    let printed = lab
        .paste(&format!(
            "VISITOR=$(kubectl -n boxes create token visitor) \
             {} run -v -i tests/lab/pods/hosts.yml tests/lab/pods/play.yml",
            lab.binary.display()
        ))
        .fails();
    assert_mentions(&printed, &["using the agent (uploaded)", "using the shell fallback as 1000"]);
    assert_mentions(&printed, &["via kubectl: Error from server (NotFound)", "boxes:visitor"]);
    let count = |text| printed.matches(text).count();
    assert_eq!([count("unreachable=0"), count("unreachable=1"), count("failed=0")], [6, 2, 8]);
}
