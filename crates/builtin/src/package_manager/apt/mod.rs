//! apt.

pub(super) mod keys;
mod openpgp;

use refit_host::{Command, Host, HostError, Timestamp};
use refit_module::{Arguments, Context, Failure, Ran};

use super::dpkg;
use super::driver::{Driver, Holds, Pass, ViewDriver};
use super::error::{Fault, PackageError, succeeded};
use super::runner::{Runner, open_scratch};
use super::sources::SourceFile;

pub(super) static DRIVER: Driver = Driver {
    program: "apt-get",
    installed: dpkg::INSTALLED,
    unpack: dpkg::UNPACK,
    version_separator: '=',
    holds: Some(Holds { list: "apt-mark showhold", add: "apt-mark hold", remove: None }),
    source_files: &[
        "/etc/apt/sources.list",
        "/etc/apt/sources.list.d/*.list",
        "/etc/apt/sources.list.d/*.sources",
    ],
    new_source: |new| {
        let options = new.key.map(|key| format!("[signed-by={key}] ")).unwrap_or_default();
        let text = format!("deb {options}{} /\n", new.url);
        SourceFile { path: format!("/etc/apt/sources.list.d/{}.list", new.id), text }
    },
    options_to_skip: |others, _| {
        [sources_in(others), vec!["-oAPT::Get::List-Cleanup=0".into()]].concat()
    },
    refresh: |runner| {
        let refresh = "apt-get -q -oAPT::Update::Error-Mode=any -oAcquire::Retries=3 update";
        succeeded("apt-get update", runner.run(Command::new(refresh.split(' ')))?)
    },
    upgrade,
    planned: |simulation| {
        (simulation.lines().filter_map(|line| line.split_once(' ')))
            .filter(|(step, _)| ["Inst", "Conf", "Remv"].contains(step))
            .filter_map(|(_, package)| package.split([' ', ':']).next())
            .collect()
    },
    wants_reboot: |runner| Ok(runner.cx.host()?.stat("/var/run/reboot-required")?.is_some()),
    view: ViewDriver {
        options: view_options,
        entry: str::to_owned,
        refresh: "apt-get -q -oAPT::Get::List-Cleanup=0 -oAPT::Update::Error-Mode=any update",
        complete: borrow_lists,
        offered: "apt-cache madison",
        download: "apt-get -qy -oDebug::NoLocking=1 --allow-change-held-packages \
                   --no-install-recommends --no-remove --download-only install",
        download_settings: None,
        download_alone: "apt-get -q download",
        install: "apt-get -qy -oDpkg::Use-Pty=0 -oDpkg::Options::=--force-confdef \
                  -oDpkg::Options::=--force-confold --allow-change-held-packages \
                  --no-install-recommends --no-remove install",
        no_refresh: None,
        allow_downgrade: Some("--allow-downgrades"),
    },
};

fn sources_in(folder: &str) -> Vec<String> {
    vec!["-oDir::Etc::SourceList=/dev/null".into(), format!("-oDir::Etc::SourceParts={folder}")]
}

fn view_options(view: &str, sources: &str) -> Vec<String> {
    let mut options = sources_in(&format!("{view}/{sources}"));
    options.extend([
        format!("-oDir::State::Lists={view}/lists"),
        format!("-oDir::Cache={view}/cache"),
        "-oDir::Cache::pkgcache=".into(),
        "-oDir::Cache::srcpkgcache=".into(),
        "-oAcquire::Retries=3".into(),
    ]);
    options
}

/// Lets apt resolve dependencies from the node's other repositories, without refreshing them.
fn borrow_lists(host: &dyn Host, view: &str) -> Result<(), HostError> {
    for list in host.glob("/var/lib/apt/lists/*_*")? {
        let link = format!("{view}/lists/{}", list.rsplit('/').next().unwrap_or_default());
        if host.lstat(&link)?.is_none() {
            host.link(&list, &link, false)?;
        }
    }
    Ok(())
}

fn upgrade(runner: &Runner<'_>, spared: &[&str], pass: Pass) -> Result<Ran, PackageError> {
    // The first pin that names a package decides, and this file is read before preferences.d.
    let own = runner.read("/etc/apt/preferences")?;
    let pins = format!("Package: {}\nPin: version *\nPin-Priority: -1\n\n{own}", spared.join(" "));
    let folder = open_scratch(runner.cx, None)?;
    let pins = runner.write(&folder, "preferences", &pins)?;
    // A new kernel is a new package. Unlike dist-upgrade, this removes none.
    let upgrade = Arguments::of("apt-get")
        .words(["-qy", "-oDpkg::Use-Pty=0", "-oAcquire::Retries=3"])
        .words([format!("-oDir::Etc::Preferences={pins}")])
        .words(dpkg::KEEP_EDITED_FILES.map(|option| format!("-oDpkg::Options::={option}")))
        .flag("--simulate", pass == Pass::Simulate)
        .flag("--download-only", pass == Pass::Download)
        .words(["upgrade", "--with-new-pkgs"]);
    let env = vec![("APT_LISTCHANGES_FRONTEND".into(), "none".into())];
    let upgrade = Command { env, ..Command::new(upgrade) };
    let attempt = || succeeded("apt-get upgrade", runner.run(upgrade.clone())?);
    if pass == Pass::Install {
        return dpkg::repairing(runner, attempt);
    }
    match attempt() {
        // The repair runs packages' scripts, so it is left to the install, and the download too.
        Err(PackageError::Exited { fault: Some(Fault::DpkgInterrupted), ran, .. }) => Ok(*ran),
        result => result,
    }
}

/// The start of a command line for [`simulate`] and [`transact`].
pub fn program() -> Arguments {
    Arguments::of("apt-get").words(["-q"])
}

fn in_mode(mode: &str, apt: Arguments) -> Command {
    let mut command = Command::new(apt);
    command.argv.insert(1, mode.into());
    command
}

/// The plan of a transaction.
pub fn simulate(runner: &Runner<'_>, apt: Arguments) -> Result<Ran, PackageError> {
    succeeded("apt-get", runner.query(in_mode("--simulate", apt))?)
}

pub fn has_work(plan: &Ran) -> bool {
    let steps = ["Inst ", "Conf ", "Remv ", "Purg ", "Del "];
    plan.stdout.lines().any(|line| steps.iter().any(|step| line.starts_with(step)))
}

pub fn transact(runner: &Runner<'_>, apt: Arguments) -> Result<Ran, PackageError> {
    succeeded("apt-get", runner.run_shielded("apt-get", in_mode("--yes", apt))?)
}

/// Refreshes the lists. As in Ansible, a repository that is down is an error; apt alone only warns.
pub fn update(runner: &Runner<'_>) -> Result<Ran, PackageError> {
    let update = Command::new(["apt-get", "update", "-q", "-oAPT::Update::Error-Mode=any"]);
    succeeded("apt-get update", runner.run(update)?)
}

pub fn updated_at(cx: &Context<'_>) -> Result<Timestamp, Failure> {
    let host = cx.host()?;
    let stamp = host
        .stat("/var/lib/apt/periodic/update-success-stamp")?
        .or(host.stat("/var/lib/apt/lists")?);
    Ok(stamp.map_or(Timestamp { seconds: 0, nanoseconds: 0 }, |stamp| stamp.modified))
}

/// Read from apt's file, because `apt-mark showauto` takes the time to load all lists.
pub fn installed_automatically(runner: &Runner<'_>) -> Result<Vec<String>, Failure> {
    let states = runner.read("/var/lib/apt/extended_states")?;
    let automatic = states.split("\n\n").filter(|stanza| stanza.contains("Auto-Installed: 1"));
    let names = automatic.flat_map(str::lines).filter_map(|line| line.strip_prefix("Package: "));
    Ok(names.map(str::to_owned).collect())
}

pub fn mark_manual(runner: &Runner<'_>, names: &[String]) -> Result<Ran, PackageError> {
    let mark = Arguments::of("apt-mark").words(["manual"]).operands(names);
    succeeded("apt-mark", runner.run(Command::new(mark))?)
}

pub fn clean(cx: &Context<'_>) -> Result<(), Failure> {
    cx.administer(["apt-get", "clean"])
}

/// The version that an install would choose.
pub fn candidate(cx: &Context<'_>, name: &str) -> Result<Option<String>, Failure> {
    let policy = cx.probe(["apt-cache", "policy", "--", name])?.stdout;
    Ok(policy.lines().find_map(|line| line.trim().strip_prefix("Candidate: ")).map(str::to_owned))
}
