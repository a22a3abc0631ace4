//! A result's `invocation`: the arguments that its module was called with.

use refit_module::{Definition, ParamKind, ParamRole, Work};
use refit_value::{Map, Value, map};

use crate::report::StepReport;
use crate::variables::Scope;

const KEY: &str = "invocation";
const HIDDEN: &str = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER";

/// Only `-vvv` and the items of a registered loop show it, so no other result carries it. Nor does
/// that of a `no_log` task, whose arguments a loop over its `results` would print as labels.
pub fn settle(report: &mut StepReport, module: &Definition, arguments: &Map, scope: &Scope) {
    let step = &report.step;
    let is_read =
        scope.run.config.verbosity >= 3 || (step.task.is_registered && step.item.is_some());
    if step.no_log || !is_read {
        report.result.take(KEY);
    } else if module.is_native()
        && module.traits.work == Work::OnHost
        && !report.says("unreachable")
    {
        let invocation = || map! { "module_args" => with_defaults(module, arguments) }.into();
        report.result.entry(KEY.into()).or_insert_with(invocation);
    }
}

/// Every parameter under its own name, and those that were given also as the task spells them.
fn with_defaults(module: &Definition, arguments: &Map) -> Map {
    let (signature, mut all) = ((module.signature)(), Map::new());
    for param in &signature.params {
        let unset = if param.kind == ParamKind::Bool { false.into() } else { Value::Null };
        all.set(param.name, param.default.clone().unwrap_or(unset));
    }
    for (name, value) in arguments.named() {
        let Some(param) = signature.find(name) else { continue };
        let is_hidden =
            param.secret || module.traits.role_of(param.name) == Some(ParamRole::Content);
        let value = if is_hidden { HIDDEN.into() } else { value.clone() };
        all.set(param.name, &value);
        all.set(name, value);
    }
    all
}
