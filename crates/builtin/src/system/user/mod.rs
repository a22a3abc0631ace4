mod password;
mod ssh_key;

use std::collections::BTreeSet;

use refit_host::Account;
use refit_module::{Arguments, Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::map;

use self::password::Password;
use self::ssh_key::SshKey;
use crate::files::edit::Presence;
use crate::files::shared::path::{as_operand, join, parent};
use crate::files::shared::{NodeFile, Permissions};

/// Makes, changes or removes an account, with the node's `useradd` and its kin.
#[derive(Params)]
#[param(lacks = "local=false authorization hidden login_class profile role ssh_key_passphrase")]
pub struct User {
    /// The account's name.
    #[param(alias = "user")]
    name: String,
    /// Whether it should exist.
    #[param(default = "present")]
    state: Presence,
    /// Its number.
    uid: Option<u32>,
    /// Allow a `uid` that another account has.
    non_unique: bool,
    /// The lowest number to choose.
    uid_min: Option<u32>,
    /// The highest number to choose.
    uid_max: Option<u32>,
    /// Its primary group.
    group: Option<String>,
    /// Its other groups. An empty list takes it out of all.
    groups: Option<Vec<String>>,
    /// Add to its groups, instead of replacing them.
    append: bool,
    /// Its description.
    comment: Option<String>,
    /// Its home folder.
    home: Option<String>,
    /// Its shell.
    shell: Option<String>,
    /// Make the home folder if it is missing.
    #[param(default = true, alias = "createhome")]
    create_home: bool,
    /// Move the old home folder to the new.
    move_home: bool,
    /// The folder that a new home is copied from.
    skeleton: Option<String>,
    /// The umask that a new home is made with.
    umask: Option<String>,
    /// Make it a system account.
    system: bool,
    /// Its SELinux user.
    seuser: Option<String>,
    /// With `state: absent`, remove its home folder too.
    remove: bool,
    /// Remove it even if it is logged in. Replace its SSH key.
    force: bool,
    #[param(flatten)]
    password: Password,
    #[param(flatten)]
    ssh_key: SshKey,
}

refit_module::register!(User);

impl Module for User {
    const NAMES: &[&str] = &["ansible.builtin.user"];

    fn run(mut self, cx: &Context<'_>) -> ModuleResult {
        let host = cx.host()?;
        self.home = self.home.map(|home| cx.path(&home)).transpose()?;
        self.shell = self.shell.map(|shell| cx.path(&shell)).transpose()?;
        let old = host.account(&self.name)?;
        let mut values = map! { "name" => &self.name, "state" => self.state.as_str() };
        match (self.state, &old) {
            (Presence::Absent, None) => {}
            (Presence::Absent, Some(_)) => {
                let arguments =
                    Arguments::of("userdel").flag("-f", self.force).flag("-r", self.remove);
                cx.administer(arguments.operands([&self.name]))?;
                values.extend(map! { "force" => self.force, "remove" => self.remove });
            }
            (Presence::Present, None) => {
                cx.change(|| self.create(cx))?;
                values.extend(map! { "system" => self.system, "create_home" => self.create_home });
            }
            (Presence::Present, Some(old)) => {
                self.modify(cx, old)?;
                values.extend(map! { "append" => self.append, "move_home" => self.move_home });
            }
        }
        if cx.check && old.is_some() != (self.state == Presence::Present) {
            return Ok(Outcome::new(true));
        }
        let account = if cx.changed() { host.account(&self.name)? } else { old.clone() };
        if let Some(account) = account.filter(|_| self.state == Presence::Present) {
            self.password.enforce(cx, &self.name, old.is_none())?;
            self.ensure_home(cx, &account)?;
            values.extend(self.ssh_key.ensure(cx, &account, self.force)?);
            values.extend(self.password.values());
            values.extend(self.groups.map(|groups| ("groups".into(), groups.join(",").into())));
            let Account { uid, gid, comment, home, shell, .. } = account;
            values.extend(map! { "uid" => uid, "group" => gid, "comment" => comment, "home" => home, "shell" => shell });
        }
        Ok(Outcome::new(cx.changed()).with_all(values))
    }
}

impl User {
    fn create(&self, cx: &Context<'_>) -> Result<(), Failure> {
        self.primary_gid(cx)?;
        let groups = self.wanted_groups(cx)?.filter(|groups| !groups.is_empty());
        if let Some(home) = self.home.as_deref().filter(|_| self.create_home) {
            NodeFile::new(parent(home.trim_end_matches('/')), None)
                .make_directory(cx, &Permissions::default())?;
        }
        let setting =
            |name: &str, value: Option<String>| value.map(|value| format!("{name}={value}"));
        let arguments = Arguments::of("useradd")
            .option("-u", self.uid)
            .flag("-o", self.non_unique && self.uid.is_some())
            .option("-g", self.group.as_ref())
            // `useradd` would fail to make a group of the account's name a second time.
            .flag("-N", self.group.is_none() && cx.host()?.group(&self.name)?.is_some())
            .option("-G", groups.map(comma_separated))
            .option("-c", self.comment.as_ref())
            .option("-d", self.home.as_ref())
            .option("-s", self.shell.as_ref())
            .option("-Z", self.seuser.as_ref())
            .words([if self.create_home { "-m" } else { "-M" }])
            .option("-k", self.skeleton.as_ref().filter(|_| self.create_home))
            .option("-K", setting("UMASK", self.umask.clone()))
            .option("-K", setting("UID_MIN", self.uid_min.map(|uid| uid.to_string())))
            .option("-K", setting("UID_MAX", self.uid_max.map(|uid| uid.to_string())))
            .flag("-r", self.system);
        cx.administer(arguments.operands([&self.name]))
    }

    fn modify(&self, cx: &Context<'_>, old: &Account) -> Result<(), Failure> {
        let differing = |wanted: &Option<String>, old: &str| wanted.clone().filter(|it| it != old);
        let (uid, home) =
            (self.uid.filter(|uid| *uid != old.uid), differing(&self.home, &old.home));
        let mut groups = self.wanted_groups(cx)?;
        if let Some(wanted) = &groups {
            let current = self.current_groups(cx)?;
            if wanted == &current || (self.append && wanted.is_subset(&current)) {
                groups = None;
            }
        }
        let arguments = Arguments::of("usermod")
            .option("-u", uid)
            .flag("-o", self.non_unique && uid.is_some())
            .option("-g", self.primary_gid(cx)?.filter(|gid| *gid != old.gid))
            .flag("-a", self.append && groups.is_some())
            .option("-G", groups.map(comma_separated))
            .option("-c", differing(&self.comment, &old.comment))
            .flag("-m", self.move_home && home.is_some())
            .option("-d", home)
            .option("-s", differing(&self.shell, &old.shell));
        if arguments.has_any() { cx.administer(arguments.operands([&self.name])) } else { Ok(()) }
    }

    fn primary_gid(&self, cx: &Context<'_>) -> Result<Option<u32>, Failure> {
        self.group.as_ref().map(|name| Ok(existing_group(cx, name)?.gid)).transpose()
    }

    /// By name, even those given by number.
    fn wanted_groups(&self, cx: &Context<'_>) -> Result<Option<BTreeSet<String>>, Failure> {
        let Some(groups) = &self.groups else { return Ok(None) };
        let names = groups
            .iter()
            .flat_map(|names| names.split(','))
            .map(str::trim)
            .filter(|name| !name.is_empty());
        names.map(|name| Ok(existing_group(cx, name)?.name)).collect::<Result<_, _>>().map(Some)
    }

    fn current_groups(&self, cx: &Context<'_>) -> Result<BTreeSet<String>, Failure> {
        let listing = cx.probe(["getent", "group"])?.or_fail("cannot list the groups")?.stdout;
        let with_us = listing.lines().filter(|line| {
            line.rsplit(':')
                .next()
                .is_some_and(|members| members.split(',').any(|it| it == self.name))
        });
        Ok(with_us.filter_map(|line| line.split(':').next()).map(str::to_owned).collect())
    }

    fn ensure_home(&self, cx: &Context<'_>, account: &Account) -> Result<(), Failure> {
        let home = self.home.as_ref().unwrap_or(&account.home);
        if !self.create_home || cx.host()?.stat(home)?.is_some() {
            return Ok(());
        }
        let (skeleton, path) = (self.skeleton.as_deref().unwrap_or("/etc/skel"), as_operand(home));
        NodeFile::new(home, None).make_directory(cx, &Permissions::default())?;
        if cx.host()?.stat(&join(skeleton, "."))?.is_some() {
            cx.administer(["cp", "-a", &as_operand(&join(skeleton, ".")), &path])?;
        }
        cx.administer(["chown", "-hR", &format!("{}:{}", account.uid, account.gid), &path])
    }
}

fn existing_group(cx: &Context<'_>, name: &str) -> Result<refit_host::Group, Failure> {
    cx.host()?.group(name)?.ok_or_else(|| Failure::new(format!("Group {name} does not exist")))
}

fn comma_separated(names: BTreeSet<String>) -> String {
    Vec::from_iter(names).join(",")
}
