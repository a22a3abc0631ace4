use refit_module::{Arguments, Failure};

use super::runner::{Runner, checked};
use super::{Manager, Pass, Spared};
use crate::modules::binaries::open_scratch;

const QUIET: &[(&str, &str)] =
    &[("DEBIAN_FRONTEND", "noninteractive"), ("APT_LISTCHANGES_FRONTEND", "none")];
const KEEP_EDITED_FILES: [&str; 2] = ["--force-confdef", "--force-confold"];

pub struct Apt;

impl Manager for Apt {
    fn program(&self) -> &'static str {
        "apt-get"
    }

    fn refresh(&self, runner: &Runner<'_>) -> Result<(), Failure> {
        // Otherwise a repository that is down passes for one with no updates.
        let update = Arguments::of("apt-get").words([
            "-q",
            "-oAPT::Update::Error-Mode=any",
            "-oAcquire::Retries=3",
            "update",
        ]);
        checked("apt-get update", runner.run(update, QUIET)?).map(drop)
    }

    fn upgrade(&self, runner: &Runner<'_>, spared: &Spared, pass: Pass) -> Result<String, Failure> {
        // The first pin that names a package decides, and this file is read before the folder.
        let pins = format!(
            "Package: {}\nPin: version *\nPin-Priority: -1\n\n{}",
            spared.patterns().collect::<Vec<_>>().join(" "),
            runner.read("/etc/apt/preferences")?
        );
        let folder = open_scratch(runner.cx, None)?;
        let pins = runner.write(&folder, "preferences", &pins)?;
        // A new kernel is a new package. Unlike dist-upgrade, this removes none.
        let upgrade = Arguments::of("apt-get")
            .words(["-qy", "-oDpkg::Use-Pty=0", "-oAcquire::Retries=3"])
            .words([format!("-oDir::Etc::Preferences={pins}")])
            .words(KEEP_EDITED_FILES.map(|option| format!("-oDpkg::Options::={option}")))
            .flag("--simulate", pass == Pass::Simulate)
            .flag("--download-only", pass == Pass::Download)
            .words(["upgrade", "--with-new-pkgs"]);
        let mut ran = runner.run(upgrade.clone(), QUIET)?;
        if ran.stderr.contains("dpkg was interrupted") {
            // The repair runs packages' scripts, so it waits for the drain, and the download with it.
            if pass != Pass::Install {
                return Ok(ran.stdout);
            }
            let repair =
                Arguments::of("dpkg").words(KEEP_EDITED_FILES).words(["--configure", "--pending"]);
            checked("dpkg --configure", runner.run(repair, QUIET)?)?;
            ran = runner.run(upgrade, QUIET)?;
        }
        checked("apt-get upgrade", ran)
    }

    fn packages<'a>(&self, simulation: &'a str) -> Vec<&'a str> {
        (simulation.lines())
            .filter_map(|line| line.split_once(' '))
            .filter(|(step, _)| ["Inst", "Conf", "Remv"].contains(step))
            .filter_map(|(_, package)| package.split([' ', ':']).next())
            .collect()
    }

    fn wants_reboot(&self, runner: &Runner<'_>) -> Result<bool, Failure> {
        Ok(runner.cx.host()?.stat("/var/run/reboot-required")?.is_some())
    }
}
