//! A module's arguments and environment, rendered.

use super::{Execution, Resolver};
use crate::modules::{self, Definition, Effect, FromParam};
use crate::playbook::{FREE_FORM, parse_key_values};
use crate::source::Diagnostic;
use crate::template::{Templar, TemplateError};
use crate::value::{Map, Value};

impl Execution<'_> {
    /// The task's arguments, over those that templates compute, over `module_defaults`.
    pub(super) fn arguments(
        &self,
        module: &Definition,
        templar: &Templar<'_>,
    ) -> Result<Map, Diagnostic> {
        let mut arguments = Map::new();
        let defaults = self.module_defaults(module, templar).map_err(|error| error.diagnostic())?;
        render_into(&mut arguments, &defaults, module, templar)?;
        for template in &self.task.arguments.computed {
            arguments.update(&computed(template, module, templar)?);
        }
        render_into(&mut arguments, &self.task.arguments.given, module, templar)?;
        Ok(arguments)
    }

    /// The entry for the module, over that for a group of modules.
    fn module_defaults(
        &self,
        module: &Definition,
        templar: &Templar<'_>,
    ) -> Result<Map, TemplateError> {
        let is_group = |name: &str| name.starts_with("group/");
        let is_ours = |name: &str| {
            module.names.contains(&name)
                || modules::find(name).is_some_and(|named| named.name() == module.name())
        };
        let mut defaults = self.defaults_entry(|name| is_group(name) && is_ours(name), templar)?;
        defaults.update(&self.defaults_entry(|name| !is_group(name) && is_ours(name), templar)?);
        Ok(defaults)
    }

    /// The innermost entry replaces the outer ones.
    fn defaults_entry(
        &self,
        is_ours: impl Fn(&str) -> bool,
        templar: &Templar<'_>,
    ) -> Result<Map, TemplateError> {
        let unfold = |value: &Value| {
            if value.as_map().is_some() { Ok(value.clone()) } else { templar.render(value) }
        };
        for defaults in self.task.keywords.module_defaults.iter().rev() {
            let defaults = unfold(defaults)?;
            if let Some((_, entry)) =
                defaults.as_map().into_iter().flat_map(Map::named).find(|(name, _)| is_ours(name))
            {
                return Ok(unfold(entry)?.as_map().cloned().unwrap_or_default());
            }
        }
        Ok(Map::new())
    }

    pub(super) fn environment(
        &self,
        module: &Definition,
        resolver: &Resolver<'_>,
    ) -> Result<Vec<(String, String)>, Diagnostic> {
        let mut environment = Map::new();
        for written in &self.task.keywords.environment {
            let value = match resolver.templar.render(written) {
                // A play's environment often builds on the facts that this very task gathers.
                Err(error) if error.is_undefined() && module.short_name() == "setup" => continue,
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
    let value = templar.render(template).map_err(|error| error.diagnostic())?;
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
