//! A private copy of a node's package sources, lists and cache, with one repository chosen.
//!
//! Packages can be looked up, downloaded and installed through it, whatever the node's own entry
//! for that repository says. No other repository is refreshed, so a broken one does no harm.

use refit_host::{Attributes, Command};
use refit_module::Failure;

use super::driver::{ALL_SOURCES, ViewDriver};
use super::error::{PackageError, succeeded};
use super::manager::PackageManager;
use super::package::Package;
use super::runner::command;
use super::sources::{self, Repository, SourceFile};
use super::{apt, dpkg};

pub struct View<'a> {
    manager: PackageManager<'a>,
    driver: &'static ViewDriver,
    folder: String,
    /// Of the folder that has only the chosen repository.
    name: &'static str,
}

impl<'a> View<'a> {
    pub fn new(manager: PackageManager<'a>, folder: &str, name: &'static str) -> Self {
        let driver = &manager.driver.view;
        Self { manager, driver, folder: folder.into(), name }
    }

    /// Copies the node's `files`, with `chosen` in place of its own, and reads that repository.
    pub fn refresh(&self, files: &[SourceFile], chosen: &Repository) -> Result<(), PackageError> {
        let (host, view, name) = (self.manager.runner.cx.host()?, &self.folder, self.name);
        for sources in [name, ALL_SOURCES] {
            if host.stat(&format!("{view}/{sources}"))?.is_some() {
                host.remove(&format!("{view}/{sources}"), true)?;
            }
        }
        for folder in [name, ALL_SOURCES, "lists/partial", "cache/archives/partial"] {
            host.make_directory(&format!("{view}/{folder}"), Attributes::with_mode(0o755))?;
        }
        let Repository { entry, file } = chosen.with_entry((self.driver.entry)(&chosen.entry.text));
        let path = format!("{view}/{name}/{name}.{}", file.extension());
        host.write(&path, entry.text, sources::private())?;
        let others = files.iter().filter(|other| other.path != file.path);
        sources::write_all(&*host, &format!("{view}/{ALL_SOURCES}"), others.chain([&file]))?;
        self.manager.run(self.command(name, self.driver.refresh, &[]))?;
        Ok((self.driver.complete)(&*host, view)?)
    }

    /// For apt: writes the repository's renewal of the keys that the node trusts for it into the
    /// view, and gives the file's path. Nothing, if the repository publishes none of those keys.
    pub fn renew_key(&self, chosen: &Repository) -> Result<Option<String>, Failure> {
        apt::keys::renew(self.manager.runner.cx, &chosen.entry, &self.folder)
    }

    /// The versions of these packages that the chosen repository had at the last refresh.
    pub fn offered(&self, names: &[&str]) -> Result<Vec<Package>, Failure> {
        let session = self.manager.runner.cx.host()?.session()?;
        let line = self.driver.offered.replace("{machine}", &session.uname.machine);
        let command = self.without_refresh(self.command(self.name, &line, names));
        let table = self.manager.runner.query(command)?.stdout;
        Ok(table.lines().filter_map(|row| Package::in_row(row, names)).collect())
    }

    /// Into the view's cache, with all that they depend on.
    pub fn download(&self, specs: &[String], may_downgrade: bool) -> Result<(), PackageError> {
        self.manager.run(self.download_command(specs, may_downgrade))
    }

    /// Whether a download succeeds without a refresh.
    pub fn is_downloaded(&self, specs: &[String], may_downgrade: bool) -> Result<bool, Failure> {
        let command = self.without_refresh(self.download_command(specs, may_downgrade));
        Ok(self.manager.runner.run(command)?.exit.success())
    }

    /// Without its dependencies, to somewhere below `folder`.
    pub fn download_alone(&self, spec: &str, folder: &str) -> Result<(), PackageError> {
        let command = self.command(self.name, self.driver.download_alone, &[spec]);
        self.manager.run(Command { cwd: Some(folder.into()), ..command })
    }

    /// From what [`Self::download`] left.
    pub fn install(&self, specs: &[String], may_downgrade: bool) -> Result<(), PackageError> {
        let (runner, step) = (&self.manager.runner, self.manager.driver.program);
        let install =
            self.without_refresh(self.transaction(self.driver.install, specs, may_downgrade));
        dpkg::repairing(runner, || succeeded(step, runner.run(install.clone())?)).map(drop)
    }

    fn download_command(&self, specs: &[String], may_downgrade: bool) -> Command {
        let mut command = self.transaction(self.driver.download, specs, may_downgrade);
        if let Some((variable, file)) = self.driver.download_settings {
            command.env.push((variable.into(), format!("{}/{file}", self.folder)));
        }
        command
    }

    fn transaction(&self, line: &str, specs: &[String], may_downgrade: bool) -> Command {
        let downgrade = self.driver.allow_downgrade.filter(|_| may_downgrade);
        let words: Vec<_> = downgrade.into_iter().chain(specs.iter().map(String::as_str)).collect();
        self.command(ALL_SOURCES, line, &words)
    }

    fn command(&self, sources: &str, line: &str, more: &[&str]) -> Command {
        let mut command = command(line, more);
        command.argv.splice(1..1, (self.driver.options)(&self.folder, sources));
        command
    }

    fn without_refresh(&self, mut command: Command) -> Command {
        command.argv.splice(1..1, self.driver.no_refresh.map(str::to_owned));
        command
    }
}
