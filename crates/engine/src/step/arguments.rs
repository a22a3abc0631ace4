//! Renders a module's arguments and environment.

use refit_module::{Definition, FromParam};
use refit_playbook::{FREE_FORM, Task, parse_key_values};
use refit_template::{Templar, TemplateError};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::defaults;
use crate::variables::{Dependency, Scope};

/// The task's own arguments override those of `args: "{{ ... }}"`, which override
/// `module_defaults`.
pub fn render(
    task: &Task,
    module: &Definition,
    scope: &Scope,
    templar: &Templar<'_>,
) -> Result<Map, Diagnostic> {
    let mut arguments = rendered_defaults(module, scope, templar)?;
    for template in &task.arguments.computed {
        arguments.update(&computed(template, module, templar)?);
    }
    render_into(&mut arguments, &task.arguments.given, module, templar)?;
    Ok(arguments)
}

pub fn environment(
    task: &Task,
    module: &Definition,
    templar: &Templar<'_>,
) -> Result<Vec<(String, String)>, Diagnostic> {
    let mut environment = Map::new();
    let gathers_facts = module.traits.gathers_facts;
    // A play's `environment` often uses the facts that this very task gathers. Its variables are
    // then rendered one by one, and those that are undefined are left out.
    let each_variable = |written: &Value| match written.as_map() {
        Some(map) if gathers_facts => {
            map.iter().map(|(name, value)| Map::new().with(name, value).into()).collect()
        }
        _ => vec![written.clone()],
    };
    for written in task.keywords.environment.iter().flat_map(each_variable) {
        let value = match templar.render(&written) {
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

pub fn rendered_defaults(
    module: &Definition,
    scope: &Scope,
    templar: &Templar<'_>,
) -> Result<Map, Diagnostic> {
    scope
        .reads
        .iter()
        .for_each(|reads| reads.dependency(Dependency::Defaults(module.name().into())));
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
        if module.traits.takes_variables {
            arguments.extend(
                templar.render(&given.clone().into())?.as_map().cloned().unwrap_or_default(),
            );
            return Ok(());
        }
        for (key, value) in given.iter() {
            let is_kept = key.as_str().is_some_and(|name| !module.traits.is_rendered(name));
            let value =
                if is_kept { Some(value.clone()) } else { templar.render_argument(value)? };
            let key = templar.render(key)?;
            match value {
                Some(value) => arguments.set(key, value),
                // `omit` gives the module's own default, even if `module_defaults` has the
                // parameter.
                None => _ = arguments.shift_remove(&key),
            }
        }
        Ok(())
    };
    render().map_err(|error| error.diagnostic())
}

/// The arguments that one template gives all at once, as a dict or as `key=value` text.
fn computed(
    template: &Value,
    module: &Definition,
    templar: &Templar<'_>,
) -> Result<Map, Diagnostic> {
    let Some(value) = templar.render_optional(template).map_err(|error| error.diagnostic())? else {
        return Ok(Map::new());
    };
    let pairs = match &value {
        // The text may have come from a host, so it may not give a free-form command or a template.
        Value::Str(text) => {
            parse_key_values(text, false, None).ok().filter(|pairs| !pairs.contains_key(FREE_FORM))
        }
        _ => return Map::from_param(&value).ok_or_else(|| not_arguments(module, &value)),
    };
    let pairs = pairs.ok_or_else(|| {
        let (name, text) = (module.short_name(), value.repr());
        Diagnostic::invalid(format!(
            "{name} does not support raw params: its arguments must be a dict, not {text}"
        ))
    })?;
    Ok(pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
}

fn not_arguments(module: &Definition, value: &Value) -> Diagnostic {
    Diagnostic::invalid(format!(
        "the arguments of {} must be a dict, not {}",
        module.short_name(),
        value.repr()
    ))
}
