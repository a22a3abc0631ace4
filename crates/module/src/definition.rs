//! A module as its author writes it, and as the engine calls it.

use std::fmt::Debug;

use refit_value::Map;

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

    /// Names a value among the arguments that is left to Ansible's own module. The arguments have
    /// not been checked yet.
    fn lacks(_arguments: &Map) -> Option<String> {
        None
    }

    /// Runs it for an action plugin. Where Ansible has an action and a module of one name, a task
    /// gets the action and a plugin the module, which takes other arguments.
    fn run_for_plugin(arguments: Map, cx: &Context<'_>) -> ModuleResult {
        Self::from_arguments(Definition::of::<Self>().short_name(), arguments)?.run(cx)
    }
}

/// A [`Module`] with its type erased.
#[derive(Debug)]
pub struct Definition {
    pub names: &'static [&'static str],
    pub supports_check: bool,
    detaching: Detaching,
    pub traits: Traits,
    pub signature: fn() -> Signature,
    pub(crate) lacked_value: fn(&Map) -> Option<String>,
    body: Body,
}

type Run = fn(Map, &Context<'_>) -> ModuleResult;

#[derive(Debug)]
enum Body {
    Native { for_task: Run, for_plugin: Run },
    External(&'static dyn External),
}

/// A module that is not compiled into refit.
pub(crate) trait External: Debug + Sync {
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
            lacked_value: M::lacks,
            body: Body::Native {
                for_task: |mut arguments, cx| M::read(&mut arguments)?.run(cx),
                for_plugin: M::run_for_plugin,
            },
        }
    }

    /// Such a module checks its own arguments, and decides for itself about check mode.
    pub(crate) fn external(
        names: &'static [&'static str],
        traits: Traits,
        detaching: Detaching,
        module: &'static dyn External,
    ) -> Self {
        Self {
            names,
            supports_check: true,
            detaching,
            traits,
            signature: || Signature::new("", &[]).open(),
            lacked_value: |_| None,
            body: Body::External(module),
        }
    }

    pub fn is_native(&self) -> bool {
        matches!(self.body, Body::Native { .. })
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
        learn_secrets(&signature, &arguments, cx);
        if let Some(what) = self.lacks_for(&signature, &arguments, cx.engine.modules()) {
            return cx.hand_over(self, &what, arguments);
        }
        let arguments = signature.bind(self.short_name(), arguments)?;
        match self.body {
            _ if cx.check && !self.supports_check => Ok(self.skipped_by_check_mode()),
            Body::Native { for_task, .. } => for_task(arguments, cx),
            Body::External(module) => module.run(&arguments, cx),
        }
    }

    /// `path` is that of Ansible's own module, which gets the work that a native one cannot do.
    pub(crate) fn call_for_plugin(
        &self,
        arguments: Map,
        path: Option<&str>,
        cx: &Context<'_>,
    ) -> ModuleResult {
        let Body::Native { for_plugin, .. } = self.body else { return self.call(arguments, cx) };
        let (signature, modules) = ((self.signature)(), cx.engine.modules());
        learn_secrets(&signature, &arguments, cx);
        match (self.lacks_for(&signature, &arguments, modules), path) {
            (Some(_), Some(path)) => {
                modules.python_module(self.name(), path.as_ref()).call(arguments, cx)
            }
            (Some(what), None) => cx.hand_over(self, &what, arguments),
            _ if cx.check && !self.supports_check => Ok(self.skipped_by_check_mode()),
            _ => for_plugin(arguments, cx),
        }
    }

    fn skipped_by_check_mode(&self) -> Outcome {
        Outcome::skipped(format!(
            "remote module ({}) does not support check mode",
            self.short_name()
        ))
    }
}

fn learn_secrets(signature: &Signature, arguments: &Map, cx: &Context<'_>) {
    for (name, value) in arguments.named() {
        if signature.find(name).is_some_and(|param| param.secret) {
            cx.files.learn_secrets(value);
        }
    }
}
