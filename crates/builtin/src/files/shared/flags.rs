//! The flags that `lsattr` shows.

use refit_host::Command;
use refit_module::{Context, Failure};

use super::path::as_operand;

/// Those that `chattr` sets and that leave a file free to be changed or removed.
const PORTABLE: &str = "AcdjsStu";

pub struct Flags(String);

impl Flags {
    /// There are none where the node lacks `lsattr`, or the file system has no flags.
    pub fn of(cx: &Context<'_>, path: &str) -> Result<Self, Failure> {
        let script = r#"lsattr -d "$(readlink -f "$0")""#;
        let listed = cx.query(Command::new(["sh", "-c", script, &as_operand(path)]))?.stdout;
        let flags = listed.split(' ').next().unwrap_or_default().chars();
        Ok(Self(flags.filter(|flag| PORTABLE.contains(*flag)).collect()))
    }

    /// As far as the account and the file system allow.
    pub fn give_to(&self, cx: &Context<'_>, path: &str) -> Result<(), Failure> {
        if !self.0.is_empty() && !cx.check {
            cx.query(Command::new(["chattr", &format!("+{}", self.0), &as_operand(path)]))?;
        }
        Ok(())
    }
}
