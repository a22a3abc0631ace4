use refit_module::{Arguments, Context, Failure, Module, ModuleResult, Outcome, Params};

use crate::files::edit::Presence;

/// Makes, changes or removes a group, with the node's `groupadd` and its kin.
#[derive(Params)]
#[param(lacks = "local=false")]
pub struct Group {
    /// The group's name.
    name: String,
    /// Whether it should exist.
    #[param(default = "present")]
    state: Presence,
    /// Its number.
    gid: Option<u32>,
    /// Make it a system group.
    system: bool,
    /// Allow a `gid` that another group has.
    non_unique: bool,
    /// Remove it even if it is an account's primary group.
    force: bool,
    /// The lowest number to choose.
    gid_min: Option<u32>,
    /// The highest number to choose.
    gid_max: Option<u32>,
}

refit_module::register!(Group);

impl Module for Group {
    const NAMES: &[&str] = &["ansible.builtin.group"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if self.non_unique && self.gid.is_none() {
            return Err(Failure::new(
                "non_unique is True but all of the following are missing: gid",
            ));
        }
        let host = cx.host()?;
        let mut group = host.group(&self.name)?;
        let numbered =
            |program| Arguments::of(program).option("-g", self.gid).flag("-o", self.non_unique);
        let change = match (self.state, &group) {
            (Presence::Absent, Some(_)) => Some(Arguments::of("groupdel").flag("-f", self.force)),
            (Presence::Present, None) => Some(
                numbered("groupadd")
                    .flag("-r", self.system)
                    .option("-K", self.gid_min.map(|gid| format!("GID_MIN={gid}")))
                    .option("-K", self.gid_max.map(|gid| format!("GID_MAX={gid}"))),
            ),
            (Presence::Present, Some(old)) if self.gid.is_some_and(|gid| gid != old.gid) => {
                Some(numbered("groupmod"))
            }
            _ => None,
        };
        if let Some(arguments) = change {
            cx.administer(arguments.operands([&self.name]))?;
            if cx.check && group.is_some() != (self.state == Presence::Present) {
                return Ok(Outcome::new(true));
            }
            group = host.group(&self.name)?;
        }
        let outcome =
            Outcome::new(cx.changed()).with("name", self.name).with("state", self.state.as_str());
        Ok(match group {
            Some(group) => outcome.with("system", self.system).with("gid", group.gid),
            None => outcome,
        })
    }
}
