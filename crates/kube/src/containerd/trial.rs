//! Starts a containerd with a node's configuration, in a sandbox and with no data.

use std::time::Duration;

use super::Installation;
use crate::rehearsal::{Halt, Mount, Needs, Program, Root, Sandbox, last_words};
use crate::{FURTHER_FOLDERS, Machine, Observer};

const PATIENCE: Duration = Duration::from_mins(1);
const PROGRAM: &str = "/run/refit-containerd";
const BOOTED: &str = "containerd successfully booted";

pub enum Verdict {
    Starts,
    /// The old version serves CRI with the same configuration, and the new one does not.
    Refused(String),
    /// Neither serves CRI in isolation, as with a snapshotter that needs a device.
    Unknown(String),
}

/// `rewritten` stands in for the node's configuration file.
pub fn run(
    machine: &Machine,
    observer: &dyn Observer,
    installation: &Installation,
    new_program: &str,
    rewritten: Option<&str>,
) -> Result<Verdict, Halt> {
    let needs = Needs {
        name: "containerd",
        folder: "/var/lib",
        memory: 256 << 20,
        disk: 10 << 20,
        addresses: Vec::new(),
    };
    let sandbox = Sandbox::open(machine, observer, &needs)?;
    let at = &installation.configuration;
    let has_file = rewritten.is_some() || machine.host.stat(at)?.is_some();
    let fault_of = |program: &str| {
        let (from, is_read_only) = (program.to_owned(), false);
        let mut mounts = vec![Mount::Node { from, at: PROGRAM.to_owned(), is_read_only }];
        mounts.extend(rewritten.map(|text| Mount::File { at: at.clone(), content: text.into() }));
        let mut argv = vec![PROGRAM, "--log-level=info", "--root=/run/root", "--state=/run/state"];
        argv.extend(["--config", at.as_str()].into_iter().filter(|_| has_file));
        fault(&sandbox, mounts, &argv)
    };
    Ok(match fault_of(new_program)? {
        None => Verdict::Starts,
        Some(words) if fault_of(&installation.program())?.is_none() => Verdict::Refused(words),
        Some(words) => Verdict::Unknown(words),
    })
}

/// containerd goes on without a plugin that fails, CRI included.
fn fault(sandbox: &Sandbox<'_>, mounts: Vec<Mount>, argv: &[&str]) -> Result<Option<String>, Halt> {
    let running = sandbox.start(&Program {
        name: "containerd",
        root: Root::Node,
        mounts,
        argv: argv.iter().map(ToString::to_string).collect(),
        env: vec![("PATH".to_owned(), FURTHER_FOLDERS.to_owned())],
        user: None,
    })?;
    let has_booted = sandbox.poll(PATIENCE, || match running.first_said(BOOTED)? {
        Some(_) => Ok(Some(true)),
        None => Ok(running.exit()?.map(|_| false)),
    })?;
    let log = running.log()?;
    running.stop()?;
    if has_booted != Some(true) {
        return Ok(Some(last_words(&log)));
    }
    let is_of_cri = |line: &&str| line.contains(".cri.v1") || line.contains(".grpc.v1.cri");
    let failure = log.lines().filter(is_of_cri).find_map(|line| {
        line.find("failed to load plugin").map(|start| line[start..].replace(['"', '\\'], ""))
    });
    Ok(failure)
}
