//! Keywords, rendered and read as the type that each must have.

use std::time::Duration;

use refit_module::{FromParam, ParamKind};
use refit_playbook::{Condition, Keyword, Keywords};
use refit_template::Templar;
use refit_value::Value;
use refit_value::source::Diagnostic;

use super::scope::Scope;

/// Renders the keywords of a task or play with the variables of one scope.
pub struct Resolver<'a> {
    pub templar: Templar<'a>,
    pub keywords: &'a Keywords,
}

impl<'a> Resolver<'a> {
    pub fn new(scope: &'a Scope, keywords: &'a Keywords) -> Self {
        Self { templar: scope.templar(), keywords }
    }

    /// Renders the value of the keyword `name`. One that is absent, `omit` or null gives nothing.
    pub fn read<T: FromParam>(
        &self,
        name: &str,
        value: Option<&Value>,
    ) -> Result<Option<T>, Diagnostic> {
        let Some(written) = value else { return Ok(None) };
        let value = match T::KIND {
            ParamKind::Dict | ParamKind::List(_) => self.templar.render(written).map(Some),
            _ => self.templar.render_argument(written),
        };
        let Some(value) =
            value.map_err(|error| error.diagnostic())?.filter(|value| !value.is_null())
        else {
            return Ok(None);
        };
        let refusal =
            || Diagnostic::invalid(format!("`{name}` must be {}, not {}", T::KIND, value.repr()));
        T::from_param(&value).map(Some).ok_or_else(refusal)
    }

    /// The keyword's value on the task, or else on the nearest block, role or play. `omit` is
    /// passed over.
    pub fn get<T: FromParam>(&self, keyword: Keyword) -> Result<Option<T>, Diagnostic> {
        self.keywords
            .get(keyword)
            .find_map(|value| self.read(keyword.name(), Some(value)).transpose())
            .transpose()
    }

    pub fn flag(&self, keyword: Keyword, default: bool) -> Result<bool, Diagnostic> {
        Ok(self.get(keyword)?.unwrap_or(default))
    }

    /// A time limit in seconds. Zero means no limit.
    pub fn limit(&self, name: &str, value: Option<&Value>) -> Result<Option<Duration>, Diagnostic> {
        Ok(self.read::<Duration>(name, value)?.filter(|limit| !limit.is_zero()))
    }

    /// The first clause that does not hold.
    pub fn first_false<'c>(
        &self,
        conditions: &'c [Condition],
    ) -> Result<Option<&'c Condition>, Diagnostic> {
        for condition in conditions {
            let holds = self.templar.condition(&condition.value);
            if !holds.map_err(|error| error.diagnostic().at(&condition.position))? {
                return Ok(Some(condition));
            }
        }
        Ok(None)
    }

    pub fn all_hold(&self, conditions: &[Condition]) -> Result<bool, Diagnostic> {
        Ok(self.first_false(conditions)?.is_none())
    }
}
