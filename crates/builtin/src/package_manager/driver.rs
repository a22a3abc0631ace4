//! What differs between the package managers. A command is a line that is split at its spaces.

use refit_host::{Host, HostError};
use refit_module::Ran;

use super::error::PackageError;
use super::runner::Runner;
use super::sources::{NewRepository, SourceFile};

/// The folder of a view that has all sources.
pub const ALL_SOURCES: &str = "all";

pub struct Driver {
    pub program: &'static str,
    /// Prints `STATUS|NAME|VERSION` for the packages that follow.
    pub installed: &'static str,
    /// A script that unpacks the package file `$0` into the current folder.
    pub unpack: &'static str,
    /// Between a package's name and its version, on the command line.
    pub version_separator: char,
    pub holds: Option<Holds>,
    /// Patterns for the files that list the node's repositories.
    pub source_files: &'static [&'static str],
    pub new_source: fn(&NewRepository<'_>) -> SourceFile,
    /// Options that hide repositories, from a folder with all other sources or else by their ids.
    pub options_to_skip: fn(others: &str, ids: &[&str]) -> Vec<String>,
    /// Must fail if a repository is down, which would otherwise pass for one with no updates.
    pub refresh: fn(&Runner<'_>) -> Result<Ran, PackageError>,
    pub upgrade: fn(&Runner<'_>, spared: &[&str], Pass) -> Result<Ran, PackageError>,
    /// The packages that a simulated upgrade would touch.
    pub planned: fn(&str) -> Vec<&str>,
    pub wants_reboot: fn(&Runner<'_>) -> Result<bool, PackageError>,
    pub view: ViewDriver,
}

pub struct Holds {
    pub list: &'static str,
    pub add: &'static str,
    /// Only for a manager that cannot install over a hold.
    pub remove: Option<&'static str>,
}

pub struct ViewDriver {
    /// Options that put the view, with one of its folders of sources, in place of the node's state.
    pub options: fn(view: &str, sources: &str) -> Vec<String>,
    /// Adapts the chosen repository's entry.
    pub entry: fn(&str) -> String,
    pub refresh: &'static str,
    /// Adds what else a download needs to a refreshed view.
    pub complete: fn(&dyn Host, view: &str) -> Result<(), HostError>,
    /// Lists the versions on offer. `{machine}` stands for the node's architecture.
    pub offered: &'static str,
    pub download: &'static str,
    /// A variable that `download` needs, and the file of the view that it names.
    pub download_settings: Option<(&'static str, &'static str)>,
    /// Downloads a package without its dependencies, to somewhere below the current folder.
    pub download_alone: &'static str,
    pub install: &'static str,
    /// The option that forbids a refresh, if the manager would otherwise make one.
    pub no_refresh: Option<&'static str>,
    /// The option that permits an older version, if the manager needs one.
    pub allow_downgrade: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    Simulate,
    Download,
    Install,
}
