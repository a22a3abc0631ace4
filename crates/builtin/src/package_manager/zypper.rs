//! zypper.

use std::fmt::Write;

use refit_host::{Command, Host, HostError};
use refit_module::{Arguments, Failure, Ran, Scratch};

use super::driver::{ALL_SOURCES, Driver, Holds, Pass, ViewDriver};
use super::error::PackageError;
use super::runner::{Runner, open_scratch};
use super::{rpm, sources};

const REBOOT_NEEDED: i32 = 102;
/// zypper has updated itself, and must run again for the rest.
const RESTART_NEEDED: i32 = 103;
const REPOSITORY_SKIPPED: i32 = 106;
/// A view's settings, under which no package is locked.
const UNLOCKED: &str = "zypp.conf";

pub(super) static DRIVER: Driver = Driver {
    program: "zypper",
    installed: rpm::INSTALLED,
    unpack: rpm::UNPACK,
    version_separator: '=',
    holds: Some(Holds {
        list: "zypper locks",
        add: "zypper --non-interactive addlock",
        remove: Some("zypper --non-interactive removelock"),
    }),
    source_files: &["/etc/zypp/repos.d/*.repo"],
    new_source: |new| new.repo_file("/etc/zypp/repos.d"),
    options_to_skip: |others, _| vec![format!("--reposd-dir={others}")],
    refresh: |runner| {
        accepted("zypper refresh", runner.run(Command::new(program().words(["refresh"])))?, &[])
    },
    upgrade,
    planned: |simulation| {
        let summary = simulation.split_once("<install-summary").map_or("", |(_, rest)| rest);
        (summary.split("<solvable ").skip(1))
            .filter_map(|attributes| attributes.split_once("name=\"")?.1.split('"').next())
            .collect()
    },
    wants_reboot: |runner| {
        let ran = runner.run(Command::new(program().words(["needs-rebooting"])))?;
        Ok(accepted("zypper needs-rebooting", ran, &[REBOOT_NEEDED])?.exit.rc() == REBOOT_NEEDED)
    },
    // zypper deletes the caches of repositories that it is not shown. So it always sees all
    // sources, and the commands name the chosen one, whose id becomes `refit-view`.
    view: ViewDriver {
        options: |view, _| {
            let sources = format!("--reposd-dir={view}/{ALL_SOURCES}");
            vec![sources, format!("--cache-dir={view}/cache"), "--non-interactive".into()]
        },
        entry: |entry| match entry.split_once(']') {
            Some((_, settings)) => format!("[refit-view]{settings}"),
            None => entry.into(),
        },
        refresh: "zypper refresh refit-view",
        // zypper resolves nothing past a lock, not even to download.
        complete: |host, view| {
            let settings = format!("{}\n[main]\nlocksfile.apply = false\n", settings(host)?);
            host.write(&format!("{view}/{UNLOCKED}"), settings, sources::private())
        },
        offered: "zypper search --repo=refit-view --details --match-exact --type=package",
        download: "zypper install --download-only",
        download_settings: Some(("ZYPP_CONF", UNLOCKED)),
        download_alone: "zypper --pkg-cache-dir=. download --repo=refit-view",
        install: "zypper install",
        no_refresh: Some("--no-refresh"),
        allow_downgrade: Some("--oldpackage"),
    },
};

fn upgrade(runner: &Runner<'_>, spared: &[&str], pass: Pass) -> Result<Ran, PackageError> {
    let folder = open_scratch(runner.cx, None)?;
    let env = vec![("ZYPP_CONF".into(), settings_with_locks(runner, &folder, spared)?)];
    let update = program()
        .flag("--xmlout", pass == Pass::Simulate)
        .words(["--no-refresh", "update", "--auto-agree-with-licenses"])
        .flag("--dry-run", pass == Pass::Simulate)
        .flag("--download-only", pass == Pass::Download);
    let update = Command { env, ..Command::new(update) };
    let mut ran = runner.run(update.clone())?;
    if pass == Pass::Install && ran.exit.rc() == RESTART_NEEDED {
        ran = runner.run(update)?;
    }
    accepted("zypper update", ran, &[REBOOT_NEEDED, RESTART_NEEDED])
}

/// All of the node's settings, as one file.
fn settings(host: &dyn Host) -> Result<String, HostError> {
    let own = "/etc/zypp/zypp.conf";
    let main = if host.stat(own)?.is_some() { own } else { "/usr/etc/zypp/zypp.conf" };
    let patterns = [main, "/usr/etc/zypp/zypp.conf.d/*.conf", "/etc/zypp/zypp.conf.d/*.conf"];
    let files = sources::read_all(host, &patterns)?;
    Ok(files.into_iter().map(|file| file.text).collect::<Vec<_>>().join("\n"))
}

/// zypper has no option that leaves a package out. So it gets a copy of the node's settings, which
/// names a copy of the node's locks with ours added.
fn settings_with_locks(
    runner: &Runner<'_>,
    folder: &Scratch,
    spared: &[&str],
) -> Result<String, Failure> {
    let settings = settings(&*runner.cx.host()?)?;
    let path = (settings.lines().rev())
        .filter_map(|line| line.split_once('='))
        .find(|(name, _)| name.trim() == "locksfile.path")
        .map_or("/etc/zypp/locks", |(_, path)| path.trim());
    let mut locks = runner.read(path)?;
    for pattern in spared {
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

/// Exit codes from 100 on only inform, and each caller says which of them it can live with.
fn accepted(step: &'static str, ran: Ran, codes: &[i32]) -> Result<Ran, PackageError> {
    let is_fine = ran.exit.success() || codes.contains(&ran.exit.rc());
    if is_fine { Ok(ran) } else { Err(PackageError::exited(step, ran)) }
}

fn leniently(ran: Ran) -> Result<Ran, PackageError> {
    accepted("zypper", ran, &[REBOOT_NEEDED, RESTART_NEEDED, REPOSITORY_SKIPPED])
}

/// The start of a command line for the functions below.
pub fn program() -> Arguments {
    Arguments::of("zypper").words(["--non-interactive"])
}

pub fn update_cache(runner: &Runner<'_>, zypper: Arguments) -> Result<Ran, PackageError> {
    leniently(runner.run(Command::new(zypper.words(["refresh"])))?)
}

/// The plan of a transaction. Nothing, if it would do nothing.
pub fn simulate(
    runner: &Runner<'_>,
    zypper: Arguments,
    names: &[String],
) -> Result<Option<Ran>, PackageError> {
    let plan = leniently(runner.query(Command::new(zypper.words(["--dry-run"]).words(names)))?)?;
    Ok(Some(plan).filter(|plan| !plan.stdout.contains("Nothing to do.")))
}

pub fn transact(runner: &Runner<'_>, zypper: Arguments) -> Result<Ran, PackageError> {
    leniently(runner.run_shielded("zypper", Command::new(zypper))?)
}
