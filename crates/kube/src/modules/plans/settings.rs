//! The parameters of the modules that work on a node.

use std::time::Duration;

use refit_module::Params;

use crate::plan::job::Patience;

#[derive(Params)]
pub struct Settings {
    /// The CRI socket. By default the one that the kubelet uses.
    pub socket: Option<String>,
    /// How long the node is watched after a step, in case it goes down.
    #[param(default = 5)]
    settle: Duration,
    /// How long the node may be away.
    #[param(default = 900)]
    pub boot_timeout: Duration,
}

impl Settings {
    pub fn patience(&self) -> Patience {
        Patience { settle: self.settle, boot: self.boot_timeout }
    }
}
