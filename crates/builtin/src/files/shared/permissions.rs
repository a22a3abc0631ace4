//! The owner, group and mode that a task asks for.

use refit_host::{Account, Attributes, FileKind, Metadata};
use refit_module::{Context, Failure, Params};

use super::{Mode, labels::Labels};

#[derive(Params, Clone, Default)]
pub struct Permissions {
    /// Octal (`"0644"`) or symbolic (`u=rw,go=r`). A new file otherwise follows the umask.
    pub mode: Option<Mode>,
    /// The owning account, by name or number.
    pub owner: Option<String>,
    /// The owning group, by name or number.
    pub group: Option<String>,
    #[param(flatten)]
    pub labels: Labels,
    /// Write in place where the file cannot be replaced atomically, as in a bind mount. By default, the node's `ANSIBLE_UNSAFE_WRITES`.
    pub unsafe_writes: Option<bool>,
}

impl Permissions {
    pub fn of_mode(bits: u32) -> Self {
        Self { mode: Some(Mode::Bits(bits)), ..Self::default() }
    }

    pub fn private_to(account: &Account, mode: u32) -> Self {
        let (owner, group) = (Some(account.uid.to_string()), Some(account.gid.to_string()));
        Self { owner, group, ..Self::of_mode(mode) }
    }

    pub fn is_given(&self) -> bool {
        self.mode.is_some()
            || self.owner.is_some()
            || self.group.is_some()
            || self.labels != Labels::default()
    }

    pub fn with_mode(&self, mode: Option<Mode>) -> Self {
        Self { mode, ..self.clone() }
    }

    /// A symbolic link has no mode or flags.
    pub fn for_link(&self) -> Self {
        Self { owner: self.owner.clone(), group: self.group.clone(), ..Self::default() }
    }

    /// Gives `mode: preserve` its meaning.
    pub fn for_source(&self, source_mode: u32) -> Self {
        match self.mode {
            Some(Mode::Preserve) => self.with_mode(Some(Mode::Bits(source_mode & 0o7777))),
            _ => self.clone(),
        }
    }

    /// For check mode, in which an earlier task may only have pretended to make them.
    pub fn warn_of_unknown_owners(&self, cx: &Context<'_>) -> Result<(), Failure> {
        let warn = |kind: &str, id: &str, name: &str| {
            let by =
                if name.parse::<u32>().is_ok() { format!("with {id} ") } else { String::new() };
            cx.warn(format!(
                "failed to look up {kind} {by}{name}; an earlier task has to create it"
            ));
        };
        if let Some(name) = &self.owner
            && cx.host()?.account(name)?.is_none()
        {
            warn("user", "uid", name);
        }
        if let Some(name) = &self.group
            && cx.host()?.group(name)?.is_none()
        {
            warn("group", "gid", name);
        }
        Ok(())
    }

    /// What must change for `current` to be as asked. It costs no round trip if that is nothing.
    pub fn difference(&self, cx: &Context<'_>, current: &Metadata) -> Result<Attributes, Failure> {
        let owner = self.owner.as_ref().filter(|name| current.owner.as_ref() != Some(name));
        let group = self.group.as_ref().filter(|name| current.group.as_ref() != Some(name));
        let uid = owner.map(|name| uid_of(cx, name)).transpose()?.filter(|id| *id != current.uid);
        let gid = group.map(|name| gid_of(cx, name)).transpose()?.filter(|id| *id != current.gid);
        let umask = cx.host()?.session()?.umask;
        let owned = Attributes { uid, gid, ..Attributes::default() };
        let start = Self::mode_after_chown(current, owned);
        let mode = (self.mode.as_ref())
            .filter(|_| current.kind != FileKind::Symlink)
            .map(|mode| mode.apply(start, current.kind == FileKind::Directory, umask))
            // A new owner clears the set-id bits, so the mode is then set again.
            .filter(|mode| *mode != current.mode || uid.is_some() || gid.is_some());
        Ok(Attributes { mode, ..owned })
    }

    /// Linux takes the set-id bits from a program that gets a new owner or group.
    pub fn mode_after_chown(file: &Metadata, change: Attributes) -> u32 {
        if file.kind == FileKind::Directory || change.uid.or(change.gid).is_none() {
            return file.mode;
        }
        file.mode & if file.mode & 0o010 == 0 { !0o4000 } else { !0o6000 }
    }

    pub fn for_new(&self, cx: &Context<'_>, is_directory: bool) -> Result<Attributes, Failure> {
        let umask = cx.host()?.session()?.umask;
        let initial = if is_directory { 0o777 } else { 0o666 } & !umask;
        Ok(Attributes {
            mode: self.mode.as_ref().map(|mode| mode.apply(initial, is_directory, umask)),
            uid: self.owner.as_ref().map(|name| uid_of(cx, name)).transpose()?,
            gid: self.group.as_ref().map(|name| gid_of(cx, name)).transpose()?,
            ..Attributes::default()
        })
    }
}

fn uid_of(cx: &Context<'_>, name: &str) -> Result<u32, Failure> {
    if let Ok(uid) = name.parse() {
        return Ok(uid);
    }
    let uid = cx.host()?.account(name)?.map(|account| account.uid);
    uid.ok_or_else(|| Failure::new(format!("chown failed: failed to look up user {name}")))
}

fn gid_of(cx: &Context<'_>, name: &str) -> Result<u32, Failure> {
    if let Ok(gid) = name.parse() {
        return Ok(gid);
    }
    let gid = cx.host()?.group(name)?.map(|group| group.gid);
    gid.ok_or_else(|| Failure::new(format!("chgrp failed: failed to look up group {name}")))
}
