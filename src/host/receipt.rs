use std::sync::Weak;

use super::reconnect::Reconnecting;

/// A command that its node still keeps. Holding this does not keep the host logged in.
pub struct Receipt {
    pub(super) link: Weak<Reconnecting>,
    pub(super) id: String,
}

impl Receipt {
    /// As [`Host::acknowledge`](super::Host::acknowledge).
    pub fn acknowledge(&self) {
        if let Some(link) = self.link.upgrade() {
            link.acknowledge(&self.id);
        }
    }
}
