//! What `dnf` and `zypper` both ask of the RPM database.

use std::collections::BTreeSet;

use refit_module::{Choice, Context, Failure};

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
pub enum State {
    #[param(alias = "removed")]
    Absent,
    Latest,
    #[param(alias = "installed")]
    Present,
}

/// Splits names, versions and capabilities into those that are installed and the rest.
pub fn partition(
    cx: &Context<'_>,
    root: &str,
    specs: &[String],
) -> Result<(Vec<String>, Vec<String>), Failure> {
    let (mut installed, mut others) = (Vec::new(), Vec::new());
    for spec in
        specs.iter().flat_map(|specs| specs.split(',')).map(str::trim).filter(|it| !it.is_empty())
    {
        if spec.starts_with('-') {
            return Err(Failure::new(format!("{spec} is not the name of a package")));
        }
        let finds = |how| {
            cx.probe(["rpm", "--root", root, how, spec])
                .map(|ran| ran.exit.success() && !ran.stdout.is_empty())
        };
        let provides = || {
            cx.probe(["rpm", "--root", root, "-q", "--whatprovides", spec])
                .map(|ran| ran.exit.success())
        };
        let is_file = spec.contains("://") || spec.rsplit('.').next() == Some("rpm");
        let is_there =
            !is_file && (finds(if spec.contains('*') { "-qa" } else { "-q" })? || provides()?);
        if is_there { &mut installed } else { &mut others }.push(spec.to_owned());
    }
    Ok((installed, others))
}

pub fn all_installed(cx: &Context<'_>, root: &str) -> Result<BTreeSet<String>, Failure> {
    Ok(cx.probe(["rpm", "--root", root, "-qa"])?.stdout.lines().map(str::to_owned).collect())
}
