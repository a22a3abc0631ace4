use refit_module::{Arguments, Failure};

use super::runner::{Runner, checked, failure};
use super::{Manager, Pass, Spared};

/// The headings of a transaction's table. Those of skipped packages begin otherwise.
const CHANGES: [&str; 5] = ["Installing", "Upgrading", "Removing", "Downgrading", "Reinstalling"];

pub struct Dnf;

fn dnf() -> Arguments {
    // Otherwise a repository that is down passes for one with no updates.
    Arguments::of("dnf").words(["--setopt=exit_on_lock=1", "--setopt=*.skip_if_unavailable=0"])
}

impl Manager for Dnf {
    fn program(&self) -> &'static str {
        "dnf"
    }

    fn refresh(&self, runner: &Runner<'_>) -> Result<(), Failure> {
        let refresh = dnf().words(["--assumeyes", "--refresh", "makecache"]);
        checked("dnf makecache", runner.run(refresh, &[])?).map(drop)
    }

    fn upgrade(&self, runner: &Runner<'_>, spared: &Spared, pass: Pass) -> Result<String, Failure> {
        // With `best`, an update that needs a spared package fails all the others.
        let upgrade = dnf()
            .words(["--setopt=best=0"])
            .words(spared.patterns().map(|pattern| format!("--exclude={pattern}")))
            .words([if pass == Pass::Simulate { "--assumeno" } else { "--assumeyes" }, "upgrade"])
            .flag("--downloadonly", pass == Pass::Download);
        let ran = runner.run(upgrade, &[])?;
        // Answering no exits with 1, as any error does.
        if pass == Pass::Simulate && ran.stdout.contains("Transaction Summary") {
            return Ok(ran.stdout);
        }
        checked("dnf upgrade", ran)
    }

    fn packages<'a>(&self, simulation: &'a str) -> Vec<&'a str> {
        let (mut packages, mut is_change) = (Vec::new(), false);
        for line in simulation.lines() {
            match line.strip_prefix(' ') {
                None => is_change = CHANGES.iter().any(|heading| line.starts_with(heading)),
                // A deeper line continues a long name's row, or names what is replaced.
                Some(row) if is_change && !row.starts_with(' ') => {
                    packages.extend(row.split(' ').next());
                }
                Some(_) => {}
            }
        }
        packages
    }

    fn wants_reboot(&self, runner: &Runner<'_>) -> Result<bool, Failure> {
        let ran = runner.run(dnf().words(["needs-restarting", "-r"]), &[])?;
        // It exits with 1 for yes, and also for any error.
        match ran.exit.code {
            Some(0) => Ok(false),
            Some(1) if ran.stdout.contains("Reboot is required") => Ok(true),
            _ if ["No such command", "Unknown argument"]
                .iter()
                .any(|it| ran.stderr.contains(it)) =>
            {
                Err(Failure::new(
                    "dnf cannot say whether a reboot is needed; install the plugin with \
                     `dnf install 'dnf-command(needs-restarting)'`",
                ))
            }
            _ => Err(failure("dnf needs-restarting", &ran)),
        }
    }
}
