use refit_host::Request;
use refit_module::{Arguments, Choice, Context, Failure, Module, ModuleResult, Params};
use refit_value::map;

use super::facts::unescape_mount_field;
use crate::files::shared::{NodeFile, Permissions, TextFile, Writing, end_line, split_lines};

/// Mounts a file system, and keeps its line in fstab.
#[derive(Params)]
pub struct Mount {
    /// The mount point.
    #[param(alias = "name")]
    path: String,
    /// `present` and `absent_from_fstab` touch only fstab; `unmounted`, `remounted` and `ephemeral` never do.
    state: State,
    /// The device.
    src: Option<String>,
    /// The type of file system.
    fstype: Option<String>,
    /// The mount options.
    opts: Option<String>,
    /// Treat `opts` as a secret.
    opts_no_log: bool,
    /// The dump field.
    #[param(default = "0")]
    dump: String,
    /// The order of checking at boot.
    #[param(default = "0")]
    passno: String,
    /// Mount it at boot.
    #[param(default = true)]
    boot: bool,
    /// The file to keep it in.
    #[param(default = "/etc/fstab")]
    fstab: String,
    /// Keep the old fstab in a file with a timestamp in its name.
    backup: bool,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
enum State {
    Absent,
    AbsentFromFstab,
    Ephemeral,
    Mounted,
    Present,
    Remounted,
    Unmounted,
}

refit_module::register!(Mount);

impl Module for Mount {
    const NAMES: &[&str] = &["ansible.posix.mount"];

    fn run(mut self, cx: &Context<'_>) -> ModuleResult {
        self.opts.iter().filter(|_| self.opts_no_log).for_each(|opts| cx.sink().learn_secret(opts));
        let adds = matches!(self.state, State::Mounted | State::Present | State::Ephemeral);
        if adds && (self.src.is_none() || self.fstype.is_none()) {
            return Err(Failure::new(format!(
                "state is {} but src or fstype is missing",
                self.state.as_str()
            )));
        }
        self.path = cx.path(&self.path)?;
        let (fstab, before, saved, applied) = TextFile::edit(cx, &self.fstab, |mut fstab| {
            let before = fstab.text.clone();
            let text = match self.state {
                State::Mounted | State::Present => self.with_entry(&before),
                State::Absent | State::AbsentFromFstab => self.without_entry(&before),
                _ => before.clone(),
            };
            let is_edited = text != before;
            let writing = Writing { backup: self.backup, ..Writing::default() };
            let saved = is_edited.then(|| fstab.save(cx, &text, &writing)).transpose()?;
            // Within the edit, so that two names of one machine do not both mount it.
            Ok((fstab, before, saved, self.apply(cx, is_edited)))
        })?;
        if let Err(failure) = applied {
            // A line that cannot be mounted would stop the next boot.
            if saved.is_some() && adds {
                self.undo(cx, &before, &fstab.text)?;
            }
            return Err(failure);
        }
        let given = [("src", self.src.clone()), ("fstype", self.fstype.clone())];
        let given = given.into_iter().filter(|(_, value)| value.is_some()).collect();
        Ok(fstab.file.bare_outcome(cx).with_all(given).with_all(map! {
            "opts" => self.options(),
            "name" => self.path,
            "dump" => self.dump,
            "passno" => self.passno,
            "fstab" => self.fstab,
            "boot" => if self.boot { "yes" } else { "no" },
            "backup_file" => saved.and_then(|saved| saved.backup).unwrap_or_default(),
        }))
    }
}

impl Mount {
    fn options(&self) -> String {
        let options = self.opts.as_deref().filter(|opts| !opts.is_empty()).unwrap_or("defaults");
        let needs_noauto = !self.boot && !options.split(',').any(|option| option == "noauto");
        format!("{options}{}", if needs_noauto { ",noauto" } else { "" })
    }

    /// Swap areas share a mount point, so their source tells them apart.
    fn is_ours(&self, line: &str) -> bool {
        let [source, path, kind, ..] = &fields(line)[..] else { return false };
        let is_other_swap =
            kind == "swap" && path == "none" && self.src.as_ref().is_some_and(|src| src != source);
        *path == self.path && !is_other_swap
    }

    fn without_entry(&self, fstab: &str) -> String {
        fstab.split_inclusive('\n').filter(|line| !self.is_ours(line)).collect()
    }

    /// Takes back the change from `before` to `after`, and keeps what others have changed since.
    fn undo(&self, cx: &Context<'_>, before: &str, after: &str) -> Result<(), Failure> {
        TextFile::edit(cx, &self.fstab, |mut fstab| {
            let mut old = before.lines().filter(|line| self.is_ours(line));
            let restore = |line: &str| {
                if self.is_ours(line) {
                    old.next().map(|line| format!("{line}\n"))
                } else {
                    Some(line.to_owned())
                }
            };
            let text = if fstab.text == after {
                before.to_owned()
            } else {
                fstab.text.split_inclusive('\n').filter_map(restore).collect()
            };
            fstab.save(cx, &text, &Writing::default()).map(drop)
        })
    }

    fn with_entry(&self, fstab: &str) -> String {
        let [src, fstype] =
            [&self.src, &self.fstype].map(|field| field.clone().unwrap_or_default());
        let wanted = [
            src,
            self.path.clone(),
            fstype,
            self.options(),
            self.dump.clone(),
            self.passno.clone(),
        ];
        let escape = |field: String| {
            field
                .replace('\\', r"\134")
                .replace(' ', r"\040")
                .replace('\t', r"\011")
                .replace('\n', r"\012")
        };
        let entry = wanted.clone().map(escape).join(" ") + "\n";
        let mut lines = split_lines(fstab);
        if !lines.iter().any(|line| self.is_ours(line)) {
            lines.iter_mut().for_each(end_line);
            lines.push(entry.clone());
        }
        for line in lines.iter_mut().filter(|line| self.is_ours(line)) {
            let mut current = fields(line);
            current.resize(wanted.len(), "0".into());
            if current != wanted {
                line.clone_from(&entry);
            }
        }
        lines.concat()
    }

    fn apply(&self, cx: &Context<'_>, is_edited: bool) -> Result<(), Failure> {
        let host = cx.host()?;
        let point = host.real_path(&self.path)?;
        let mounts = String::from_utf8_lossy(&host.read("/proc/self/mounts")?).into_owned();
        let is_mounted = mounts.lines().any(|line| fields(line).get(1) == Some(&point));
        let mount =
            Arguments::of("mount").option("-T", Some(&self.fstab).filter(|it| *it != "/etc/fstab"));
        let remount = |options: Option<&String>| {
            let options = options.map_or("remount".into(), |options| format!("remount,{options}"));
            cx.administer(mount.clone().words(["-o", &options]).operands([&point]))
        };
        match (self.state, is_mounted) {
            (State::Unmounted, true) => cx.administer(["umount", "--", &point]),
            (State::Absent, _) if is_edited => {
                if is_mounted {
                    cx.administer(["umount", "--", &point])?;
                }
                NodeFile::new(&point, None)
                    .change(cx, Request::Remove { path: point.clone(), recursive: false })
            }
            (State::Remounted, _) | (State::Ephemeral, true) => remount(self.opts.as_ref()),
            (State::Mounted, true) if is_edited => remount(None),
            (State::Mounted | State::Ephemeral, false) => {
                if host.stat(&point)?.is_none() {
                    NodeFile::new(&point, None).make_directory(cx, &Permissions::default())?;
                }
                cx.administer(if self.state == State::Mounted {
                    mount.operands([&self.path])
                } else {
                    let mount =
                        mount.option("-t", self.fstype.as_ref()).option("-o", self.opts.as_ref());
                    mount.operands(self.src.iter().chain([&point]))
                })
            }
            _ => Ok(()),
        }
    }
}

fn fields(line: &str) -> Vec<String> {
    line.split_whitespace()
        .take_while(|field| !field.starts_with('#'))
        .map(unescape_mount_field)
        .collect()
}
