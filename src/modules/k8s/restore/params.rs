//! Parameters that several restore modules take.

use std::path::PathBuf;

use crate::kube::Machine;
use crate::kube::restore::Part;
use crate::modules::k8s::settings::given;
use crate::modules::{Context, Failure, FromParam, ParamKind, Params};
use crate::value::Value;

impl FromParam for Part {
    const KIND: ParamKind = ParamKind::Other("an entry of the parts that restore_plan returned");

    fn from_param(value: &Value) -> Option<Self> {
        serde_json::to_value(value).and_then(serde_json::from_value).ok()
    }
}

#[derive(Params)]
pub struct Backups {
    /// Where the jump host keeps backups.
    dir: PathBuf,
    /// Decrypts the copies on the jump host.
    #[param(secret)]
    password: Option<String>,
}

impl Backups {
    pub fn folder(&self) -> PathBuf {
        match (self.dir.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.dir.clone(),
        }
    }

    pub fn password(&self) -> Option<&str> {
        given(self.password.as_ref())
    }
}

pub fn own_machine(cx: &Context<'_>) -> Result<Machine, Failure> {
    let name = cx.step.delegate.as_ref().unwrap_or(&cx.step.host).to_string();
    Ok(Machine { name, host: cx.host()? })
}
