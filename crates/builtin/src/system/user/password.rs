//! An account's entry in /etc/shadow.

use refit_host::ErrorKind;
use refit_module::{Arguments, Choice, Context, Failure, Params, one_line};
use refit_value::{Map, Value};

#[derive(Params, Default, PartialEq)]
pub struct Password {
    /// The password's hash, as `password_hash` gives it.
    #[param(name = "password", secret)]
    hash: Option<String>,
    /// When to set it.
    #[param(name = "update_password", default = "always")]
    update: Update,
    /// Whether it is locked.
    #[param(name = "password_lock")]
    lock: Option<bool>,
    /// When the account expires, in seconds since the epoch. Never, if negative.
    expires: Option<f64>,
    /// The most days between changes of the password.
    #[param(name = "password_expire_max")]
    most_days: Option<i64>,
    /// The fewest days between changes.
    #[param(name = "password_expire_min")]
    fewest_days: Option<i64>,
    /// The days of warning before it expires.
    #[param(name = "password_expire_warn")]
    warning_days: Option<i64>,
    /// The days from its expiry until the account is disabled.
    #[param(name = "password_expire_account_disable")]
    grace_days: Option<i64>,
}

#[derive(Choice, Clone, Copy, Default, PartialEq)]
enum Update {
    #[default]
    Always,
    OnCreate,
}

/// For an account that has no entry, one with only the hash that /etc/passwd may hold.
fn entry(cx: &Context<'_>, name: &str) -> Result<String, Failure> {
    let line_in = |path| {
        let text = match cx.host()?.read(path) {
            Err(error) if error.kind() == Some(ErrorKind::NotFound) => Vec::new(),
            text => text?,
        };
        let text = String::from_utf8_lossy(&text);
        Ok::<_, Failure>(
            text.lines().find(|line| line.split(':').next() == Some(name)).map(str::to_owned),
        )
    };
    if let Some(entry) = line_in("/etc/shadow")? {
        return Ok(entry);
    }
    let account = line_in("/etc/passwd")?.unwrap_or_default();
    let hash = account.split(':').nth(1).filter(|hash| *hash != "x").unwrap_or_default();
    Ok(format!("{name}:{hash}"))
}

impl Password {
    pub fn values(&self) -> Map {
        self.hash.iter().map(|_| ("password", "NOT_LOGGING_PASSWORD")).collect()
    }

    pub fn enforce(&self, cx: &Context<'_>, name: &str, is_new: bool) -> Result<(), Failure> {
        if *self == Self::default() {
            return Ok(());
        }
        let entry = entry(cx, name)?;
        let field = |index| entry.split(':').nth(index).unwrap_or_default();

        let hash = self.wanted_hash(field(1), is_new);
        if hash != field(1) {
            one_line("password", &hash)?;
            // On standard input, where no other account can see it.
            let mut command = cx.system_command(["chpasswd", "-e"])?;
            command.stdin = format!("{name}:{hash}\n").into_bytes();
            cx.change(|| cx.run(command)?.or_fail("cannot set the password"))?;
        }

        let day = |seconds: f64| Value::from((seconds / 86_400.0).floor().max(-1.0)).to_int();
        let mut chage = Arguments::of("chage");
        for (option, wanted, index) in [
            ("-m", self.fewest_days, 3),
            ("-M", self.most_days, 4),
            ("-W", self.warning_days, 5),
            ("-I", self.grace_days, 6),
            ("-E", self.expires.and_then(day), 7),
        ] {
            chage = chage
                .option(option, wanted.filter(|days| *days != field(index).parse().unwrap_or(-1)));
        }
        if chage.has_any() { cx.administer(chage.operands([name])) } else { Ok(()) }
    }

    /// A `!` in front locks a hash.
    fn wanted_hash(&self, current: &str, is_new: bool) -> String {
        let is_other =
            |hash: &&str| is_new || hash.trim_start_matches('!') != current.trim_start_matches('!');
        let new = self
            .hash
            .as_deref()
            .filter(|_| is_new || self.update == Update::Always)
            .filter(is_other);
        let hash = new.unwrap_or(current);
        match (self.lock, hash.strip_prefix('!')) {
            (Some(true), None) => format!("!{hash}"),
            // Unlocking an account that has no hash would let anyone in.
            (Some(false), Some(unlocked)) if !unlocked.is_empty() => unlocked.into(),
            _ => hash.into(),
        }
    }
}
