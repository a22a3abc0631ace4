use refit_value::Map;
use refit_value::source::Diagnostic;

use super::python::PythonModule;
use super::{Context, ModuleResult, Params, Signature};

/// A struct of parameters that can be run. `register!` makes it known.
pub trait Module: Params {
    /// Full names, the usual one first.
    const NAMES: &[&str];
    /// Whether it can foresee its work. Otherwise check mode skips it.
    const SUPPORTS_CHECK: bool = true;
    /// Whether it honours [`Context::detached`].
    const CAN_DETACH: bool = false;
    /// Parameters that it renders or evaluates itself.
    const UNRENDERED: &[&str] = &[];
    const EFFECT: Effect = Effect::OnHost;

    fn run(self, cx: &Context<'_>) -> ModuleResult;
}

/// What a module acts on, and so what the engine does with its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It may wait for a host or the network. Its `ansible_facts` become facts.
    OnHost,
    /// It only computes.
    None,
    /// It runs on one host for all the hosts of the task.
    OncePerPlay,
    /// Its arguments are rendered as variables, and its `ansible_facts` rank as `set_fact`.
    SetsVariables,
    /// Its `ansible_facts` rank as `include_vars`.
    IncludesVariables,
    /// Its `add_host` joins the inventory. It runs once for all the hosts of the task.
    AddsHost,
    /// The host joins its `add_group`.
    GroupsHost,
    /// Its `ansible_stats` join the run's statistics.
    SetsStats,
}

/// A [`Module`] with its type erased.
#[derive(Debug)]
pub struct Definition {
    pub names: &'static [&'static str],
    pub supports_check: bool,
    can_detach: bool,
    pub unrendered: &'static [&'static str],
    pub effect: Effect,
    pub signature: fn() -> Signature,
    body: Body,
}

#[derive(Debug)]
enum Body {
    Native(fn(Map, &Context<'_>) -> ModuleResult),
    Python(&'static PythonModule),
}

impl Definition {
    pub const fn of<M: Module>() -> Self {
        Self {
            names: M::NAMES,
            supports_check: M::SUPPORTS_CHECK,
            can_detach: M::CAN_DETACH,
            unrendered: M::UNRENDERED,
            effect: M::EFFECT,
            signature: M::signature,
            body: Body::Native(|mut arguments, cx| M::read(&mut arguments)?.run(cx)),
        }
    }

    /// Such a module checks its own arguments, and decides for itself about check mode.
    pub(super) fn of_python(names: &'static [&'static str], module: &'static PythonModule) -> Self {
        Self {
            names,
            supports_check: true,
            can_detach: false,
            unrendered: &[],
            effect: Effect::OnHost,
            signature: || Signature::new("", &[]).open(),
            body: Body::Python(module),
        }
    }

    pub fn is_native(&self) -> bool {
        matches!(self.body, Body::Native(_))
    }

    /// Refuses an action plugin, which only Ansible's own engine can run.
    pub fn check_runnable(&self) -> Result<(), Diagnostic> {
        match self.body {
            Body::Native(_) => Ok(()),
            Body::Python(module) => module.check_runnable(),
        }
    }

    pub fn name(&self) -> &'static str {
        self.names.first().copied().unwrap_or_default()
    }

    pub fn short_name(&self) -> &'static str {
        self.name().rsplit('.').next().unwrap_or_default()
    }

    /// Refuses `async` with `poll: 0`, unless the module honours it.
    pub fn check_detach(&self) -> Result<(), Diagnostic> {
        if self.can_detach {
            return Ok(());
        }
        let message = format!("refit cannot leave `{}` running with `poll: 0`", self.short_name());
        Err(Diagnostic::unsupported(message).help("only command and shell can be left running"))
    }

    /// Checks rendered arguments, and runs the module on them.
    pub fn call(&self, arguments: Map, cx: &Context<'_>) -> ModuleResult {
        let signature = (self.signature)();
        for (name, value) in arguments.named() {
            if signature.find(name).is_some_and(|param| param.secret) {
                cx.files.learn_secrets(value);
            }
        }
        let arguments = signature.bind(self.short_name(), arguments)?;
        if cx.check && !self.supports_check {
            let message =
                format!("remote module ({}) does not support check mode", self.short_name());
            return Ok(super::Outcome::skipped(message));
        }
        match self.body {
            Body::Native(run) => run(arguments, cx),
            Body::Python(module) => module.run(&arguments, cx),
        }
    }
}
