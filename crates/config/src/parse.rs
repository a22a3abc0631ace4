//! The text of a setting becomes its type.

use std::path::PathBuf;

use refit_value::Value;
use refit_value::source::Diagnostic;

use super::origin::{Raw, unquote};

pub trait Setting: Sized {
    fn parse(raw: &Raw, warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic>;

    /// What the `config` lookup gives.
    fn to_value(&self) -> Value;
}

impl Setting for bool {
    fn parse(raw: &Raw, warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let value = Value::from(&raw.text).to_bool();
        if value.is_none() && !raw.text.is_empty() {
            let message = format!("`{}` is not a boolean, so `{}` is off", raw.text, raw.name);
            warnings.push(raw.locate(Diagnostic::warning(message)));
        }
        Ok(value.unwrap_or(false))
    }

    fn to_value(&self) -> Value {
        (*self).into()
    }
}

macro_rules! whole_numbers {
    ($($type:ty),*) => {$(
        impl Setting for $type {
            fn parse(raw: &Raw, _: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
                let number = Value::from(&raw.text).to_int().and_then(|it| it.try_into().ok());
                number.ok_or_else(|| raw.expected("a whole number in its range"))
            }

            fn to_value(&self) -> Value {
                Value::from_serde(self).unwrap_or_default()
            }
        }
    )*};
}

whole_numbers!(u8, u16, u32, u64, usize);

impl Setting for String {
    fn parse(raw: &Raw, _: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        Ok(raw.text.clone())
    }

    fn to_value(&self) -> Value {
        self.into()
    }
}

/// Apart by commas.
impl Setting for Vec<String> {
    fn parse(raw: &Raw, _: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let items = raw.text.split(',').map(|item| unquote(item.trim()));
        Ok(items.filter(|item| !item.is_empty()).map(Into::into).collect())
    }

    fn to_value(&self) -> Value {
        self.iter().collect()
    }
}

impl Setting for PathBuf {
    fn parse(raw: &Raw, _: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        Ok(raw.path(&raw.text))
    }

    fn to_value(&self) -> Value {
        self.as_path().into()
    }
}

/// Apart by colons.
impl Setting for Vec<PathBuf> {
    fn parse(raw: &Raw, _: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        Ok(raw.text.split(':').map(|path| raw.path(path)).collect())
    }

    fn to_value(&self) -> Value {
        self.clone().into()
    }
}

/// Empty text sets nothing.
impl<T: Setting> Setting for Option<T> {
    fn parse(raw: &Raw, warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        (!raw.text.is_empty()).then(|| T::parse(raw, warnings)).transpose()
    }

    fn to_value(&self) -> Value {
        self.as_ref().map(T::to_value).into()
    }
}

/// Paths apart by commas, kept as text because `-i` also takes lists of hosts.
pub fn inventory_sources(
    raw: &Raw,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<String>, Diagnostic> {
    let paths = Vec::<String>::parse(raw, warnings)?;
    Ok(paths.iter().map(|path| raw.path(path).to_string_lossy().into_owned()).collect())
}
