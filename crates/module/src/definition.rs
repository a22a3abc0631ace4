//! A module as its author writes it, and as the engine calls it.

use std::fmt::Debug;

use refit_value::Map;
use refit_value::source::Diagnostic;

use super::{
    Collection, Context, Detaching, ModuleResult, Outcome, Params, Signature, Traits, Unsliceable,
    Work,
};

/// A struct of parameters that can be run. `register!` makes it known.
pub trait Module: Params {
    /// Full names, the usual one first.
    const NAMES: &[&str];
    /// Whether it can report what it would change without changing it. Otherwise check mode skips
    /// it.
    const SUPPORTS_CHECK: bool = true;
    /// How it runs with `async` and `poll: 0`.
    const DETACHING: Detaching = Detaching::InBackground;
    /// What the engine has to know before it runs the module.
    const TRAITS: Traits = Traits::DEFAULT;

    fn run(self, cx: &Context<'_>) -> ModuleResult;
}

/// A [`Module`] with its type erased.
#[derive(Debug)]
pub struct Definition {
    pub names: &'static [&'static str],
    pub supports_check: bool,
    detaching: Detaching,
    pub traits: Traits,
    pub signature: fn() -> Signature,
    body: Body,
}

#[derive(Debug)]
enum Body {
    Native(fn(Map, &Context<'_>) -> ModuleResult),
    External(&'static dyn External),
}

/// A module that is not compiled into refit.
pub(crate) trait External: Debug + Sync {
    fn check_runnable(&self) -> Result<(), Diagnostic>;

    fn run(&self, arguments: &Map, cx: &Context<'_>) -> ModuleResult;
}

impl Definition {
    pub const fn of<M: Module>() -> Self {
        Self {
            names: M::NAMES,
            supports_check: M::SUPPORTS_CHECK,
            detaching: M::DETACHING,
            traits: M::TRAITS,
            signature: M::signature,
            body: Body::Native(|mut arguments, cx| M::read(&mut arguments)?.run(cx)),
        }
    }

    /// Such a module checks its own arguments, and decides for itself about check mode.
    pub(crate) fn external(
        names: &'static [&'static str],
        traits: Traits,
        module: &'static dyn External,
    ) -> Self {
        Self {
            names,
            supports_check: true,
            detaching: Detaching::OnNode,
            traits,
            signature: || Signature::new("", &[]).open(),
            body: Body::External(module),
        }
    }

    pub fn is_native(&self) -> bool {
        matches!(self.body, Body::Native(_))
    }

    /// Refuses an action plugin, which only Ansible's own engine can run.
    pub fn check_runnable(&self) -> Result<(), Diagnostic> {
        match self.body {
            Body::Native(_) => Ok(()),
            Body::External(module) => module.check_runnable(),
        }
    }

    pub fn name(&self) -> &'static str {
        self.names.first().copied().unwrap_or_default()
    }

    pub fn short_name(&self) -> &'static str {
        self.name().rsplit('.').next().unwrap_or_default()
    }

    /// Why `--slice` refuses it, by its own declaration or that of its collection.
    pub fn unsliceable(&self) -> Option<Unsliceable> {
        let mut collections = inventory::iter::<Collection>();
        let collection = collections.find(|it| self.name().starts_with(it.prefix));
        self.traits.unsliceable.or(collection.map(|it| it.unsliceable))
    }

    /// Only work on a host can be a job.
    pub fn detaching(&self) -> Detaching {
        if self.traits.work == Work::OnHost { self.detaching } else { Detaching::Refused }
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
            return Ok(Outcome::skipped(message));
        }
        match self.body {
            Body::Native(run) => run(arguments, cx),
            Body::External(module) => module.run(&arguments, cx),
        }
    }
}
