//! Copies of whole folders from the jump host.

use std::io;
use std::path::{Path, PathBuf};

use refit_host::FileKind;
use refit_module::{Context, Failure, ModuleResult, Outcome};

use super::copy::{Destination, Source, local_mode};
use super::shared::path::{base_name, join};
use super::shared::{Content, NodeFile};

pub struct Tree {
    /// By relative path, each folder before its content.
    items: Vec<(String, Item)>,
    decrypt: bool,
}

enum Item {
    Folder,
    Link(String),
    File(PathBuf),
}

impl Tree {
    pub fn read(root: &Path, follow: bool, decrypt: bool) -> Result<Self, Failure> {
        let mut tree = Self { items: Vec::new(), decrypt };
        let walked = tree.walk(root, "", follow, &mut Vec::new());
        walked.map_err(|error| Failure::new(format!("cannot read {}: {error}", root.display())))?;
        Ok(tree)
    }

    fn walk(
        &mut self,
        folder: &Path,
        prefix: &str,
        follow: bool,
        ancestors: &mut Vec<PathBuf>,
    ) -> io::Result<()> {
        ancestors.push(folder.canonicalize()?);
        let mut paths =
            folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        for path in paths {
            let name =
                format!("{prefix}{}", path.file_name().unwrap_or_default().to_string_lossy());
            // A link that dangles, or leads back up, can only be copied as a link.
            let leads_on = || path.canonicalize().is_ok_and(|real| !ancestors.contains(&real));
            if path.is_symlink() && !(follow && leads_on()) {
                self.items.push((name, Item::Link(path.read_link()?.to_string_lossy().into())));
            } else if path.is_dir() {
                self.items.push((name.clone(), Item::Folder));
                self.walk(&path, &format!("{name}/"), follow, ancestors)?;
            } else {
                self.items.push((name, Item::File(path)));
            }
        }
        ancestors.pop();
        Ok(())
    }

    pub fn copy(self, cx: &Context<'_>, src: &str, to: &Destination) -> ModuleResult {
        let dest = cx.transfer_path(&to.dest)?;
        let root = join(&dest, base_name(src));
        // The `.` looks through a link to a folder.
        let paths = self.items.iter().map(|(name, item)| match item {
            Item::Folder => join(&root, &format!("{name}/.")),
            _ => join(&root, name),
        });
        let paths = paths.chain([join(&root, ".")]).collect();
        let mut files = NodeFile::inspect_all(cx, paths, NodeFile::WITH_CHECKSUM)?;
        if !files.pop().is_some_and(|root| root.exists()) {
            to.make_folder(cx, &root)?;
        }
        let mut outcomes = Vec::new();
        for ((name, item), mut file) in self.items.into_iter().zip(files) {
            match item {
                Item::Folder if file.is(FileKind::Directory) => {}
                Item::Folder => to.make_folder(cx, &join(&root, &name))?,
                Item::Link(target) => {
                    file.point_to(cx, target)?;
                    file.enforce(cx, &to.writing.permissions.for_link())?;
                }
                Item::File(path) => {
                    let is_folder = file.is(FileKind::Directory)
                        || file.is(FileKind::Symlink)
                            && NodeFile::inspect(cx, &file.path, NodeFile::FOLLOWING)
                                .is_ok_and(|target| target.is(FileKind::Directory));
                    if to.force && is_folder {
                        file = to.locate(cx, file.path, Some(base_name(&name)))?;
                    }
                    let content = Content::of_local(cx, &path, self.decrypt)?;
                    let source = Source::local(content, path.to_str(), local_mode(&path));
                    outcomes.push(to.deliver_to(cx, file, &source)?);
                }
            }
        }
        let diffs = outcomes.iter_mut().flat_map(|outcome| outcome.diffs.drain(..)).collect();
        let summary = match (outcomes.pop(), outcomes.is_empty()) {
            (Some(only), true) => only,
            _ => Outcome::unchanged().with("dest", join(&dest, "")).with("src", src),
        };
        Ok(Outcome { changed: cx.changed(), diffs, ..summary })
    }
}
