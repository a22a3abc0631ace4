//! `--version` in Ansible's form.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use refit_python::Release;
use refit_value::source::Diagnostic;

use crate::plain;

/// The first line has the version of the installed ansible-core, since ansible-lint and Molecule
/// refuse to start if it differs from that of the package which they import.
pub fn print(program: &str) -> Result<ExitCode, Diagnostic> {
    let (config, installed) = (plain::load_config()?, Release::installed());
    let reported = config.ansible_version.to_string();
    let core = installed.as_ref().map_or(&reported, |installed| &installed.version);
    let shown =
        |paths: &[PathBuf]| paths.iter().map(|it| it.display().to_string()).collect::<Vec<_>>();
    let fields = [
        (
            "config file",
            Some(config.file.map_or_else(|| "None".into(), |it| it.display().to_string())),
        ),
        (
            "configured module search path",
            Some(format!("['{}']", shown(&config.library).join("', '"))),
        ),
        (
            "ansible python module location",
            installed.as_ref().map(|it| it.folder.display().to_string()),
        ),
        ("ansible collection location", Some(shown(&config.collections_path).join(":"))),
        ("executable location", env::current_exe().ok().map(|it| it.display().to_string())),
        (
            "python version",
            installed.as_ref().map(|it| format!("{} ({})", it.python_version, it.python.display())),
        ),
    ];
    let own = env!("CARGO_PKG_VERSION");
    let mut lines = vec![
        format!("{program} [core {core}]\n"),
        format!(
            "  this is refit {own}, which tells playbooks that ansible_version is {reported}\n"
        ),
    ];
    lines.extend(
        fields.into_iter().filter_map(|(name, value)| Some(format!("  {name} = {}\n", value?))),
    );
    plain::print(lines.concat().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
