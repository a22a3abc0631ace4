//! One hop with its fault, and all that must hold after it.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use chrono::{DateTime, Local, NaiveTime, Timelike};
use serde::Serialize;
use serde_json::Value;

use super::fault::Fault;
use super::schedule::Hop;
use crate::lab::harness::Lab;
use crate::lab::run::{Run, assert_mentions, conclusion_of, first_lines};

/// How long Kubernetes may take to get over a fault: kube-proxy's longest back-off is a minute.
const AFTERMATH: Duration = Duration::from_mins(1);
const DAY: u64 = 24 * 60 * 60;

#[derive(Serialize)]
pub struct Seen {
    /// False if the run was over before the fault's moment. Such a hop does not count.
    pub met_the_fault: bool,
    /// What the first run led with, unless it got through.
    cause: Option<String>,
    requests: Value,
    /// Requests and DNS queries.
    failed_by_the_fault: usize,
    seconds: u64,
}

/// The time from a fault's start to its end.
struct Spell {
    began: NaiveTime,
    length: Duration,
    ended: Instant,
    /// What refit had printed by its start.
    printed: String,
}

impl Spell {
    /// With its aftermath.
    fn covers(&self, time: NaiveTime) -> bool {
        let [time, began] = [time, self.began].map(|it| u64::from(it.num_seconds_from_midnight()));
        (time + DAY - began) % DAY <= (self.length + AFTERMATH).as_secs()
    }
}

pub fn run(lab: &Lab, hop: &Hop) -> Seen {
    let began = Instant::now();
    let upgrade = || lab.upgrade(hop.to, &["-e", "prune_backups=true"]);
    lab.call(&["traffic", "start"]);

    let mut first = upgrade();
    let spell = strike(lab, hop, &mut first);
    let (status, printed) = first.finish();
    let cause = (!status.success()).then(|| {
        assert!(spell.is_some(), "refit failed before the fault:\n{printed}");
        let cause = named_cause(lab, hop, &printed);
        // To refuse an ailing cluster is right, as long as nothing has been changed.
        if !printed.contains("PLAY [Begin the hop]") {
            await_recovery(lab, hop, spell.as_ref());
        }
        upgrade().succeeds();
        cause
    });
    if let Some(spell) = spell.as_ref().filter(|_| hop.fault.ends_the_run() && status.success()) {
        assert!(spell.printed.contains("[w2] Cordon"), "refit ignored the fault:\n{printed}");
    }
    await_recovery(lab, hop, spell.as_ref());

    // It fails if any request did, and prints the totals all the same.
    let totals = lab.command(&["traffic", "stop"]).output().expect("stop the traffic").stdout;
    fs::write(lab.folder.join(format!("traffic-{}.json", hop.number)), &totals).expect("keep them");
    let totals: Value = serde_json::from_slice(&totals).expect("totals in JSON");
    let excuse = spell.as_ref().filter(|spell| can_fail_requests_alone(lab, hop, spell));
    let failed_by_the_fault = assert_failures_are_within(&totals, excuse);

    lab.assert_upgraded_to(hop.to);
    lab.assert_edits_in_force(&coredns_tag(lab, hop.to));
    lab.assert_backed_up_before(hop.to);
    remove_images(lab, hop.from);
    Seen {
        met_the_fault: spell.is_some(),
        cause,
        requests: totals["requests"].clone(),
        failed_by_the_fault,
        seconds: began.elapsed().as_secs(),
    }
}

fn strike(lab: &Lab, hop: &Hop, run: &mut Run<'_>) -> Option<Spell> {
    // A step that changes nothing prints no line.
    let turn_is_over = hop.moment.host.as_ref().map(|host| format!("[{host}] done in"));
    let mut lines = vec![hop.moment.line.clone()];
    lines.extend(turn_is_over);
    run.prints_any(&lines);
    sleep(hop.moment.delay);
    if run.has_ended() {
        return None;
    }
    let (began, clock, printed) = (Local::now().time(), Instant::now(), run.printed());
    (hop.fault.strike(lab, run)).then(|| Spell {
        began,
        length: clock.elapsed(),
        ended: Instant::now(),
        printed,
    })
}

/// Statuses are stale for a while after a fault, so they are believed only then.
fn await_recovery(lab: &Lab, hop: &Hop, spell: Option<&Spell>) {
    let Some(spell) = spell else { return };
    if hop.fault.takes_a_node() || hop.fault.hides_evictions() {
        sleep(AFTERMATH.saturating_sub(spell.ended.elapsed()));
        lab.eventually(
            "kubectl wait nodes,pods --all --all-namespaces --for condition=Ready --timeout 0",
        );
    }
}

fn named_cause(lab: &Lab, hop: &Hop, printed: &str) -> String {
    if matches!(hop.fault, Fault::Kill) {
        let status = lab.start_refit(&["cluster", "status"], &[]).succeeds();
        if printed.contains("PLAY [Begin the hop]") && !printed.contains("Finish the upgrade") {
            assert_mentions(&status, &[&format!("kubernetes_version={}", hop.to)]);
        }
        return "killed".to_owned();
    }
    let lines = first_lines(conclusion_of(printed));
    let cause = lines.split_once(" Step: ").map_or(&*lines, |(cause, _)| cause).to_owned();
    for phrases in hop.fault.names() {
        let is_named = phrases.iter().any(|phrase| cause.contains(phrase));
        assert!(is_named, "the conclusion leads with none of {phrases:?}:\n{printed}");
    }
    cause
}

fn can_fail_requests_alone(lab: &Lab, hop: &Hop, spell: &Spell) -> bool {
    hop.fault.takes_a_node()
        || hop.fault.hides_evictions() && hop.moment.moves_pods
        || matches!(hop.fault, Fault::EtcdMemberDown { .. }) && has_silenced_a_kubelet(lab, spell)
}

/// A kubelet stays connected to an API server that has lost its etcd. If that lasts, Kubernetes
/// takes the node's pods out of their Services.
fn has_silenced_a_kubelet(lab: &Lab, spell: &Spell) -> bool {
    let events = "events --field-selector reason=NodeNotReady,source=node-controller,involvedObject.kind=Node";
    lab.list(events, "{.lastTimestamp}").iter().any(|time| {
        let time: DateTime<Local> = time.parse().expect("a time");
        spell.covers(time.time())
    })
}

/// Gives their number.
fn assert_failures_are_within(totals: &Value, spell: Option<&Spell>) -> usize {
    assert!(totals["requests"].as_u64() > Some(0), "{totals:#}");
    let lists = ["failures", "query_failures"].map(|name| totals[name].as_array().expect(name));
    for failure in lists.into_iter().flatten() {
        let (time, _) = failure.as_str().and_then(|text| text.split_once(' ')).expect("a time");
        let time: NaiveTime = time.parse().expect("a time of day");
        let is_excused = spell.is_some_and(|spell| spell.covers(time));
        assert!(is_excused, "the fault does not explain {failure}:\n{totals:#}");
    }
    lists.iter().map(|list| list.len()).sum()
}

fn coredns_tag(lab: &Lab, version: &str) -> String {
    let list = format!("kubeadm config images list --kubernetes-version {version}");
    lab.ssh("cp1", &format!("{list} | sed -n 's/.*coredns://p'"))
}

/// As the kubelet would on a real disk. The lab's are in memory, where so many releases do not fit.
fn remove_images(lab: &Lab, version: &str) {
    let ctr = "ctr --namespace k8s.io images";
    for host in lab.hosts() {
        let digests = format!("{ctr} list | awk '$1 ~ /:v{version}$/ {{print $3}}'");
        lab.ssh(
            &host,
            &format!(
                "{ctr} list | grep -Ff <({digests}) | cut -d ' ' -f 1 | xargs {ctr} delete --sync"
            ),
        );
    }
}
