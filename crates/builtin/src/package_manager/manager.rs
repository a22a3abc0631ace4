//! What every package manager can do on a node.

use std::collections::BTreeSet;
use std::time::Duration;

use refit_host::{Command, Host, HostError};
use refit_module::{Context, Failure, Scratch};

use super::driver::{Driver, Pass};
use super::error::{PackageError, succeeded};
use super::package::Package;
use super::runner::{Prepare, Runner, command};
use super::sources::{self, NewRepository, Repository, SourceEntry, SourceFile};
use super::{apt, dnf, zypper};
use crate::system::facts;

/// The name of the system's own manager: the fact `pkg_mgr`.
pub fn system_manager(cx: &Context<'_>) -> Result<String, Failure> {
    facts::manager(cx, "pkg_mgr")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ManagerKind {
    Apt,
    Dnf,
    Zypper,
}

impl ManagerKind {
    pub const ALL: [Self; 3] = [Self::Apt, Self::Dnf, Self::Zypper];

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "apt" => Some(Self::Apt),
            "dnf" | "dnf5" => Some(Self::Dnf),
            "zypper" => Some(Self::Zypper),
            _ => None,
        }
    }

    pub fn program(self) -> &'static str {
        self.driver().program
    }

    /// One version of a package, as the manager's commands take it.
    pub fn spec(self, package: &Package) -> String {
        format!("{}{}{}", package.name, self.driver().version_separator, package.version)
    }

    pub fn source_files(self, host: &dyn Host) -> Result<Vec<SourceFile>, HostError> {
        sources::read_all(host, self.driver().source_files)
    }

    pub fn new_repository(self, new: &NewRepository<'_>) -> Repository {
        let file = (self.driver().new_source)(new);
        Repository { entry: SourceEntry { text: file.text.clone() }, file }
    }

    pub(super) fn driver(self) -> &'static Driver {
        match self {
            Self::Apt => &apt::DRIVER,
            Self::Dnf => &dnf::DRIVER,
            Self::Zypper => &zypper::DRIVER,
        }
    }
}

/// It knows nothing of check mode: the caller passes each change through `cx.change`.
pub struct PackageManager<'a> {
    pub(super) driver: &'static Driver,
    pub(super) runner: Runner<'a>,
    /// Keeps the folder that the options of [`Self::skip`] name.
    other_sources: Option<Scratch>,
}

impl<'a> PackageManager<'a> {
    pub fn new(
        cx: &'a Context<'a>,
        kind: ManagerKind,
        lock_timeout: Duration,
        prepare: Prepare,
    ) -> Self {
        let runner = Runner { prepare, ..Runner::new(cx, lock_timeout) };
        Self { driver: kind.driver(), runner, other_sources: None }
    }

    /// Hides these entries of the node's `files` from all later commands.
    pub fn skip(&mut self, files: &[SourceFile], entries: &[SourceEntry]) -> Result<(), Failure> {
        let folder = self.other_sources.insert(Scratch::new(self.runner.cx, None, true)?);
        let others: Vec<_> = files.iter().map(|file| file.without(entries)).collect();
        sources::write_all(&*self.runner.cx.host()?, &folder.path, &others)?;
        let ids: Vec<_> = entries.iter().filter_map(SourceEntry::id).collect();
        let options = (self.driver.options_to_skip)(&folder.path, &ids);
        self.runner.options = (self.driver.program, options);
        Ok(())
    }

    /// Refreshes the node's package lists.
    pub fn refresh(&self) -> Result<(), PackageError> {
        (self.driver.refresh)(&self.runner).map(drop)
    }

    /// The packages that an upgrade would touch. `spared` are names, with `*` and `?`, to leave
    /// alone. They are spared for one command only, so a killed run leaves no hold behind.
    pub fn plan_upgrade(&self, spared: &[&str]) -> Result<BTreeSet<String>, PackageError> {
        let simulation = (self.driver.upgrade)(&self.runner, spared, Pass::Simulate)?;
        Ok((self.driver.planned)(&simulation.stdout).into_iter().map(str::to_owned).collect())
    }

    pub fn download_upgrade(&self, spared: &[&str]) -> Result<(), PackageError> {
        (self.driver.upgrade)(&self.runner, spared, Pass::Download).map(drop)
    }

    pub fn upgrade(&self, spared: &[&str]) -> Result<(), PackageError> {
        (self.driver.upgrade)(&self.runner, spared, Pass::Install).map(drop)
    }

    pub fn wants_reboot(&self) -> Result<bool, PackageError> {
        (self.driver.wants_reboot)(&self.runner)
    }

    /// A package that is only half installed counts as missing.
    pub fn installed(&self, names: &[&str]) -> Result<Vec<Package>, Failure> {
        let table = self.runner.query(command(self.driver.installed, names))?.stdout;
        let rows = table.lines().filter_map(|row| row.strip_prefix("installed|"));
        Ok(rows.filter_map(|row| Package::in_row(row, names)).collect())
    }

    /// The held ones among `names`. Nothing, if the manager has no holds.
    pub fn held<'n>(&self, names: &[&'n str]) -> Result<Option<Vec<&'n str>>, Failure> {
        let Some(holds) = &self.driver.holds else { return Ok(None) };
        let listed = self.runner.query(Command::new(holds.list.split(' ')))?.stdout;
        let is_listed = |name: &&str| listed.split_whitespace().any(|word| word == *name);
        Ok(Some(names.iter().copied().filter(is_listed).collect()))
    }

    pub fn hold(&self, names: &[&str]) -> Result<(), PackageError> {
        let Some(holds) = &self.driver.holds else { return Ok(()) };
        self.run(command(holds.add, names))
    }

    /// Lifts the holds, if the manager cannot install over them.
    pub fn release(&self, names: &[&str]) -> Result<(), PackageError> {
        let Some(remove) = self.driver.holds.as_ref().and_then(|it| it.remove) else {
            return Ok(());
        };
        self.run(command(remove, names))
    }

    /// Puts the files of a package into `folder`, without installing it.
    pub fn unpack(&self, file: &str, folder: &str) -> Result<(), PackageError> {
        self.run(Command {
            cwd: Some(folder.into()),
            ..command("sh -c", [self.driver.unpack, file])
        })
    }

    pub(super) fn run(&self, command: Command) -> Result<(), PackageError> {
        succeeded(self.driver.program, self.runner.run(command)?).map(drop)
    }
}
