//! Disruption budgets that block a drain.

use super::cluster::FIRST_WORKER;
use super::harness::Lab;
use super::run::assert_mentions;

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn an_impossible_budget_is_named_before_any_cordon() {
    let lab = Lab::up("impossible-budget", 1, 2);
    lab.shell(
        r#"kubectl patch pdb web --patch '{"spec": {"minAvailable": 2}}'
           kubectl wait pdb web --for 'jsonpath={.status.desiredHealthy}=2'"#,
    );
    let before = lab.fingerprint();
    let revision = lab.shell("kubectl get node cp1 -o 'jsonpath={.metadata.resourceVersion}'");

    let printed = lab.upgrade("1.33.4", &[]).fails();

    assert_mentions(&printed, &["budget default/web", "too strict"]);
    assert_eq!(lab.fingerprint(), before);
    // The history of Node writes shows even a cordon that was undone at once.
    let history = lab.shell(&format!(
        "kubectl get --raw '/api/v1/nodes?watch=1&timeoutSeconds=2&resourceVersion={revision}'"
    ));
    assert!(!history.contains(r#""type":"ERROR""#), "{history}");
    assert!(!history.contains(r#""unschedulable":true"#), "{history}");
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn a_budget_that_blocks_mid_drain_is_named_and_the_node_uncordoned() {
    let lab = Lab::up("budget-mid-drain", 1, 2);
    // Both replicas are healthy on w2, and have nowhere else to go: one could leave, but not the second.
    lab.shell(&format!(
        "kubectl taint node {FIRST_WORKER} full=true:NoSchedule
         kubectl delete pods --field-selector spec.nodeName={FIRST_WORKER}
         kubectl rollout status deployment/web --timeout 2m
         kubectl wait pdb web --for 'jsonpath={{.status.disruptionsAllowed}}=1'"
    ));
    let pods = lab.list("pods", "{.metadata.name}");
    let foreseen = lab.start("drain_workers", &["--limit", "w2"]).fails();
    assert_mentions(&foreseen, &["budget default/web can spare 1", "the taint full"]);
    assert_eq!(lab.list("pods", "{.metadata.name}"), pods);

    // A quota keeps the replacement from being made at all, which no forecast sees.
    lab.shell(&format!(
        "kubectl taint node {FIRST_WORKER} full-
         kubectl create quota full --hard pods=1
         kubectl wait quota full --for 'jsonpath={{.status.used.pods}}=2'"
    ));

    let printed = lab.start("drain_workers", &["--limit", "w2", "-e", "drain_timeout=30"]).fails();

    let mut stayed = lab.list("pods", "{.metadata.name}");
    stayed.retain(|pod| pods.contains(pod));
    assert_eq!(stayed.len(), 1, "one of {pods:?} should have been evicted:\n{printed}");
    assert_mentions(&printed, &["budget default/web", "exceeded quota: full", &stayed[0]]);
    assert!(!printed.contains("too strict"), "{printed}");
    assert_eq!(lab.cordoned_nodes(), [""; 0]);
}
