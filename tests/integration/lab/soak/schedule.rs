//! What a seed means for each hop: the cluster, the fault and its moment.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;

use super::fault::Fault;

/// A lab goes through all of these: the releases from 1.31 on that conda-forge has whole.
pub const VERSIONS: [&str; 6] = ["1.31.4", "1.32.2", "1.32.3", "1.33.4", "1.34.0", "1.34.3"];
const HOPS_A_LAB: usize = VERSIONS.len() - 1;
const WORKERS: [&str; 2] = ["w1", "w2"];

pub struct Hop {
    /// From 1.
    pub number: usize,
    pub from: &'static str,
    pub to: &'static str,
    pub control_planes: usize,
    pub fault: Fault,
    pub moment: Moment,
}

/// Some time after refit has printed a line. A draw by the clock alone would nearly always fall
/// into a wait, and never into the second in which a package is unpacked.
pub struct Moment {
    /// The host whose turn it is, or none during the preparation.
    pub host: Option<String>,
    pub line: String,
    pub delay: Duration,
    pub moves_pods: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    Kill,
    Signal,
    Link,
    Lease,
    Registries,
    Api,
    Etcd,
    Reboot,
}

impl Hop {
    /// Depends on nothing else, so that a soak can go on from any hop.
    pub fn draw(seed: u64, number: usize) -> Self {
        let (lab, place) = ((number - 1) / HOPS_A_LAB, (number - 1) % HOPS_A_LAB);
        let mut labs = Rng::with_seed(seed);
        let mut dice = std::iter::repeat_with(|| labs.fork()).nth(lab).expect("an endless row");
        let control_planes = if lab % 3 == 1 { 3 } else { 1 };
        let kind = deal(&mut dice, control_planes)[place];
        let mut dice = std::iter::repeat_with(|| dice.fork()).nth(place).expect("an endless row");

        let names: Vec<_> = (1..=control_planes).map(|number| format!("cp{number}")).collect();
        let moment = Moment::draw(&mut dice, kind, &names);
        let fault = draw_fault(&mut dice, kind, &names, moment.host.as_deref());
        Self {
            number,
            from: VERSIONS[place],
            to: VERSIONS[place + 1],
            control_planes,
            fault,
            moment,
        }
    }
}

/// A lab's faults are dealt like cards, so that a few labs meet every kind.
fn deal(dice: &mut Rng, control_planes: usize) -> Vec<Kind> {
    use Kind::{Api, Etcd, Kill, Lease, Link, Reboot, Registries, Signal};
    let mut kinds = vec![Kill, Signal, Link, Lease, Registries, Api, Reboot];
    dice.shuffle(&mut kinds);
    if control_planes > 1 {
        kinds.splice(..0, [Etcd, Etcd]);
    }
    kinds.truncate(HOPS_A_LAB);
    dice.shuffle(&mut kinds);
    kinds
}

fn draw_fault(dice: &mut Rng, kind: Kind, control_planes: &[String], busy: Option<&str>) -> Fault {
    let length = Duration::from_secs(dice.u64(5..=90));
    let workers = WORKERS.map(String::from);
    let mut one_of = |hosts: &[String]| {
        let busy =
            hosts.iter().find(|host| Some(host.as_str()) == busy).filter(|_| dice.u8(..3) > 0);
        busy.or_else(|| dice.choice(hosts)).expect("a host").clone()
    };
    match kind {
        Kind::Kill => Fault::Kill,
        Kind::Lease => Fault::LeaseDeleted,
        Kind::Registries => Fault::RegistriesAway { length },
        Kind::Api => Fault::ApiAway { length },
        Kind::Link => Fault::CutLink { host: one_of(&[control_planes, &workers].concat()), length },
        Kind::Etcd => Fault::EtcdMemberDown { host: one_of(control_planes), length },
        Kind::Reboot => Fault::Reboot { host: one_of(&workers), is_abrupt: dice.bool() },
        Kind::Signal => {
            let choices: [&[&str]; 4] = [&["INT"], &["INT", "INT"], &["TERM"], &["HUP"]];
            Fault::Signals(dice.choice(choices).expect("signals"))
        }
    }
}

/// A line of a node's turn, the milliseconds that the lab needs for what follows, and whether pods
/// are replaced meanwhile.
type Step = (&'static str, u64, bool);

const CONTROL_PLANE_STEPS: [Step; 6] = [
    ("begun", 10_000, false),
    ("Install kubeadm", 100_000, false),
    ("Confirm the version from the running pods: ok", 8_000, true),
    ("Cordon", 10_000, true),
    ("Drain: ", 1_500, false),
    ("Start the new kubelet", 20_000, false),
];
const WORKER_STEPS: [Step; 3] =
    [("begun", 2_000, false), ("Cordon", 6_000, true), ("Drain: ", 1_000, false)];

impl Moment {
    fn draw(dice: &mut Rng, kind: Kind, control_planes: &[String]) -> Self {
        // After the preparation, refit is meant to need no registry.
        let one_in = if matches!(kind, Kind::Registries) { 2 } else { 6 };
        if dice.u8(..one_in) == 0 {
            let line = "PLAY [Prepare the upgrade]".to_owned();
            let delay = Duration::from_millis(dice.u64(..20_000));
            return Self { host: None, line, delay, moves_pods: false };
        }
        // A reboot is of most interest in the worker's own turn.
        let (host, steps) = if dice.bool() && !matches!(kind, Kind::Reboot) {
            (dice.choice(control_planes).expect("a host").as_str(), &CONTROL_PLANE_STEPS[..])
        } else {
            (dice.choice(WORKERS).expect("a host"), &WORKER_STEPS[..])
        };
        let &(step, longest, moves_pods) = dice.choice(steps).expect("a step");
        let (line, delay) =
            (format!("[{host}] {step}"), Duration::from_millis(dice.u64(..longest)));
        Self { host: Some(host.to_owned()), line, delay, moves_pods }
    }
}

impl fmt::Display for Hop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, from, to, control_planes, fault, moment } = self;
        write!(out, "hop {number}, {from} to {to}, control planes: {control_planes}; ")?;
        write!(out, "{fault:?}, {:.1?} after {:?}", moment.delay, moment.line)
    }
}
