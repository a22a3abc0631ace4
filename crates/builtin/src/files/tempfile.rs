use refit_host::{FileKind, Inspect, Request};
use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params};

use super::shared::NodeFile;
use super::shared::path::join;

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

refit_module::register!(Tempfile);

impl Module for Tempfile {
    const NAMES: &[&str] = &["ansible.builtin.tempfile"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let Self { state, path, prefix, suffix } = self;
        for (name, part) in [("prefix", &prefix), ("suffix", &suffix)] {
            if part.contains('/') {
                let message =
                    format!("{name} must be a valid file name component, with no slash: {part}");
                return Err(Failure::new(message));
            }
        }
        let parent = path.map(|path| cx.path(&path)).transpose()?;
        let session = cx.host()?.session()?;
        let parent = parent.or(cx.node_variable("TMPDIR")?.filter(|folder| !folder.is_empty()));
        let parent = parent.as_deref().unwrap_or("/tmp");
        let start = join(&join(&session.cwd, parent), "") + &prefix;
        let path_with = |random: &str| format!("{start}{random}{suffix}");
        let made = cx.change(|| make(cx, path_with, state == State::Directory))?;
        Ok(made.map_or_else(|| Outcome::new(true), |file| file.outcome(cx, "path")))
    }
}

/// The name is drawn here and not on the node, so that a resumed run finds the file again.
fn make(
    cx: &Context<'_>,
    path_with: impl Fn(&str) -> String,
    directory: bool,
) -> Result<NodeFile, Failure> {
    const SUBJECT: &str = "tempfile";
    let host = cx.host()?;
    let kind = if directory { FileKind::Directory } else { FileKind::File };
    let mut earlier = cx.journal.earlier_name(SUBJECT).filter(|it| !it.is_spent).map(|it| it.name);
    loop {
        let is_earlier = earlier.is_some();
        let random = earlier.take().unwrap_or_else(|| format!("{:08x}", fastrand::u32(..)));
        cx.journal.note_name(SUBJECT, &random)?;
        let path = path_with(&random);
        let [made] = host.ask([Request::Create { path: path.clone(), directory }])?;
        let (made, uid) = (made.done(), host.session()?.uid);
        let found = NodeFile::inspect(cx, &path, Inspect::default());
        let is_own = |it: &NodeFile| it.is(kind) && it.metadata.iter().all(|it| it.uid == uid);
        match (made, found) {
            (Ok(()), found) => return found,
            (Err(_), Ok(found)) if is_earlier && is_own(&found) => return Ok(found),
            (Err(_), Ok(found)) if found.exists() => {}
            (Err(error), _) => return Err(error.into()),
        }
    }
}
