//! rpm, and the database of installed packages that dnf and zypper share.

use std::collections::BTreeSet;

use refit_module::{Context, Failure};
use refit_value::Map;

pub(super) const INSTALLED: &str = "rpm --query --queryformat=installed|%{NAME}|%{VERSION}\\n";
pub(super) const UNPACK: &str = r#"rpmkeys --checksig "$0" && rpm2cpio "$0" | cpio -id"#;

/// `spec` is a name, with or without a version, a pattern or a capability.
pub fn is_installed(cx: &Context<'_>, root: &str, spec: &str) -> Result<bool, Failure> {
    let how = if spec.contains('*') { "-qa" } else { "-q" };
    let found = cx.probe(["rpm", "--root", root, how, spec])?;
    Ok((found.exit.success() && !found.stdout.is_empty())
        || cx.probe(["rpm", "--root", root, "-q", "--whatprovides", spec])?.exit.success())
}

pub fn all_installed(cx: &Context<'_>, root: &str) -> Result<BTreeSet<String>, Failure> {
    Ok(cx.probe(["rpm", "--root", root, "-qa"])?.stdout.lines().map(str::to_owned).collect())
}

/// Every installed package, as the fact `packages` has it. None on a node without rpm.
pub fn facts(cx: &Context<'_>) -> Result<Vec<Map>, Failure> {
    let format = "%{NAME}\t%{VERSION}\t%{RELEASE}\t%{ARCH}\t%{EPOCH}\n";
    let listing = cx.probe_optional(["rpm", "-qa", "--qf", format])?.unwrap_or_default();
    let package = |line: &str| {
        let epoch = line.rsplit('\t').next().and_then(|epoch| epoch.parse::<i64>().ok());
        let keys = ["name", "version", "release", "arch"];
        keys.into_iter().zip(line.split('\t')).collect::<Map>().with("epoch", epoch)
    };
    Ok(listing.lines().map(package).collect())
}
