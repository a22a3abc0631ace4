use std::fmt::Write;

use refit_module::{Arguments, Failure, Scratch};

use super::runner::{Runner, checked, failure};
use super::{Manager, Pass, Spared};
use crate::modules::binaries::{open_scratch, zypp_settings};

const REBOOT_NEEDED: i32 = 102;
/// zypper has updated itself, and must run again for the rest.
const RESTART_NEEDED: i32 = 103;

pub struct Zypper;

fn zypper() -> Arguments {
    Arguments::of("zypper").words(["--non-interactive"])
}

impl Manager for Zypper {
    fn program(&self) -> &'static str {
        "zypper"
    }

    fn refresh(&self, runner: &Runner<'_>) -> Result<(), Failure> {
        checked("zypper refresh", runner.run(zypper().words(["refresh"]), &[])?).map(drop)
    }

    fn upgrade(&self, runner: &Runner<'_>, spared: &Spared, pass: Pass) -> Result<String, Failure> {
        let folder = open_scratch(runner.cx, None)?;
        let settings = settings_with_locks(runner, &folder, spared)?;
        let update = zypper()
            .flag("--xmlout", pass == Pass::Simulate)
            .words(["--no-refresh", "update", "--auto-agree-with-licenses"])
            .flag("--dry-run", pass == Pass::Simulate)
            .flag("--download-only", pass == Pass::Download);
        let attempt = || runner.run(update.clone(), &[("ZYPP_CONF", &settings)]);
        let mut ran = attempt()?;
        if pass == Pass::Install && ran.exit.code == Some(RESTART_NEEDED) {
            ran = attempt()?;
        }
        match ran.exit.code {
            Some(0 | REBOOT_NEEDED | RESTART_NEEDED) => Ok(ran.stdout),
            _ => Err(failure("zypper update", &ran)),
        }
    }

    fn packages<'a>(&self, simulation: &'a str) -> Vec<&'a str> {
        let summary = simulation.split_once("<install-summary").map_or("", |(_, rest)| rest);
        (summary.split("<solvable ").skip(1))
            .filter_map(|attributes| attributes.split_once("name=\"")?.1.split('"').next())
            .collect()
    }

    fn wants_reboot(&self, runner: &Runner<'_>) -> Result<bool, Failure> {
        let ran = runner.run(zypper().words(["needs-rebooting"]), &[])?;
        match ran.exit.code {
            Some(0) => Ok(false),
            Some(REBOOT_NEEDED) => Ok(true),
            _ => Err(failure("zypper needs-rebooting", &ran)),
        }
    }
}

/// zypper has no option that leaves a package out. So it gets a copy of the node's settings, which
/// names a copy of the node's locks with ours added.
fn settings_with_locks(
    runner: &Runner<'_>,
    folder: &Scratch,
    spared: &Spared,
) -> Result<String, Failure> {
    let settings = zypp_settings(&*runner.cx.host()?)?;
    let path = (settings.lines().rev())
        .filter_map(|line| line.split_once('='))
        .find(|(name, _)| name.trim() == "locksfile.path")
        .map_or("/etc/zypp/locks", |(_, path)| path.trim());
    let mut locks = runner.read(path)?;
    for pattern in spared.patterns() {
        let _ = writeln!(
            locks,
            "\n\ntype: package\nmatch_type: glob\ncase_sensitive: on\nsolvable_name: {pattern}"
        );
    }
    let locks = runner.write(folder, "locks", &locks)?;
    let settings =
        format!("{settings}\n[main]\nlocksfile.path = {locks}\nlocksfile.apply = true\n");
    runner.write(folder, "zypp.conf", &settings)
}
