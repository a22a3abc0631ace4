use super::shared::NodeFile;
use crate::host::{Inspect, Request};
use crate::modules::{Choice, Context, Module, ModuleResult, Params};

/// Makes a private file or folder with a new name.
#[derive(Params)]
pub struct Tempfile {
    /// What to make.
    #[param(default = "file")]
    state: State,
    /// The folder to make it in. By default, the system's temporary folder.
    path: Option<String>,
    /// The start of the name.
    #[param(default = "ansible.")]
    prefix: String,
    /// The end of the name.
    #[param(default = "")]
    suffix: String,
}

#[derive(Choice, PartialEq, Eq)]
enum State {
    File,
    Directory,
}

register!(Tempfile);

impl Module for Tempfile {
    const NAMES: &[&str] = &["ansible.builtin.tempfile"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let Self { state, path, prefix, suffix } = self;
        let parent = path.map(|path| cx.path(&path)).transpose()?;
        let request =
            Request::Temporary { parent, prefix, suffix, directory: state == State::Directory };
        let made = cx.change(|| {
            let [answer] = cx.host()?.ask([request])?;
            Ok(answer.path()?)
        })?;
        Ok(NodeFile::inspect(cx, &made.unwrap_or_default(), Inspect::default())?
            .outcome(cx, "path"))
    }
}
