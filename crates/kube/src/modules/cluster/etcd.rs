use std::time::Duration;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::session::Session;
use crate::cause::{self, Clue};
use crate::etcd::{self, Etcd, Member};
use crate::{Cluster, KubeError, Machine};

const SKIP: &str = "skip_external_etcd";

/// Whether the cluster's etcd is external, and the user has it left alone. Four roles ask etcd, so
/// the variable is read here and not handed down by each.
pub fn is_skipped(cx: &Context<'_>, cluster: &Cluster) -> Result<bool, Failure> {
    let Some(value) = cx.variable(SKIP)? else { return Ok(false) };
    if !value.to_bool().ok_or_else(|| Failure::new(format!("{SKIP} must be true or false")))? {
        return Ok(false);
    }
    is_external(cluster, &cx.step.host)
}

fn is_external(cluster: &Cluster, host: &str) -> Result<bool, Failure> {
    let machines = etcd::control_planes(cluster, Some(host));
    Ok(machines.first().map_or(Ok(false), |machine| etcd::is_external(machine))?)
}

/// A Node is reached over the connection that `refit.k8s.connect` made, whatever this task's `become`.
fn machine(cx: &Context<'_>, session: &Session<'_>, name: &str) -> Result<Machine, Failure> {
    let host = match session.cluster.member(name) {
        Ok(member) => member.machine.host.clone(),
        Err(_) => cx.connect(name)?,
    };
    Ok(Machine { name: name.to_owned(), host })
}

/// Waits until `missing` lists nothing. An etcd that cannot be asked is waited for too.
fn wait(
    session: &Session<'_>,
    host: &str,
    what: String,
    timeout: Duration,
    missing: impl Fn(&Etcd<'_>) -> Result<Vec<String>, KubeError>,
) -> ModuleResult {
    let control_planes = etcd::control_planes(&session.cluster, Some(host));
    let explain = || -> Vec<Clue> {
        let Ok(etcd) = Etcd::ask(&control_planes) else {
            return control_planes.iter().flat_map(|machine| cause::of_machine(machine)).collect();
        };
        etcd.members.iter().filter_map(|it| cause::of_etcd_member(&session.cluster, it)).collect()
    };
    session.api().wait(what, timeout).explained_by(&explain).until(|| {
        match Etcd::ask(&control_planes) {
            Ok(etcd) => missing(&etcd),
            Err(error) => Ok(vec![format!("{} ({})", error.summary, error.causes.join("; "))]),
        }
    })?;
    Ok(Outcome::unchanged())
}

/// Fails unless etcd answers, and would keep its quorum without the members on this host. With
/// fewer than three members that is impossible, so they pass. The host need not be a Node.
#[derive(Params)]
pub struct EtcdQuorum {
    /// The hosts that go down at the same time.
    along_with: Vec<String>,
    /// How long the other members may take to recover.
    #[param(default = 60)]
    timeout: Duration,
}

refit_module::register!(EtcdQuorum);

impl Module for EtcdQuorum {
    const NAMES: &[&str] = &["refit.k8s.etcd_quorum"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let own = machine(cx, &session, cx.step.delegate.as_ref().unwrap_or(&cx.step.host))?;
        if is_skipped(cx, &session.cluster)? {
            cx.warn(format!("{SKIP} is set, so etcd's quorum is not checked"));
            return Ok(Outcome::unchanged());
        }
        let host = own.name.clone();
        let mut leaving = vec![own];
        for name in self.along_with.into_iter().filter(|name| *name != host) {
            leaving.push(machine(cx, &session, &name)?);
        }
        let names: Vec<_> = leaving.iter().map(|machine| machine.name.as_str()).collect();
        let what = format!("an etcd quorum without {}", names.join(" and "));
        wait(&session, &host, what, self.timeout, |etcd| {
            let seats: Result<Vec<_>, _> = leaving.iter().map(|it| etcd.seat_of(it)).collect();
            Ok(Vec::from_iter(etcd.risk_without(&seats?)))
        })
    }
}

/// Waits until the members of an external etcd on this host are healthy. For a static pod, there
/// is `refit.k8s.control_plane_wait`.
#[derive(Params)]
pub struct EtcdWait {
    /// How long to wait.
    #[param(default = 600)]
    timeout: Duration,
}

refit_module::register!(EtcdWait);

impl Module for EtcdWait {
    const NAMES: &[&str] = &["refit.k8s.etcd_wait"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let own = machine(cx, &session, cx.step.delegate.as_ref().unwrap_or(&cx.step.host))?;
        if is_skipped(cx, &session.cluster)? || !is_external(&session.cluster, &own.name)? {
            return Ok(Outcome::unchanged());
        }
        wait(&session, &own.name, format!("etcd on {}", own.name), self.timeout, |etcd| {
            let seat = etcd.seat_of(&own)?;
            let members = etcd.members.iter().filter(|member| seat.may_be_of(member));
            Ok(members.filter_map(Member::ailment).collect())
        })
    }
}
