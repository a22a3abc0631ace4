//! Copies of whole folders, from the jump host or within the node.

use std::io;
use std::path::{Path, PathBuf};

use super::copy::{Destination, Source, local_mode};
use super::shared::path::{base_name, join};
use super::shared::{Content, Mode, NodeFile, Writing};
use crate::host::{FileKind, Inspect, Metadata, Request};
use crate::modules::{Context, Failure, ModuleResult, Outcome};

pub struct Tree {
    /// By relative path, each folder before its content.
    items: Vec<(String, Item)>,
    is_remote: bool,
    decrypt: bool,
}

enum Item {
    Folder,
    Link(String),
    Local(PathBuf),
    Remote(String, Box<Metadata>),
}

impl Tree {
    pub fn local(root: &Path, follow: bool, decrypt: bool) -> Result<Self, Failure> {
        let mut tree = Self { items: Vec::new(), is_remote: false, decrypt };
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
                self.items.push((name, Item::Local(path)));
            }
        }
        ancestors.pop();
        Ok(())
    }

    pub fn remote(cx: &Context<'_>, root: &str, follow: bool) -> Result<Self, Failure> {
        let entries =
            cx.host()?.list(root, u32::MAX, Inspect { follow, ..NodeFile::WITH_CHECKSUM })?;
        let items = entries.into_iter().map(|entry| {
            let path = join(root, &entry.path);
            let item = match (entry.metadata.kind, &entry.metadata.link_target) {
                _ if entry.unreadable => {
                    return Err(Failure::new(format!("Source {path} not readable")));
                }
                (FileKind::Directory, _) => Item::Folder,
                (FileKind::Symlink, Some(target)) => Item::Link(target.clone()),
                _ => Item::Remote(path, Box::new(entry.metadata)),
            };
            Ok((entry.path, item))
        });
        Ok(Self { items: items.collect::<Result<_, _>>()?, is_remote: true, decrypt: false })
    }

    pub fn copy(self, cx: &Context<'_>, src: &str, to: &Destination) -> ModuleResult {
        let dest = cx.path(&to.dest)?;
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
            if cx.check && self.is_remote {
                let message =
                    format!("dest directory {} would be created", root.trim_end_matches('/'));
                return Ok(Outcome::new(true).with("msg", message));
            }
        }
        // Within the node each file keeps its mode, and `mode` is for the folder, as in Ansible.
        let permissions = &to.writing.permissions;
        let preserving = Destination {
            dest: String::new(),
            directory_mode: None,
            writing: Writing {
                permissions: permissions.with_mode(Some(Mode::Preserve)),
                ..to.writing.clone()
            },
            ..*to
        };
        let mut outcomes = Vec::new();
        for ((name, item), mut file) in self.items.into_iter().zip(files) {
            match item {
                Item::Folder if file.is(FileKind::Directory) => {}
                Item::Folder => to.make_folder(cx, &join(&root, &name))?,
                Item::Link(target) => {
                    if file.metadata.as_ref().and_then(|it| it.link_target.as_ref())
                        != Some(&target)
                    {
                        file.change(
                            cx,
                            Request::Link { target, path: file.path.clone(), hard: false },
                        )?;
                    }
                }
                Item::Local(path) => {
                    let (content, mode) =
                        (Content::of_local(cx, &path, self.decrypt)?, local_mode(&path));
                    let source = Source { content, path: path.to_str(), mode };
                    outcomes.push(to.deliver_to(cx, file, source)?);
                }
                Item::Remote(path, found) => {
                    let Metadata { size, checksum, mode, .. } = *found;
                    let source = Source {
                        content: Content::Remote { path, size, checksum },
                        path: None,
                        mode,
                    };
                    outcomes.push(preserving.deliver_to(cx, file, source)?);
                }
            }
        }
        let diffs = outcomes.iter_mut().flat_map(|outcome| outcome.diffs.drain(..)).collect();
        let summary = if self.is_remote {
            let mut folder = NodeFile::inspect(cx, &root, Inspect::default())?;
            let mode = to.directory_mode.clone().or_else(|| permissions.mode.clone());
            folder.enforce(cx, &permissions.with_mode(mode))?;
            folder.outcome(cx, "dest").with("src", src).with("checksum", None::<String>)
        } else if let (Some(only), true) = (outcomes.pop(), outcomes.is_empty()) {
            only
        } else {
            Outcome::unchanged().with("dest", join(&dest, "")).with("src", src)
        };
        Ok(Outcome { changed: cx.changed(), diffs, ..summary })
    }
}
