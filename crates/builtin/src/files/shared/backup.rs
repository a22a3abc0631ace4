//! The backup of a file that is about to be replaced. A task has one, however often it is resumed.

use refit_host::{Attributes, ErrorKind, Expected};
use refit_module::{Cause, Context, Failure};

use super::{Flags, NodeFile};

impl NodeFile {
    pub(super) fn back_up(&self, cx: &Context<'_>) -> Result<String, Failure> {
        if let Some(backup) = self.reusable_backup(cx)? {
            return Ok(backup);
        }
        let time = chrono::Local::now().format("%Y-%m-%d@%H:%M:%S");
        let backup = format!("{}.{}.{time}~", self.named, fastrand::u32(1000..1_000_000_000));
        cx.journal.note_name(&self.path, &backup)?;
        // An old version of a program must not keep running with its owner's rights.
        let old = cx.host()?.stat(&self.path)?.filter(|old| old.mode & 0o6000 != 0);
        let mode = old.map(|old| old.mode & !0o6000);
        let flags = Flags::of(cx, &self.path)?;
        match cx.host()?.copy(&self.path, &backup, Attributes { mode, ..Attributes::default() }) {
            Err(error)
                if error.kind() == Some(ErrorKind::NotFound)
                    && self.expected != Expected::Anything =>
            {
                Err(Failure::caused_by(Cause::Outdated, error.to_string()))
            }
            Err(error) => Err(error.into()),
            Ok(()) => flags.give_to(cx, &backup).map(|()| backup),
        }
    }

    /// Removes the backup after a refused write, unless it was made before the run was resumed. The
    /// write of that time may have landed, and then its backup is needed.
    pub(super) fn discard_backup(&self, cx: &Context<'_>, backup: &str) -> Result<(), Failure> {
        if cx.journal.earlier_name(&self.path).is_some_and(|earlier| earlier.name == backup) {
            return Ok(());
        }
        Ok(cx.host()?.remove(backup, false)?)
    }

    /// The backup that the task made before the run was resumed, if it is still there.
    pub(super) fn earlier_backup(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        let Some(earlier) = cx.journal.earlier_name(&self.path) else { return Ok(None) };
        Ok(cx.host()?.lstat(&earlier.name)?.map(|_| earlier.name))
    }

    fn reusable_backup(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        let Some(earlier) = cx.journal.earlier_name(&self.path) else { return Ok(None) };
        let backup = Self::inspect(cx, &earlier.name, Self::WITH_CHECKSUM)?;
        let is_right = match &self.expected {
            Expected::Sha1(current) => backup.checksum() == Some(current),
            // The file may hold the task's own content by now, with another timestamp in it.
            _ => !earlier.is_spent || backup.checksum() == self.checksum(),
        };
        Ok((backup.exists() && is_right).then_some(earlier.name))
    }
}
