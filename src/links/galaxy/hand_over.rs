//! Passes what refit does not do to Ansible's own program.

use std::env;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use refit_value::source::Diagnostic;

pub const ABSENT: &str = "this is refit, which installs and lists; for the rest, install ansible-core, whose ansible-galaxy it then runs";
/// The programs that were already run. One may be another copy of refit, or a wrapper around it.
const TRIED: &str = "REFIT_GALAXY_TRIED";

/// Replaces this process with the next program of that name. Returns if there is none.
pub fn if_installed(name: &str) -> Result<(), Diagnostic> {
    let mut tried: Vec<_> = env::var_os(TRIED).iter().flat_map(env::split_paths).collect();
    tried.extend(env::current_exe().and_then(fs::canonicalize));
    let is_program = |file: &PathBuf| {
        file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let mut programs = refit_python::program_folders()
        .into_iter()
        .map(|folder| folder.join(name))
        .filter(is_program);
    let untried = programs.find_map(|program| {
        let real = program.canonicalize().ok().filter(|real| !tried.contains(real))?;
        Some((program, real))
    });
    let Some((program, real)) = untried else { return Ok(()) };
    tried.push(real);
    let cannot =
        |why: String| Diagnostic::invalid(format!("cannot run {}: {why}", program.display()));
    let tried = env::join_paths(tried).map_err(|error| cannot(error.to_string()))?;
    Err(cannot(
        Command::new(&program).args(env::args_os().skip(1)).env(TRIED, tried).exec().to_string(),
    ))
}
