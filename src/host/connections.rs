use std::sync::Arc;

use super::{Host, Target};

/// The logins of one run.
pub struct Connections {}

#[allow(clippy::unused_self)]
impl Connections {
    /// `note` gets a host's address and a line for `-v`.
    pub fn new(_note: impl Fn(&str, &str) + Send + Sync + 'static) -> Self {
        Self {}
    }

    /// Cheap: the host logs in on first use.
    pub fn host(&self, _target: &Target) -> Arc<dyn Host> {
        unimplemented!("the implementation follows")
    }

    /// Starts to log in, in the background. A failure is reported by the first use.
    pub fn prepare(&self, _target: &Target) {}

    /// Ends the commands that are running, as their timeout would.
    pub fn terminate_commands(&self) {}

    /// Sends the last acknowledgements and logs out.
    pub fn close(&self) {}
}
