//! Following a machine through a reboot.

use std::time::Duration;

use crate::cause::{self, Inquiry};
use crate::objects::Node;
use crate::program::{command, text};
use crate::{Api, KubeError, Machine, Observer, Wait};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const QUESTION: Duration = Duration::from_secs(20);

/// One command, so that the id and the state are of the same boot.
const STATE: &str = "cat /proc/sys/kernel/random/boot_id
if [ -e /run/systemd/shutdown/scheduled ]; then echo scheduled; else systemctl is-system-running; fi";

pub fn id(machine: &Machine) -> Result<String, KubeError> {
    valid(&text(&machine.host.read(BOOT_ID)?))
}

/// A machine that is going down can answer with nothing, which must not pass for a new id.
fn valid(id: &str) -> Result<String, KubeError> {
    match uuid::Uuid::parse_str(id) {
        Ok(_) => Ok(id.to_owned()),
        Err(_) => Err(KubeError::unreadable(BOOT_ID, format!("{id:?} is no boot id"))),
    }
}

/// Waits until the machine answers, is not about to go down, and has left the `previous` boot.
/// Gives its boot id. A timeout reports the last reason, such as a changed host key.
pub fn await_up(
    machine: &Machine,
    previous: Option<&str>,
    observer: &dyn Observer,
    timeout: Duration,
) -> Result<String, KubeError> {
    let mut found = String::new();
    Wait::new(observer, format!("{} to be up", machine.name), timeout).until(|| {
        match lasting_boot(machine) {
            Ok(id) if previous == Some(id.as_str()) => Ok(vec!["it has not rebooted".to_owned()]),
            Ok(id) => {
                found = id;
                Ok(Vec::new())
            }
            Err(reason) => {
                // A login to a machine that has gone would stall for long.
                machine.host.reset();
                Ok(vec![reason])
            }
        }
    })?;
    Ok(found)
}

fn lasting_boot(machine: &Machine) -> Result<String, String> {
    let host = &*machine.host;
    let asked = command(host, ["sh", "-c", STATE], QUESTION).and_then(|it| host.capture(&it));
    let answer = text(&asked.map_err(|error| error.to_string())?.stdout);
    match answer.split_once('\n').unwrap_or((&answer, "")) {
        (_, "stopping") => Err("it is shutting down".to_owned()),
        (_, "scheduled") => Err("a shutdown is scheduled".to_owned()),
        (id, _) => valid(id).map_err(|error| error.to_string()),
    }
}

pub const NOT_SINCE_REBOOT: &str = "it has not reported since the reboot";

/// Waits for a Ready in which `stale` finds no fault. The kubelet reports its readiness, version
/// and boot id in one update, so a Ready that is left from before cannot pass.
pub fn await_ready(
    api: Api<'_>,
    machine: &Machine,
    node: &str,
    stale: impl Fn(&Node) -> Option<String>,
    timeout: Duration,
) -> Result<(), KubeError> {
    let explain = || [cause::of_machine(machine), Inquiry::new(api).of_node(node)].concat();
    api.wait(format!("Node {node}"), timeout).explained_by(&explain).until(|| {
        let node = api.node(node)?;
        let unready = || (!node.is_ready()).then(|| "it is not Ready".to_owned());
        Ok(Vec::from_iter(stale(&node).or_else(unready)))
    })
}
