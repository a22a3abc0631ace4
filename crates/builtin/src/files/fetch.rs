use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

use refit_config::{AtomicFile, expand_user};
use refit_host::{FileKind, Inspect};
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits, Work};

use super::shared::path::base_name;
use super::shared::{Content, NodeFile};

/// Copies a file from the node to the jump host.
#[derive(Params)]
pub struct Fetch {
    /// The file on the node.
    src: String,
    /// A folder that receives it as `HOST/SRC`. A relative path starts at the playbook.
    dest: String,
    /// `dest` is the file itself or, with a final slash, the folder that holds it.
    flat: bool,
    /// Fail if the file is missing or cannot be read.
    #[param(default = true)]
    fail_on_missing: bool,
    /// Check that what arrived is what the node has.
    #[param(default = true)]
    validate_checksum: bool,
}

refit_module::register!(Fetch);

impl Module for Fetch {
    const NAMES: &[&str] = &["ansible.builtin.fetch"];
    const TRAITS: Traits = Traits { work: Work::OnJumpHost, ..Traits::DEFAULT };

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if cx.check {
            return Ok(Outcome::skipped("check mode not (yet) supported for this module"));
        }
        let host = cx.host()?;
        let src = host.expand_home(&self.src)?;
        let found =
            host.inspect(&cx.path(&src)?, Inspect { follow: true, ..NodeFile::WITH_CHECKSUM })?;
        let remote = match found {
            None => Err("the remote file does not exist, not transferring, ignored"),
            Some(found) if found.kind == FileKind::Directory => {
                Err("remote file is a directory, fetch cannot work on directories")
            }
            Some(found) => found.checksum.ok_or("the remote file cannot be read"),
        };
        let remote = match remote {
            Ok(checksum) => checksum,
            Err(problem) if self.fail_on_missing => return Err(Failure::new(problem)),
            Err(problem) => return Ok(Outcome::unchanged().with("msg", problem).with("file", src)),
        };
        let dest = self.destination(cx, &src)?;
        if dest.metadata().is_ok_and(|old| !old.is_file()) {
            return Err(Failure::new(format!("{} is not a regular file", dest.display())));
        }
        let outcome = if local_checksum(cx, &dest).as_ref() == Some(&remote) {
            Outcome::unchanged().with("file", &src).with("checksum", remote)
        } else {
            let checksum = cx.change(|| self.download(cx, &cx.path(&src)?, &dest, &remote))?;
            let outcome = Outcome::new(true).with("checksum", checksum);
            outcome.with("remote_checksum", remote).with("remote_md5sum", None::<String>)
        };
        let md5sum = Content::of_local(cx, &dest, false)?.md5sum(cx)?;
        Ok(outcome.with("md5sum", md5sum).with("dest", dest))
    }
}

impl Fetch {
    /// `src` may hold what a node said, so it never leads out of `dest`.
    fn destination(&self, cx: &Context<'_>, src: &str) -> Result<PathBuf, Failure> {
        let playbook_dir = cx.variable("playbook_dir")?.unwrap_or_else(|| ".".into());
        let dest = Path::new(&playbook_dir.to_string()).join(expand_user(&self.dest));
        let below = match (self.flat, self.dest.ends_with('/')) {
            (true, false) if dest.is_dir() => {
                return Err(Failure::new(
                    "dest is an existing directory, use a trailing slash if you want to fetch src into that directory",
                ));
            }
            (true, false) => return Ok(dest),
            (true, true) => base_name(src).to_owned(),
            (false, _) => format!("{}/{src}", cx.step.host),
        };
        let mut parts = Vec::new();
        for part in Path::new(&below).components() {
            match part {
                Component::Normal(name) => parts.push(name),
                Component::ParentDir if parts.len() > 1 => drop(parts.pop()),
                Component::ParentDir => {
                    return Err(Failure::new(format!(
                        "Detected directory traversal, expected to be contained in '{}' but got '{src}'",
                        self.dest
                    )));
                }
                _ => {}
            }
        }
        Ok(dest.join(PathBuf::from_iter(parts)))
    }

    /// The old file stays until the new one is whole.
    fn download(
        &self,
        cx: &Context<'_>,
        src: &str,
        dest: &Path,
        remote: &str,
    ) -> Result<String, Failure> {
        let failed =
            |error: io::Error| Failure::new(format!("cannot write {}: {error}", dest.display()));
        let folder = dest.parent().unwrap_or(dest);
        std::fs::create_dir_all(folder).map_err(failed)?;
        let is_new = dest.symlink_metadata().is_err();
        let mode = if is_new { 0o666 } else { 0o600 };
        let staged = AtomicFile::create(dest, mode).map_err(failed)?;
        cx.host()?.download(src, &mut staged.file())?;
        let checksum = local_checksum(cx, staged.staged_path()).unwrap_or_default();
        if self.validate_checksum && checksum != remote {
            let failure = Failure::new("checksum mismatch").with("file", src);
            return Err(failure.with("checksum", checksum).with("remote_checksum", remote));
        }
        if is_new {
            staged.commit_unsynced().map_err(failed)?;
        } else {
            overwrite(dest, staged.staged_path()).map_err(failed)?;
        }
        Ok(checksum)
    }
}

/// In place, as Ansible does, so that the file keeps its links, owner and ACL.
fn overwrite(dest: &Path, content: &Path) -> io::Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(dest)?;
    // Several hosts may fetch to one path.
    file.lock()?;
    let size = io::copy(&mut File::open(content)?, &mut file)?;
    file.set_len(size)
}

fn local_checksum(cx: &Context<'_>, path: &Path) -> Option<String> {
    Content::of_local(cx, path, false).and_then(|content| content.checksum()).ok()
}
