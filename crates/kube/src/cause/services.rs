//! A kubelet or a container runtime that does not run, and its last words.

use super::machine::printed;
use super::{Clue, Kind, last_words};
use crate::Machine;

const RUNTIMES: [&str; 3] = ["containerd", "crio", "cri-docker"];

/// What `systemctl show` says of one unit.
struct Unit<'a>(&'a str);

impl Unit<'_> {
    fn get(&self, property: &str) -> &str {
        let mut lines = self.0.lines();
        lines.find_map(|line| line.strip_prefix(property)?.strip_prefix('=')).unwrap_or_default()
    }

    fn name(&self) -> &str {
        self.get("Id").trim_end_matches(".service")
    }

    /// One that is starting or stopping is not down yet.
    fn is_down(&self) -> bool {
        matches!(self.get("ActiveState"), "inactive" | "failed")
            || self.get("SubState").starts_with("auto-restart")
    }
}

pub fn down(machine: &Machine) -> Vec<Clue> {
    let properties = "--property=Id,LoadState,ActiveState,SubState,Result";
    let shown =
        printed(machine, &[&["systemctl", "show", properties, "kubelet"], &RUNTIMES[..]].concat());
    let units = shown.split("\n\n").map(Unit).filter(|unit| unit.get("LoadState") == "loaded");
    let (kubelet, runtimes): (Vec<_>, Vec<_>) = units.partition(|unit| unit.name() == "kubelet");
    // A node may have a second runtime that it does not use.
    let runtime = runtimes.first().filter(|_| runtimes.iter().all(Unit::is_down));
    let kubelet = kubelet.first().filter(|unit| unit.is_down());
    (runtime.map(|unit| describe(machine, Kind::Runtime, unit)).into_iter())
        .chain(kubelet.map(|unit| describe(machine, Kind::Kubelet, unit)))
        .collect()
}

fn describe(machine: &Machine, kind: Kind, unit: &Unit<'_>) -> Clue {
    let (name, host) = (unit.name(), &machine.name);
    if unit.get("ActiveState") == "inactive" && unit.get("Result") == "success" {
        return Clue::new(kind, format!("{name} on {host} is stopped"))
            .with_remedy(format!("run `systemctl start {name}` on {host}"));
    }
    let journal = ["journalctl", "--no-pager", "-o", "short-iso", "-n", "1000", "-u", name];
    let words = last_words(&of_last_process(&printed(machine, &journal)));
    let words =
        words.unwrap_or_else(|| format!("systemd gives the result `{}`", unit.get("Result")));
    Clue::new(kind, format!("{name} on {host} does not start: {words}"))
}

/// What the unit's last process wrote, from lines such as `TIME HOST kubelet[412]: TEXT`.
fn of_last_process(journal: &str) -> String {
    let entries: Vec<_> = (journal.lines())
        .filter_map(|line| line.split_once("]: "))
        .filter_map(|(source, text)| Some((source.rsplit_once('[')?.1, text)))
        .filter(|(process, _)| *process != "1")
        .collect();
    let last = entries.last().map(|(process, _)| *process);
    let own = entries.iter().filter(|(process, _)| Some(*process) == last);
    own.map(|(_, text)| *text).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_last_words_of_a_real_kubelet() {
        assert_eq!(
            last_words(&of_last_process(include_str!("samples/kubelet.txt"))).unwrap(),
            "failed to parse kubelet flag: unknown flag: --no-such-flag"
        );
    }
}
