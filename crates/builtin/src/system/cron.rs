use refit_event::Diff;
use refit_host::Attributes;
use refit_module::{
    Cause, Choice, Context, Failure, Module, ModuleResult, Outcome, Params, one_line,
};
use refit_value::Value;
use refit_value::bytes::from_text;

use super::crontab::Crontab;
use crate::files::edit::Presence;
use crate::files::shared::path::join;
use crate::files::shared::{TextFile, Writing, atomically};

/// The comment before each job, by which Ansible knows it too.
const MARK: &str = "#Ansible: ";

/// Keeps a job or a variable in a crontab.
#[derive(Params)]
pub struct Cron {
    /// The name that identifies the job, or the variable's name.
    name: String,
    /// The command, or the variable's value.
    #[param(alias = "value")]
    job: Option<String>,
    /// Whether it should be there.
    #[param(default = "present")]
    state: Presence,
    /// The account that it runs as.
    user: Option<String>,
    /// A file in /etc/cron.d, instead of the account's crontab.
    #[param(name = "cron_file")]
    file: Option<String>,
    /// The minute.
    #[param(default = "*")]
    minute: String,
    /// The hour.
    #[param(default = "*")]
    hour: String,
    /// The day of the month.
    #[param(default = "*", alias = "dom")]
    day: String,
    /// The month.
    #[param(default = "*")]
    month: String,
    /// The day of the week.
    #[param(default = "*", alias = "dow")]
    weekday: String,
    /// A schedule by name, instead of the five fields.
    special_time: Option<Special>,
    /// Keep the job commented out.
    disabled: bool,
    /// Manage a variable instead of a job.
    env: bool,
    /// Put a new variable after this one.
    insertafter: Option<String>,
    /// Put a new variable before this one.
    insertbefore: Option<String>,
    /// Keep the old crontab in a temporary file.
    backup: bool,
}

#[derive(Choice)]
enum Special {
    Annually,
    Daily,
    Hourly,
    Monthly,
    Reboot,
    Weekly,
    Yearly,
}

refit_module::register!(Cron);

impl Module for Cron {
    const NAMES: &[&str] = &["ansible.builtin.cron"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let path = self.file.as_ref().map(|file| join("/etc/cron.d", file));
        if path.as_deref() == Some("/etc/crontab") {
            return Err(Failure::new(
                "Will not manage /etc/crontab via cron_file, see documentation.",
            ));
        }
        if let Some(path) = path {
            return TextFile::edit(cx, &path, |mut file| {
                self.apply(cx, file.text.clone(), |_, after| {
                    if after.trim().is_empty() {
                        return file.remove(cx);
                    }
                    file.save(cx, after, &Writing::default()).map(drop)
                })
            });
        }
        let crontab = Crontab::of(cx, self.user.as_ref())?;
        atomically(
            cx,
            || crontab.read(cx),
            |_| format!("the crontab of {}", crontab.account),
            |text| self.apply(cx, text, |before, after| crontab.replace(cx, before, after)),
        )
    }
}

impl Cron {
    /// `store` gets the old text and the new, if they differ.
    fn apply(
        &self,
        cx: &Context<'_>,
        before: String,
        store: impl FnOnce(&str, &str) -> Result<(), Failure>,
    ) -> ModuleResult {
        let mut lines: Vec<_> = before.lines().map(str::to_owned).collect();
        if self.env { self.edit_variable(&mut lines) } else { self.edit_job(&mut lines) }?;
        let after: String = lines.iter().flat_map(|line| [line, "\n"]).collect();

        let mut outcome = Outcome::unchanged();
        if after != before {
            let (host, mut backup) = (cx.host()?, None);
            if self.backup && !cx.check {
                let path = backup.insert(host.temporary(".crontab", false)?);
                host.write(path, from_text(&before), Attributes::default())?;
            }
            let stored = store(&before, &after);
            if let (Err(Failure { cause: Cause::Outdated, .. }), Some(path)) = (&stored, &backup) {
                host.remove(path, false)?;
            }
            stored?;
            outcome.values.extend(backup.map(|path| ("backup_file".into(), path.into())));
            let subject = self.file.clone().unwrap_or_else(|| "crontab".into());
            outcome.diffs.extend(cx.diff.then_some(Diff {
                subject,
                before,
                after,
                ..Diff::default()
            }));
        }
        outcome.values.extend(self.file.clone().map(|file| ("cron_file".into(), file.into())));
        let jobs = lines.iter().filter_map(|line| line.strip_prefix(MARK)).collect::<Value>();
        let variables = lines.iter().filter_map(|line| variable_name(line)).collect::<Value>();
        Ok(Outcome { changed: cx.changed(), ..outcome.returning_diff() }
            .with("jobs", jobs)
            .with("envs", variables))
    }

    /// The job or value that should be there, if any.
    fn wanted(&self) -> Result<Option<&str>, Failure> {
        match (self.state, &self.job) {
            (Presence::Absent, _) => Ok(None),
            (_, None) => {
                Err(Failure::new("You must specify 'job' to install a new cron job or variable"))
            }
            (_, Some(job)) => Ok(Some(job.trim_matches(['\r', '\n']))),
        }
    }

    fn job_line(&self, job: &str) -> Result<String, Failure> {
        let fields =
            [&self.minute, &self.hour, &self.day, &self.month, &self.weekday].map(String::as_str);
        let schedule = match &self.special_time {
            None => fields.join(" "),
            Some(special) if fields == ["*"; 5] => format!("@{}", special.as_str()),
            Some(_) => {
                return Err(Failure::new("You must specify time and date fields or special time."));
            }
        };
        let user = match (&self.file, &self.user) {
            (None, _) => String::new(),
            (_, Some(user)) => format!(" {user}"),
            (_, None) => {
                return Err(Failure::new(
                    "To use cron_file=... parameter you must specify user=... as well",
                ));
            }
        };
        let line = format!("{}{schedule}{user} {job}", if self.disabled { "#" } else { "" });
        one_line("a job and its name", &format!("{}{line}", self.name)).map(|()| line)
    }

    fn edit_job(&self, lines: &mut Vec<String>) -> Result<(), Failure> {
        if self.insertafter.is_some() || self.insertbefore.is_some() {
            return Err(Failure::new(
                "Insertafter and insertbefore parameters are valid only with env=yes",
            ));
        }
        let mark = format!("{MARK}{}", self.name);
        let job = self.wanted()?.map(|job| self.job_line(job)).transpose()?;
        let marked =
            lines.iter().position(|line| *line == mark).map(|at| at..lines.len().min(at + 2));
        // The same job without a name is adopted, not repeated.
        let is_unnamed =
            |at: &usize| at.checked_sub(1).is_none_or(|above| !lines[above].starts_with(MARK));
        let unnamed = lines.iter().position(|line| Some(line) == job.as_ref()).filter(is_unnamed);
        let place = marked.or(unnamed.map(|at| at..at + 1)).unwrap_or(lines.len()..lines.len());
        lines.splice(place, job.map(|job| [mark, job]).into_iter().flatten());
        Ok(())
    }

    fn edit_variable(&self, lines: &mut Vec<String>) -> Result<(), Failure> {
        if self.name.contains(char::is_whitespace) {
            return Err(Failure::new("Invalid name for environment variable"));
        }
        let find = |name: &str| lines.iter().position(|line| variable_name(line) == Some(name));
        let line = self.wanted()?.map(|value| format!("{}=\"{value}\"", self.name));
        line.iter().try_for_each(|line| one_line("a variable", line))?;
        let neighbour =
            self.insertafter.as_ref().or(self.insertbefore.as_ref()).filter(|_| line.is_some());
        let place = match (find(&self.name), neighbour) {
            (Some(at), _) => at..at + 1,
            (None, None) => 0..0,
            (None, Some(other)) => {
                let at = find(other)
                    .ok_or_else(|| Failure::new(format!("Variable named '{other}' not found.")))?;
                let at = at + usize::from(self.insertafter.is_some());
                at..at
            }
        };
        lines.splice(place, line);
        Ok(())
    }
}

fn variable_name(line: &str) -> Option<&str> {
    line.split_once('=').map(|(name, _)| name).filter(|name| !name.contains(char::is_whitespace))
}
