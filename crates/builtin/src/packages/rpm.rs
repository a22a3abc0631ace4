//! What the modules `dnf` and `zypper` share.

use refit_module::{Choice, Context, Failure};

use crate::package_manager::rpm;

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
        let is_file = spec.contains("://") || spec.rsplit('.').next() == Some("rpm");
        let is_there = !is_file && rpm::is_installed(cx, root, spec)?;
        if is_there { &mut installed } else { &mut others }.push(spec.to_owned());
    }
    Ok((installed, others))
}
