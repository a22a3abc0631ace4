//! dpkg, and its database of installed packages.

use refit_host::Command;
use refit_module::{Arguments, Context, Failure, Ran};
use refit_value::Map;

use super::error::{Fault, PackageError, succeeded};
use super::runner::Runner;

pub(super) const INSTALLED: &str =
    "dpkg-query --show --showformat=${db:Status-Status}|${Package}|${Version}\\n";
pub(super) const UNPACK: &str = r#"dpkg-deb --extract "$0" ."#;
pub(super) const KEEP_EDITED_FILES: [&str; 2] = ["--force-confdef", "--force-confold"];

/// A package that is installed, or that was removed and has left its configuration files.
pub struct KnownPackage {
    pub name: String,
    pub version: String,
    pub is_installed: bool,
}

pub fn known<'a>(
    cx: &Context<'_>,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<KnownPackage>, Failure> {
    let format = "${binary:Package} ${Version} ${db:Status-Status}\n";
    let ran = cx.probe(Arguments::of("dpkg-query").words(["-W", "-f", format]).operands(names))?;
    // It exits with 1 when it knows only some of them.
    let ran = if ran.exit.rc() == 1 { ran } else { ran.or_fail("dpkg-query failed")? };
    let package = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [name, version, status] if status != "not-installed" => Some(KnownPackage {
            name: name.into(),
            version: version.into(),
            is_installed: status != "config-files",
        }),
        _ => None,
    };
    Ok(ran.stdout.lines().filter_map(package).collect())
}

/// Every installed package, as the fact `packages` has it. None on a node without dpkg.
pub fn facts(cx: &Context<'_>) -> Result<Vec<Map>, Failure> {
    let format = "${db:Status-Status}\t${Package}\t${Version}\t${Architecture}\t${Section}\n";
    let listing = cx.probe_optional(["dpkg-query", "-W", "-f", format])?.unwrap_or_default();
    let installed = listing.lines().filter_map(|line| line.strip_prefix("installed\t"));
    let keys = ["name", "version", "arch", "category"];
    Ok(installed.map(|line| keys.into_iter().zip(line.split('\t')).collect()).collect())
}

/// The name and the version in a package file.
pub fn describe(cx: &Context<'_>, file: &str) -> Result<(String, String), PackageError> {
    let about = succeeded("dpkg-deb", cx.probe(["dpkg-deb", "--show", file])?)?.stdout;
    let (name, version) = about.trim().split_once('\t').unwrap_or_default();
    Ok((name.into(), version.into()))
}

pub fn is_at_least(cx: &Context<'_>, version: &str, least: &str) -> Result<bool, Failure> {
    Ok(cx.probe(["dpkg", "--compare-versions", "--", version, "ge", least])?.exit.success())
}

/// Such as `install` or `hold`. Nothing for an unknown package, or for a pattern.
pub fn selection(cx: &Context<'_>, name: &str) -> Result<Option<String>, Failure> {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.:".contains(c));
    let listed = cx.probe(["dpkg", "--get-selections", "--", name])?.stdout;
    Ok(listed.split_whitespace().nth(1).filter(|_| is_name).map(str::to_owned))
}

pub fn select(runner: &Runner<'_>, name: &str, selection: &str) -> Result<Ran, PackageError> {
    let stdin = format!("{name} {selection}\n").into_bytes();
    succeeded("dpkg", runner.run(Command { stdin, ..Command::new(["dpkg", "--set-selections"]) })?)
}

/// If `install` fails because an earlier dpkg was killed, finishes that one's work and tries again.
pub(super) fn repairing(
    runner: &Runner<'_>,
    install: impl Fn() -> Result<Ran, PackageError>,
) -> Result<Ran, PackageError> {
    match install() {
        Err(PackageError::Exited { fault: Some(Fault::DpkgInterrupted), .. }) => {
            let repair =
                Arguments::of("dpkg").words(KEEP_EDITED_FILES).words(["--configure", "--pending"]);
            let repaired = succeeded("dpkg --configure", runner.run(Command::new(repair))?);
            // It refuses a package that was cut off while unpacking, which only the install mends.
            install().map_err(|error| repaired.err().unwrap_or(error))
        }
        result => result,
    }
}
