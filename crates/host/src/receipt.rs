use std::sync::Weak;

use super::reconnect::Reconnecting;

/// A command that its node still keeps. Holding this does not keep the host logged in.
pub struct Receipt {
    pub(super) link: Weak<Reconnecting>,
    pub(super) id: String,
}

impl Receipt {
    /// The same for all receipts of one target, for as long as any of them is held.
    pub fn issuer(&self) -> usize {
        self.link.as_ptr().addr()
    }

    /// As [`Host::acknowledge`](super::Host::acknowledge).
    pub fn acknowledge(&self) {
        if let Some(link) = self.link.upgrade() {
            link.acknowledge(&self.id);
        }
    }
}
