//! One revision of a repository, through the system's git, so that the user's logins apply.

use std::path::Path;
use std::process::{Command, Stdio};

use refit_value::source::Diagnostic;

use super::{Result, cannot};

/// Writes the revision as a tar archive, and gives its commit. `work` is an empty folder.
pub fn export(address: &str, revision: &str, work: &Path, archive: &Path) -> Result<String> {
    let clone = work.join("clone");
    run(Command::new("git").args(["clone", "--quiet", "--mirror", "--", address]).arg(&clone))?;
    let git =
        |arguments: &[&str]| run(Command::new("git").arg("--git-dir").arg(&clone).args(arguments));
    let commit_of = |name: &str| {
        git(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    };
    let commit = commit_of(revision)
        // A mirror has the branches of `origin` under their plain names.
        .or_else(|error| {
            let branch = revision.trim_start_matches("refs/").trim_start_matches("remotes/");
            commit_of(branch.strip_prefix("origin/").ok_or(error)?)
        })
        // A commit that no tag or branch reaches any more may still be served.
        .or_else(|_| {
            git(&["fetch", "--", "origin", revision]).and_then(|_| commit_of("FETCH_HEAD"))
        })
        .map_err(|_| {
            Diagnostic::invalid(format!("it has no tag, branch or commit `{revision}`"))
        })?;
    git(&["archive", "--format=tar", "--output", &archive.to_string_lossy(), &commit])?;
    Ok(commit)
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().map_err(cannot("run", Path::new("git")))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
    }
    Err(Diagnostic::invalid(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim())))
}
