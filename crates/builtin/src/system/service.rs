use std::time::Duration;

use refit_host::Command;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::facts;
use super::systemd::{RunState, Systemd, no_such_service};

/// Manages a service with the node's own manager: systemd, OpenRC or init scripts.
#[derive(Params)]
pub struct Service {
    /// The manager, instead of the `service_mgr` fact.
    #[param(default = "auto")]
    r#use: String,
    /// More arguments for an init script.
    #[param(default = "", alias = "args")]
    arguments: String,
    /// Text whose presence in the output of `ps` means that the service runs. Not for systemd.
    pattern: Option<String>,
    /// The OpenRC runlevel.
    #[param(default = "default")]
    runlevel: String,
    /// The pause between stopping and starting, in a restart. Not for systemd.
    sleep: Option<Duration>,
    #[param(flatten)]
    unit: Systemd,
}

refit_module::register!(Service);

impl Module for Service {
    const NAMES: &[&str] = &["ansible.builtin.service"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let name = self
            .unit
            .name
            .clone()
            .ok_or_else(|| Failure::new("missing required arguments: name"))?;
        let manager = match self.r#use.rsplit('.').next().unwrap_or_default() {
            "auto" => facts::manager(cx, "service_mgr")?,
            named => named.to_owned(),
        };
        if manager == "sysvinit" && cx.engine.has_defaults_for("sysvinit")? {
            // Only Ansible's own module knows what its defaults mean.
            let mut arguments = cx.engine.arguments().clone();
            arguments.take("use");
            return cx.call_module("ansible.builtin.sysvinit", &arguments);
        }
        // Process 1 may be a container's own init, which says nothing of who runs the services.
        let is_systemd = match manager.as_str() {
            "sysvinit" | "openrc" => false,
            other => {
                other.starts_with("systemd") || cx.host()?.stat("/run/systemd/system")?.is_some()
            }
        };
        if !is_systemd {
            return self.manage_script(cx, &name, manager == "openrc");
        }
        if self.pattern.is_some() || self.sleep.is_some() || !self.arguments.is_empty() {
            cx.warn("systemd has no use for `pattern`, `sleep` and `arguments`");
        }
        let mut arguments = cx.engine.arguments().clone();
        for own in ["use", "arguments", "args", "pattern", "runlevel", "sleep"] {
            arguments.take(own);
        }
        cx.call_module("ansible.builtin.systemd_service", &arguments)
    }
}

impl Service {
    fn manage_script(&self, cx: &Context<'_>, name: &str, is_openrc: bool) -> ModuleResult {
        let script = format!("/etc/init.d/{name}");
        if name.starts_with('-') || name.contains('/') || cx.host()?.stat(&script)?.is_none() {
            return Err(no_such_service(name));
        }
        let mut outcome = Outcome::unchanged().with("name", name);
        if self.unit.enabled.is_none() && self.unit.state.is_none() {
            return Err(Failure::new("one of the following is required: state, enabled"));
        }
        if let Some(enabled) = self.unit.enabled {
            self.set_enabled(cx, name, enabled, is_openrc)?;
            outcome = outcome.with("enabled", enabled);
        }
        if let Some(state) = self.unit.state {
            self.set_state(cx, &script, state)?;
            outcome = outcome.with("state", state.result());
        }
        Ok(Outcome { changed: cx.changed(), ..outcome })
    }

    fn set_enabled(
        &self,
        cx: &Context<'_>,
        name: &str,
        wanted: bool,
        is_openrc: bool,
    ) -> Result<(), Failure> {
        let (host, runlevel) = (cx.host()?, self.runlevel.as_str());
        let links = if is_openrc {
            format!("/etc/runlevels/{runlevel}/{name}")
        } else {
            format!("/etc/rc[2-5].d/S??{name}")
        };
        if host.glob(&links)?.is_empty() != wanted {
            return Ok(());
        }
        let commands = if is_openrc {
            vec![vec!["rc-update", if wanted { "add" } else { "del" }, "--", name, runlevel]]
        } else if host.stat("/usr/sbin/update-rc.d")?.is_some() {
            let verb = if wanted { "enable" } else { "disable" };
            vec![vec!["update-rc.d", name, "defaults"], vec!["update-rc.d", name, verb]]
        } else {
            vec![vec!["chkconfig", name, if wanted { "on" } else { "off" }]]
        };
        commands.into_iter().try_for_each(|argv| cx.administer(argv))
    }

    fn set_state(&self, cx: &Context<'_>, script: &str, state: RunState) -> Result<(), Failure> {
        let arguments = shlex::split(&self.arguments).unwrap_or_default();
        let call = |verb: &str| {
            cx.system_command(
                [script, verb].into_iter().chain(arguments.iter().map(String::as_str)),
            )
        };
        let is_running = match &self.pattern {
            Some(pattern) => cx.query(Command::new(["ps", "auxww"]))?.stdout.contains(pattern),
            None => cx.query(call("status")?)?.exit.success(),
        };
        let act = |verb| cx.run(call(verb)?)?.or_fail(&format!("{script} {verb} failed"));
        match (state.action(is_running), self.sleep) {
            (None, _) => None,
            (Some("restart"), Some(pause)) => cx.change(|| {
                act("stop")?;
                cx.sleep(pause)?;
                act("start")
            })?,
            (Some(verb), _) => cx.change(|| act(verb))?,
        };
        Ok(())
    }
}
