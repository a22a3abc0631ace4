use refit_module::{
    Context, Failure, FromParam, Module, ModuleResult, Outcome, ParamRole, Params, Traits,
};
use refit_value::{Map, Value};

/// Checks variables against an argument spec. It neither converts them nor applies defaults.
#[derive(Params)]
pub struct ValidateArgumentSpec {
    /// The options, as under `options` in a role's `meta/argument_specs.yml`.
    argument_spec: Value,
    /// Values to check in place of the variables of the same name.
    provided_arguments: Map,
    /// Describes what is being checked. It is returned as it is.
    validate_args_context: Map,
}

refit_module::register!(ValidateArgumentSpec);

impl Module for ValidateArgumentSpec {
    const NAMES: &[&str] = &["ansible.builtin.validate_argument_spec"];
    // Descriptions often quote templates that cannot be rendered.
    const TRAITS: Traits =
        Traits { params: &[("argument_spec", ParamRole::Unrendered)], ..Traits::COMPUTING };

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let spec = match self.argument_spec {
            template @ Value::Template(_) => cx.templar.render(&template)?,
            spec => spec,
        };
        let options = spec.as_map().ok_or_else(|| Failure::new("argument_spec must be a dict"))?;
        let mut arguments = Map::new();
        for (name, _) in options.named() {
            arguments.extend(cx.templar.variable(name)?.map(|value| (name.into(), value)));
        }
        arguments.update(&self.provided_arguments);

        let mut validator = Validator { cx, errors: Vec::new() };
        validator.options(options, &arguments, "")?;
        let Validator { errors, .. } = validator;
        if errors.is_empty() {
            return Ok(Outcome::unchanged()
                .with("msg", "The arg spec validation passed")
                .with("validate_args_context", self.validate_args_context));
        }
        Err(Failure::new(format!("Validation of arguments failed:\n{}", errors.join("\n")))
            .with("argument_errors", errors)
            .with("argument_spec_data", as_written(&spec))
            .with("validate_args_context", self.validate_args_context))
    }
}

/// A result is data, so the templates that a spec quotes become text.
fn as_written(spec: &Value) -> Value {
    match spec {
        Value::Map(map) => {
            map.iter().map(|(key, it)| (key, as_written(it))).collect::<Map>().into()
        }
        Value::List(items) => items.iter().map(as_written).collect(),
        _ => spec.as_str().map_or_else(|| spec.clone(), Value::from),
    }
}

struct Validator<'a, 'cx> {
    cx: &'a Context<'cx>,
    errors: Vec<String>,
}

impl Validator<'_, '_> {
    /// `place` ends each message about the options of a nested dict.
    fn options(&mut self, options: &Map, arguments: &Map, place: &str) -> Result<(), Failure> {
        let mut unclaimed = arguments.clone();
        let mut missing = Vec::new();
        for (name, option) in options.named() {
            let aliases = self.setting(option, "aliases")?;
            let mut names =
                std::iter::once(name).chain(aliases.one_or_many().iter().filter_map(Value::as_str));
            let required = self.setting(option, "required")?.to_bool() == Some(true);
            match names.find_map(|name| unclaimed.take(name)) {
                None if required => missing.push(name),
                Some(value) if required || !value.is_null() => {
                    self.option(name, option, &value, place)?
                }
                _ => {}
            }
        }
        if !missing.is_empty() {
            missing.sort_unstable();
            self.errors.push(format!("missing required arguments: {}{place}", missing.join(", ")));
        }
        let supported = options.keys().map(Value::to_string).collect::<Vec<_>>().join(", ");
        for name in unclaimed.keys() {
            self.errors.push(format!("{name}{place}. Supported parameters include: {supported}."));
        }
        Ok(())
    }

    fn option(
        &mut self,
        name: &str,
        option: &Value,
        value: &Value,
        place: &str,
    ) -> Result<(), Failure> {
        if self.setting(option, "no_log")?.is_truthy() {
            self.cx.files.learn_secrets(value);
        }
        let wanted = self.setting(option, "type")?;
        let Some(value) = self.converted(name, value, wanted.as_str().unwrap_or("str"), place)
        else {
            return Ok(());
        };
        let (elements, choices) =
            (self.setting(option, "elements")?, self.setting(option, "choices")?);
        for item in value.one_or_many() {
            let Some(item) = self.converted(name, item, elements.as_str().unwrap_or("raw"), place)
            else {
                continue;
            };
            let is_choice =
                |choice: &Value| *choice == item || choice.to_string() == item.to_string();
            if choices.is_truthy() && !choices.one_or_many().iter().any(is_choice) {
                let choices: Vec<_> = choices.one_or_many().iter().map(Value::to_string).collect();
                let choices = choices.join(", ");
                self.errors
                    .push(format!("value of {name} must be one of: {choices}, got: {item}{place}"));
            }
            if let (Some(Value::Map(options)), Value::Map(arguments)) =
                (option.get("options"), &item)
            {
                let lead = if place.is_empty() { " found in" } else { " ->" };
                self.options(options, arguments, &format!("{place}{lead} {name}"))?;
            }
        }
        Ok(())
    }

    fn converted(&mut self, name: &str, value: &Value, wanted: &str, place: &str) -> Option<Value> {
        let converted = match wanted {
            "list" | "json" | "jsonarg" | "bytes" | "bits" if value.is_null() => None,
            "str" | "path" => Some(value.to_string().into()),
            "bool" => value.to_bool().map(Value::from),
            "int" => value.to_int().map(Value::from),
            "float" => value.to_float().map(Value::from),
            "list" => Vec::<Value>::from_param(value).map(Value::from),
            "dict" => Map::from_param(value).map(Value::from),
            _ => Some(value.clone()),
        };
        if converted.is_none() {
            let found = value.type_name();
            self.errors.push(format!("argument '{name}'{place} is of type {found} and we were unable to convert to {wanted}"));
        }
        converted
    }

    fn setting(&self, option: &Value, name: &str) -> Result<Value, Failure> {
        Ok(self.cx.templar.render(option.get(name).unwrap_or(&Value::Null))?)
    }
}
