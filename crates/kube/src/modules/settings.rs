//! Reading what roles pass on from their variables.

use refit_module::{Failure, ParamError, Params};
use refit_value::{Map, Value};

use crate::Version;

/// Reads a parameter that holds a group of settings. An empty text is a setting left unset.
pub fn grouped<T: Params>(name: &str, mut settings: Map) -> Result<T, Failure> {
    settings.retain(|_, value| value.as_str() != Some(""));
    Ok(T::read(&mut T::signature().bind(name, settings)?)?)
}

/// Reads a dict that the user wrote as `variable`, which its errors name.
pub fn of_variable<T: Params>(variable: &str, fields: Map) -> Result<T, Failure> {
    let read = T::signature().bind(variable, fields).and_then(|mut bound| T::read(&mut bound));
    read.map_err(|error| {
        Failure::new(match error {
            ParamError::Unknown { name, hint, .. } => {
                format!("{variable} has no key `{name}`. {hint}")
            }
            ParamError::Missing(names) => format!("{variable} lacks `{names}`"),
            other @ ParamError::Invalid { .. } => format!("{variable}: {other}"),
        })
    })
}

/// A role variable that defaults to an empty text.
pub fn given(text: Option<&String>) -> Option<&str> {
    text.map(String::as_str).filter(|text| !text.is_empty())
}

pub fn version(value: &Value) -> Result<Version, Failure> {
    value.to_string().parse().map_err(|error| match value {
        Value::Float(_) => Failure::new(format!(
            "the Kubernetes version was read as the number {value}, as YAML does with two \
             numbers (1.30 becomes 1.3): give all three, such as 1.30.14"
        )),
        _ => Failure::new(format!("{error}")),
    })
}

/// Ascending, and each once.
pub fn versions(values: &[Value]) -> Result<Vec<Version>, Failure> {
    let mut versions = values.iter().map(version).collect::<Result<Vec<_>, _>>()?;
    versions.sort_unstable();
    versions.dedup();
    Ok(versions)
}

/// A minor version, such as `1.33`.
pub fn series(value: &Value) -> Result<String, Failure> {
    let text = value.to_string();
    match format!("{text}.0").parse::<Version>() {
        Ok(version) if version.minor >= 10 => Ok(version.series()),
        _ => Err(Failure::new(format!(
            "`{text}` is not a Kubernetes minor version: write it in quotes, as \"1.30\""
        ))),
    }
}
