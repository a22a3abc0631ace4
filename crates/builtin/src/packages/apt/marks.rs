//! apt's note of which packages came only as another's dependency.

use std::time::Duration;

use refit_module::{Context, Failure};
use refit_template::regex::compile_glob;

use crate::package_manager::{Runner, apt};

/// Keeps `autoremove` away from the packages that a task names. As in Ansible, that is no change.
pub fn mark_as_wanted<'a>(
    cx: &Context<'_>,
    names: impl Iterator<Item = &'a str>,
    lock_timeout: Duration,
) -> Result<(), Failure> {
    let runner = Runner::new(cx, lock_timeout);
    let (automatic, mut wanted) = (apt::installed_automatically(&runner)?, Vec::new());
    for name in names {
        let (name, architecture) = name.split_at(name.find(':').unwrap_or(name.len()));
        let pattern = compile_glob(name)?;
        for package in &automatic {
            if pattern.is_match(package)? {
                wanted.push(format!("{package}{architecture}"));
            }
        }
    }
    if !wanted.is_empty() {
        cx.change(|| Ok(apt::mark_manual(&runner, &wanted)?))?;
    }
    Ok(())
}
