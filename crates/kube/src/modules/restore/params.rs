//! Parameters that several restore modules take.

use refit_module::{Context, Failure, FromParam, ParamKind};
use refit_value::Value;

use crate::Machine;
use crate::restore::Part;

impl FromParam for Part {
    const KIND: ParamKind = ParamKind::Other("an entry of the parts that restore_plan returned");

    fn from_param(value: &Value) -> Option<Self> {
        serde_json::to_value(value).and_then(serde_json::from_value).ok()
    }
}

pub fn own_machine(cx: &Context<'_>) -> Result<Machine, Failure> {
    let name = cx.step.delegate.as_ref().unwrap_or(&cx.step.host).to_string();
    Ok(Machine { name, host: cx.host()? })
}
