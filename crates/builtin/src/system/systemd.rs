use refit_host::Command;
use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params, Ran};
use refit_value::{Map, Value};

/// Starts, stops, enables and masks systemd units.
#[derive(Params)]
pub struct Systemd {
    /// The unit. Without a suffix, it is a service.
    #[param(alias = "service", alias = "unit")]
    pub name: Option<String>,
    /// Whether it should run. `restarted` and `reloaded` always act.
    pub state: Option<RunState>,
    /// Whether it should start at boot.
    pub enabled: Option<bool>,
    /// Whether it should be impossible to start.
    masked: Option<bool>,
    /// Have systemd read its unit files first.
    #[param(alias = "daemon-reload")]
    daemon_reload: bool,
    /// Have systemd start itself anew first.
    #[param(alias = "daemon-reexec")]
    daemon_reexec: bool,
    /// Which manager to talk to.
    #[param(default = "system")]
    scope: Scope,
    /// Replace links that are in the way.
    force: bool,
    /// Do not wait for the unit to start or stop.
    no_block: bool,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
pub enum RunState {
    Reloaded,
    Restarted,
    Started,
    Stopped,
}

#[derive(Choice, PartialEq, Eq)]
enum Scope {
    System,
    User,
    Global,
}

impl RunState {
    /// The verb that leads here, if one is needed.
    pub fn action(self, is_running: bool) -> Option<&'static str> {
        match (self, is_running) {
            (Self::Started, true) | (Self::Stopped, false) => None,
            (Self::Stopped, true) => Some("stop"),
            (Self::Restarted, true) => Some("restart"),
            (Self::Reloaded, true) => Some("reload"),
            (_, false) => Some("start"),
        }
    }

    pub fn result(self) -> &'static str {
        if self == Self::Stopped { "stopped" } else { "started" }
    }
}

pub fn no_such_service(name: &str) -> Failure {
    Failure::new(format!("Could not find the requested service {name}: host"))
}

refit_module::register!(Systemd);

impl Module for Systemd {
    const NAMES: &[&str] = &["ansible.builtin.systemd_service", "ansible.builtin.systemd"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let is_about_unit = self.state.is_some() || self.enabled.is_some() || self.masked.is_some();
        if is_about_unit && self.name.is_none() {
            return Err(Failure::new("state, enabled and masked need the parameter name"));
        }
        if !(is_about_unit || self.daemon_reload || self.daemon_reexec || self.name.is_some()) {
            return Err(Failure::new(
                "one of the following is required: state, enabled, masked, daemon_reload, daemon_reexec",
            ));
        }
        // As in Ansible, these two do not count as changes.
        for (asked, verb) in
            [(self.daemon_reload, "daemon-reload"), (self.daemon_reexec, "daemon-reexec")]
        {
            if asked && !cx.check {
                cx.run(self.systemctl(cx, &[verb])?)?.or_fail(&format!("failure during {verb}"))?;
            }
        }
        let values = match &self.name {
            Some(unit) => self.manage(cx, unit)?,
            None => Map::new().with("status", Map::new()),
        };
        Ok(Outcome::new(cx.changed()).with("name", self.name).with_all(values))
    }
}

impl Systemd {
    fn systemctl(&self, cx: &Context<'_>, arguments: &[&str]) -> Result<Command, Failure> {
        let mut command = Command::new(["systemctl"]);
        if self.scope != Scope::System {
            command.argv.push(format!("--{}", self.scope.as_str()));
            let (session, key) = (cx.host()?.session()?, "XDG_RUNTIME_DIR");
            if !session.env.contains_key(key) && !cx.environment.iter().any(|(name, _)| name == key)
            {
                command.env.push((key.into(), format!("/run/user/{}", session.uid)));
            }
        }
        command.argv.extend(self.no_block.then(|| "--no-block".into()));
        command.argv.extend(self.force.then(|| "--force".into()));
        command.argv.extend(arguments.iter().map(|&argument| argument.into()));
        Ok(command)
    }

    /// The answers to `show`, and to `is-enabled` if that is needed.
    fn ask(&self, cx: &Context<'_>, unit: &str) -> Result<(Ran, Option<Ran>), Failure> {
        let question = |verb| self.systemctl(cx, &[verb, "--", unit]);
        if self.enabled.is_some() || self.masked.is_some() {
            let (shown, installed) = cx.query_both(question("show")?, question("is-enabled")?)?;
            return Ok((shown, Some(installed)));
        }
        let shown = cx.query(question("show")?)?;
        let installed = (!shown.stdout.contains('=')).then(|| cx.query(question("is-enabled")?));
        Ok((shown, installed.transpose()?))
    }

    fn act(&self, cx: &Context<'_>, verb: &str, unit: &str) -> Result<(), Failure> {
        let command = self.systemctl(cx, &[verb, "--", unit])?;
        let Some(ran) = cx.change(|| cx.run(command))?.filter(|ran| !ran.exit.success()) else {
            return Ok(());
        };
        Err(Failure::new(format!("Unable to {verb} service {unit}: {}", ran.stderr)))
    }

    fn manage(&self, cx: &Context<'_>, unit: &str) -> Result<Map, Failure> {
        if unit.contains(['*', '?', '[']) {
            return Err(Failure::new(format!("a unit's name cannot be a pattern: {unit}")));
        }
        let (shown, installed) = self.ask(cx, unit)?;
        let status: Map = shown.stdout.lines().filter_map(|line| line.split_once('=')).collect();
        let property = |name| status.get(name).and_then(Value::as_str);
        let installed_as = installed.as_ref().map_or("", |ran| ran.stdout.trim());
        let exists = match property("LoadState") {
            Some(state) => state != "not-found",
            None => !matches!(installed_as, "" | "not-found"),
        };
        if let Some(masked) = self.masked.filter(|masked| *masked != (installed_as == "masked")) {
            self.act(cx, if masked { "mask" } else { "unmask" }, unit)?;
        }
        if !exists && (self.enabled.is_some() || self.state.is_some()) {
            // With no manager to ask, its complaint says more than "not found" would.
            shown.or_fail(&format!("cannot ask systemd about {unit}"))?;
            return Err(no_such_service(unit));
        }
        let mut values = Map::new();
        if let Some(enabled) = self.enabled {
            let is_enabled = installed.as_ref().is_some_and(|ran| ran.exit.success())
                && !matches!(installed_as, "enabled-runtime" | "indirect" | "alias");
            if enabled != is_enabled {
                self.act(cx, if enabled { "enable" } else { "disable" }, unit)?;
            }
            values.set("enabled", enabled);
        }
        if let Some(state) = self.state {
            match property("ActiveState") {
                Some(active) => {
                    let is_running = matches!(active, "active" | "activating")
                        || (active == "deactivating" && state == RunState::Stopped);
                    state.action(is_running).map(|verb| self.act(cx, verb, unit)).transpose()?;
                }
                None if shown.exit.success() => {
                    cx.warn("systemd is offline here, so `state` has no effect");
                }
                None => {
                    return Err(
                        Failure::new("Service is in unknown state").with("stderr", shown.stderr)
                    );
                }
            }
            values.set("state", state.result());
        }
        Ok(values.with("status", status))
    }
}
