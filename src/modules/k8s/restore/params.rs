//! Parameters that several restore modules take.

use crate::kube::Machine;
use crate::kube::restore::Part;
use crate::modules::{Context, Failure, FromParam, ParamKind};
use crate::value::Value;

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
