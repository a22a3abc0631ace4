//! `module_defaults`.

use refit_module::Definition;
use refit_playbook::short_name;
use refit_template::{Templar, TemplateError};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use crate::variables::Scope;

/// The module's defaults, not rendered yet. Its own entry overrides those of its action groups.
pub fn for_module(module: &Definition, scope: &Scope) -> Result<Map, TemplateError> {
    let templar = scope.templar();
    let (modules, module) = (&scope.run.modules, module.name());
    // An inner entry replaces an outer one for the same module or group.
    let (mut groups, mut own) = (Map::new(), None);
    for written in scope.task.iter().flat_map(|task| &task.keywords.module_defaults) {
        for (name, entry) in unfold(written, &templar)?.named() {
            match name.strip_prefix("group/") {
                Some(group) if modules.is_in_group(module, &members(group, scope)) => {
                    groups.set(group, entry);
                }
                None if modules.takes_defaults(module, name) => own = Some(entry.clone()),
                _ => {}
            }
        }
    }
    let mut defaults = Map::new();
    for entry in groups.values().chain(&own) {
        defaults.update(&unfold(entry, &templar)?);
    }
    Ok(defaults)
}

pub fn has_entry(module: &str, scope: &Scope) -> Result<bool, TemplateError> {
    let templar = scope.templar();
    for written in scope.task.iter().flat_map(|task| &task.keywords.module_defaults) {
        if unfold(written, &templar)?.named().any(|(name, _)| short_name(name) == module) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A dict as it is written, or the dict that a template gives.
fn unfold(value: &Value, templar: &Templar<'_>) -> Result<Map, TemplateError> {
    let value = if value.as_map().is_some() { value.clone() } else { templar.render(value)? };
    Ok(value.as_map().cloned().unwrap_or_default())
}

fn members(group: &str, scope: &Scope) -> Vec<String> {
    scope.run.modules.ansible().action_group(group).unwrap_or_else(|why| {
        let message = format!("the `module_defaults` of group/{group} apply to no module: {why}");
        scope.run.warn(Diagnostic::warning(message));
        Vec::new()
    })
}
