//! dnf, and yum where a node has only that.

use refit_host::Command;
use refit_module::{Arguments, Context, Failure, Ran};

use super::driver::{Driver, Pass, ViewDriver};
use super::error::{PackageError, succeeded};
use super::rpm;
use super::runner::{Runner, command};

/// Without `exit_on_lock`, dnf would wait for its lock with no time limit.
const DNF: &str = "dnf --setopt=exit_on_lock=1 --setopt=*.skip_if_unavailable=0";
/// The headings of a transaction's table. Those of skipped packages begin otherwise.
const CHANGES: [&str; 5] = ["Installing", "Upgrading", "Removing", "Downgrading", "Reinstalling"];

pub(super) static DRIVER: Driver = Driver {
    program: "dnf",
    installed: rpm::INSTALLED,
    unpack: rpm::UNPACK,
    version_separator: '-',
    // The `exclude` line of the repository does their job, and a view ignores it.
    holds: None,
    source_files: &["/etc/yum.repos.d/*.repo"],
    new_source: |new| new.repo_file("/etc/yum.repos.d"),
    options_to_skip: |_, ids| ids.iter().map(|id| format!("--disablerepo={id}")).collect(),
    refresh: |runner| {
        let refresh = command(DNF, ["--assumeyes", "--refresh", "makecache"]);
        succeeded("dnf makecache", runner.run(refresh)?)
    },
    upgrade,
    planned,
    wants_reboot,
    view: ViewDriver {
        options: view_options,
        entry: |entry| {
            entry.split_inclusive('\n').filter(|it| !it.starts_with("exclude")).collect()
        },
        refresh: "dnf --setopt=*.skip_if_unavailable=0 makecache --refresh",
        complete: |_, _| Ok(()),
        // One repository holds every architecture, and dnf would show and choose foreign ones.
        offered: "dnf repoquery --arch={machine},noarch \
                  --queryformat=%{name}|%{version}-%{release}.%{arch}\\n",
        download: "dnf install --downloadonly",
        download_settings: None,
        download_alone: "dnf download --destdir=.",
        install: "dnf install",
        no_refresh: Some("--cacheonly"),
        allow_downgrade: None,
    },
};

fn view_options(view: &str, sources: &str) -> Vec<String> {
    vec![
        format!("--setopt=reposdir={view}/{sources}"),
        format!("--setopt=cachedir={view}/cache"),
        // dnf 4 turns to this one under --cacheonly.
        format!("--setopt=system_cachedir={view}/cache"),
        "--setopt=keepcache=1".into(),
        "--setopt=exit_on_lock=1".into(),
        "--setopt=excludepkgs=".into(),
        "--disableplugin=versionlock".into(),
        "--assumeyes".into(),
    ]
}

fn upgrade(runner: &Runner<'_>, spared: &[&str], pass: Pass) -> Result<Ran, PackageError> {
    // With `best`, an update that needs a spared package fails all the others.
    let arguments = Arguments::of("--setopt=best=0")
        .words(spared.iter().map(|pattern| format!("--exclude={pattern}")))
        .words([if pass == Pass::Simulate { "--assumeno" } else { "--assumeyes" }, "upgrade"])
        .flag("--downloadonly", pass == Pass::Download);
    let ran = runner.run(command(DNF, arguments))?;
    if pass == Pass::Simulate && has_work(&ran) { Ok(ran) } else { succeeded("dnf upgrade", ran) }
}

/// `--assumeno` exits with 1 when there is work, as any error does.
fn has_work(simulation: &Ran) -> bool {
    simulation.stdout.contains("Transaction Summary")
}

fn planned(simulation: &str) -> Vec<&str> {
    let (mut packages, mut is_change) = (Vec::new(), false);
    for line in simulation.lines() {
        match line.strip_prefix(' ') {
            None => is_change = CHANGES.iter().any(|heading| line.starts_with(heading)),
            // A deeper line continues a long name's row, or names what is replaced.
            Some(row) if is_change && !row.starts_with(' ') => {
                packages.extend(row.split(' ').next())
            }
            Some(_) => {}
        }
    }
    packages
}

fn wants_reboot(runner: &Runner<'_>) -> Result<bool, PackageError> {
    let ran = runner.run(command(DNF, ["needs-restarting", "-r"]))?;
    // It exits with 1 for yes, and also for any error.
    match ran.exit.code {
        Some(0) => Ok(false),
        Some(1) if ran.stdout.contains("Reboot is required") => Ok(true),
        _ if ["No such command", "Unknown argument"].iter().any(|it| ran.stderr.contains(it)) => {
            Err(PackageError::Other(Failure::new(
                "dnf cannot say whether a reboot is needed; install the plugin with \
                 `dnf install 'dnf-command(needs-restarting)'`",
            )))
        }
        _ => Err(PackageError::exited("dnf needs-restarting", ran)),
    }
}

/// The start of a command line for the functions below.
pub fn program(cx: &Context<'_>) -> Result<Arguments, Failure> {
    let program = if cx.host()?.stat("/usr/bin/dnf")?.is_some() { "dnf" } else { "yum" };
    Ok(Arguments::of(program).words(["--setopt=exit_on_lock=1"]))
}

pub fn update_cache(runner: &Runner<'_>, dnf: Arguments) -> Result<Ran, PackageError> {
    runner.run(Command::new(dnf.clone().words(["clean", "expire-cache"])))?;
    succeeded("dnf makecache", runner.run(Command::new(dnf.words(["-y", "makecache"])))?)
}

/// The plan of a transaction. Nothing, if it would do nothing.
pub fn simulate(runner: &Runner<'_>, dnf: Arguments) -> Result<Option<Ran>, PackageError> {
    let plan = runner.query(Command::new(dnf.words(["--assumeno"])))?;
    if has_work(&plan) { Ok(Some(plan)) } else { succeeded("dnf", plan).map(|_| None) }
}

pub fn downgrades(plan: &Ran) -> bool {
    plan.stdout.lines().any(|line| line == "Downgrading:")
}

pub fn transact(runner: &Runner<'_>, dnf: Arguments) -> Result<Ran, PackageError> {
    succeeded("dnf", runner.run_shielded("dnf", Command::new(dnf.words(["-y"])))?)
}
