//! Regular expressions as parameters.

use refit_template::regex::{Flags, Pattern, RegexError, compile};
use refit_value::Value;

use crate::{Failure, FromParam, ParamKind};

impl FromParam for Pattern {
    const KIND: ParamKind = ParamKind::Other("a valid regular expression");

    fn from_param(value: &Value) -> Option<Self> {
        compile(&value.to_string(), Flags::NONE).ok()
    }
}

impl From<RegexError> for Failure {
    fn from(error: RegexError) -> Self {
        Self::new(error.to_string())
    }
}
