//! An account's crontab, which only the `crontab` program may read and write.

use refit_host::{Expected, LOCK_SCRIPT};
use refit_module::{Arguments, Cause, Context, Failure, Purpose};
use refit_value::bytes::from_text;

use crate::files::shared::sha1;

const OUTDATED: i32 = 75;

pub struct Crontab {
    pub account: String,
    program: Arguments,
}

impl Crontab {
    pub fn of(cx: &Context<'_>, account: Option<&String>) -> Result<Self, Failure> {
        let own = cx.host()?.session()?.user.clone();
        let program = Arguments::of("crontab").option("-u", account.filter(|it| **it != own));
        Ok(Self { account: account.cloned().unwrap_or(own), program })
    }

    /// Only "no crontab" counts as empty: taking any other failure so would wipe the account's jobs.
    pub fn read(&self, cx: &Context<'_>) -> Result<String, Failure> {
        let listed = cx.probe(self.program.clone().words(["-l"]))?;
        if listed.stderr.contains("no crontab") || listed.stderr.contains("No such file") {
            return Ok(String::new());
        }
        Ok(listed.or_fail("Unable to read crontab")?.stdout)
    }

    /// Fails with [`Cause::Outdated`] unless it still holds `before`.
    pub fn replace(&self, cx: &Context<'_>, before: &str, after: &str) -> Result<(), Failure> {
        let sum = sha1(&from_text(before));
        let patience = Expected::Sha1(sum.clone()).patience().as_secs();
        // An account cannot open its own crontab's file, so the lock is on the folder above them all.
        let script = format!(
            r#"{LOCK_SCRIPT}
            exec 9</var/spool
            r_lock "$(stat -L -c %d-%i /var/spool)" {patience} ||
                {{ echo 'another program holds a lock (flock) on /var/spool' >&2; exit 1; }}
            r_sum=$("$@" -l </dev/null 2>/dev/null | sha1sum) || exit
            [ "${{r_sum%% *}}" = {sum} ] || exit {OUTDATED}
            "$@" - 9<&-
            exit"#
        );
        let argv: Vec<_> = Arguments::of("sh")
            .words(["-c", &script, "sh"])
            .words(self.program.clone())
            .into_iter()
            .collect();
        let mut command = cx.system_command(argv.clone())?;
        command.stdin = from_text(after);
        let shown: Vec<_> = self.program.clone().words(["-"]).into_iter().collect();
        let changed = cx.change(|| {
            let host = cx.host()?;
            let command = cx.once(&host, Purpose::Part(&argv), command)?;
            let ran = cx.logged(&cx.command_line(&shown), |output| host.run(&command, output))?;
            if ran.exit.rc() == OUTDATED {
                return Err(Failure::caused_by(Cause::Outdated, "the crontab changed meanwhile"));
            }
            ran.or_fail("crontab refused the change")
        });
        changed.map(drop)
    }
}
