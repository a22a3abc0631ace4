//! The access and modification times of the `file` module.

use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{NaiveDate, NaiveDateTime};
use refit_host::{Attributes, Command, FileKind, Request, Timestamp};
use refit_module::{Context, Failure, Params};

use super::shared::NodeFile;
use super::shared::path::as_operand;

#[derive(Params)]
pub struct Times {
    /// `now`, `preserve` or a time. `state: touch` makes it `now`.
    modification_time: Option<String>,
    /// How `modification_time` is written, in the notation of strftime.
    #[param(default = "%Y%m%d%H%M.%S")]
    modification_time_format: String,
    /// `now`, `preserve` or a time. `state: touch` makes it `now`.
    access_time: Option<String>,
    /// How `access_time` is written.
    #[param(default = "%Y%m%d%H%M.%S")]
    access_time_format: String,
}

impl Times {
    pub fn is_given(&self) -> bool {
        self.modification_time.is_some() || self.access_time.is_some()
    }

    pub fn enforce(
        &self,
        cx: &Context<'_>,
        file: &mut NodeFile,
        touch: bool,
    ) -> Result<(), Failure> {
        let Some(current) = file.metadata.clone() else { return Ok(()) };
        let default = if touch { "now" } else { "preserve" };
        let modified = self.modification_time.as_deref().unwrap_or(default);
        let accessed = self.access_time.as_deref().unwrap_or(default);
        let attributes = Attributes {
            modified: fixed(cx, modified, &self.modification_time_format)?
                .filter(|time| *time != current.modified),
            accessed: fixed(cx, accessed, &self.access_time_format)?
                .filter(|time| *time != current.accessed),
            ..Attributes::default()
        };
        // `touch` takes the node's own clock, and needs no more than the right to write.
        let now =
            [(modified, "-m"), (accessed, "-a")].into_iter().filter(|(time, _)| *time == "now");
        let mut argv: Vec<_> = now.map(|(_, flag)| flag).collect();
        if !argv.is_empty() {
            let path = as_operand(&file.path);
            argv.insert(0, "touch");
            argv.extend(file.is(FileKind::Symlink).then_some("-h"));
            let command = Command::new(argv.into_iter().chain(["-c", &path]));
            cx.change(|| cx.run(command)?.or_fail("cannot update the times"))?;
        }
        let clock = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        for (name, asked, before, after) in [
            ("mtime", modified, current.modified, attributes.modified),
            ("atime", accessed, current.accessed, attributes.accessed),
        ] {
            if let Some(after) = after.map(Timestamp::as_f64).or((asked == "now").then_some(clock))
            {
                file.note(cx, name, before.as_f64(), after);
            }
        }
        if attributes != Attributes::default() {
            let path = file.path.clone();
            file.change(cx, Request::SetAttributes { path, attributes, follow: false })?;
        }
        Ok(())
    }
}

/// The moment that a written time means in the node's time zone.
fn fixed(cx: &Context<'_>, time: &str, format: &str) -> Result<Option<Timestamp>, Failure> {
    if matches!(time, "now" | "preserve") {
        return Ok(None);
    }
    let invalid = || Failure::new(format!("the time {time} does not match the format {format}"));
    let local = NaiveDateTime::parse_from_str(time, format)
        .or_else(|_| NaiveDate::parse_from_str(time, format).map(NaiveDateTime::from))
        .map_err(|_| invalid())?;
    let command = Command::new(["date", "-d", &local.format("%F %T").to_string(), "+%s"]);
    let seconds = cx.query(command)?.stdout.trim().parse().map_err(|_| invalid())?;
    Ok(Some(Timestamp { seconds, nanoseconds: 0 }))
}
