use base64::prelude::{BASE64_STANDARD, Engine};
use refit_host::ErrorKind;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

/// Returns the content of a file, in base64.
#[derive(Params)]
pub struct Slurp {
    /// The file on the node.
    #[param(alias = "path")]
    src: String,
}

refit_module::register!(Slurp);

impl Module for Slurp {
    const NAMES: &[&str] = &["ansible.builtin.slurp"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let path = cx.path(&self.src)?;
        let content = cx.host()?.read(&path).map_err(|error| {
            let problem = match error.kind() {
                Some(ErrorKind::NotFound) => "File not found",
                Some(ErrorKind::PermissionDenied) => "File is not readable",
                Some(ErrorKind::IsADirectory) => "Source is a directory and must be a file",
                Some(_) => return Failure::new(format!("Unable to slurp file: {error}")),
                None => return error.into(),
            };
            Failure::new(format!("{problem}: {path}"))
        })?;
        Ok(Outcome::unchanged()
            .with("content", BASE64_STANDARD.encode(content))
            .with("source", path)
            .with("encoding", "base64"))
    }
}
