//! A module's arguments and environment, rendered.

use refit_module::{Definition, Effect, FromParam};
use refit_playbook::{FREE_FORM, parse_key_values};
use refit_template::{Templar, TemplateError};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::{Execution, Resolver, defaults};
use crate::replay::Aspect;
use crate::variables::Scope;

impl Execution<'_> {
    /// The task's arguments, over those that templates compute, over `module_defaults`.
    pub(super) fn arguments(
        &self,
        module: &Definition,
        scope: &Scope,
        templar: &Templar<'_>,
    ) -> Result<Map, Diagnostic> {
        let mut arguments = rendered_defaults(module, scope, templar)?;
        for template in &self.task.arguments.computed {
            arguments.update(&computed(template, module, templar)?);
        }
        render_into(&mut arguments, &self.task.arguments.given, module, templar)?;
        Ok(arguments)
    }

    pub(super) fn environment(
        &self,
        module: &Definition,
        resolver: &Resolver<'_>,
    ) -> Result<Vec<(String, String)>, Diagnostic> {
        let mut environment = Map::new();
        let gathers_facts = refit_playbook::gathers_facts(module.name());
        let each_variable = |written: &Value| match written.as_map() {
            Some(map) if gathers_facts => {
                map.iter().map(|(name, value)| Map::new().with(name, value).into()).collect()
            }
            _ => vec![written.clone()],
        };
        for written in self.task.keywords.environment.iter().flat_map(each_variable) {
            let value = match resolver.templar.render(&written) {
                // A play's environment often builds on the facts that this very task gathers.
                Err(error) if error.is_undefined() && gathers_facts => continue,
                rendered => rendered.map_err(|error| error.diagnostic())?,
            };
            for part in value.one_or_many().iter().filter(|part| part.is_truthy()) {
                let refusal = || {
                    Diagnostic::invalid(format!(
                        "`environment` must be a dict, not a {}",
                        part.type_name()
                    ))
                };
                environment.update(part.as_map().ok_or_else(refusal)?);
            }
        }
        Ok(environment.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
    }
}

pub fn rendered_defaults(
    module: &Definition,
    scope: &Scope,
    templar: &Templar<'_>,
) -> Result<Map, Diagnostic> {
    scope.reads.iter().for_each(|reads| reads.aspect(Aspect::Defaults(module.name().into())));
    let written = defaults::for_module(module, scope).map_err(|error| error.diagnostic())?;
    let mut arguments = Map::new();
    render_into(&mut arguments, &written, module, templar).map(|()| arguments)
}

fn render_into(
    arguments: &mut Map,
    given: &Map,
    module: &Definition,
    templar: &Templar<'_>,
) -> Result<(), Diagnostic> {
    let mut render = || -> Result<(), TemplateError> {
        if matches!(module.effect, Effect::SetsVariables | Effect::AddsHost) {
            arguments.extend(
                templar.render(&given.clone().into())?.as_map().cloned().unwrap_or_default(),
            );
            return Ok(());
        }
        for (key, value) in given.iter() {
            let is_kept = key.as_str().is_some_and(|name| module.unrendered.contains(&name));
            let value =
                if is_kept { Some(value.clone()) } else { templar.render_argument(value)? };
            let key = templar.render(key)?;
            match value {
                Some(value) => arguments.set(key, value),
                // `omit` leaves the parameter to the module, whatever `module_defaults` says.
                None => _ = arguments.shift_remove(&key),
            }
        }
        Ok(())
    };
    render().map_err(|error| error.diagnostic())
}

/// Arguments that one template gives all at once: a dict, or the text of the module's main parameter.
fn computed(
    template: &Value,
    module: &Definition,
    templar: &Templar<'_>,
) -> Result<Map, Diagnostic> {
    let Some(value) = templar.render_optional(template).map_err(|error| error.diagnostic())? else {
        return Ok(Map::new());
    };
    let pairs = match &value {
        // Only whole pairs are taken from text, and as data: it may have come from a host.
        Value::Str(text) => {
            parse_key_values(text, false, None).ok().filter(|pairs| !pairs.contains_key(FREE_FORM))
        }
        _ => return Map::from_param(&value).ok_or_else(|| not_arguments(module, &value)),
    };
    let pairs = pairs.ok_or_else(|| not_arguments(module, &value))?;
    Ok(pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
}

fn not_arguments(module: &Definition, value: &Value) -> Diagnostic {
    Diagnostic::invalid(format!(
        "the arguments of {} must be a dict, not {}",
        module.short_name(),
        value.repr()
    ))
}
