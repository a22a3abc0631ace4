use std::sync::Arc;

use refit_host::{Host, Request};

use crate::{Context, Failure};

/// A private file or folder on the node, removed when it is dropped.
pub struct Scratch {
    pub path: String,
    /// Absent once it is to be kept.
    host: Option<Arc<dyn Host>>,
}

impl Scratch {
    /// Without a `parent`, it is in the system's temporary folder.
    pub fn new(cx: &Context<'_>, parent: Option<String>, directory: bool) -> Result<Self, Failure> {
        let (host, prefix, suffix) = (cx.host()?, "refit.".into(), String::new());
        let [made] = host.ask([Request::Temporary { parent, prefix, suffix, directory }])?;
        Ok(Self { path: made.path()?, host: Some(host) })
    }

    /// Leaves its removal to a command on the node.
    pub fn keep(mut self) {
        self.host = None;
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The task's own result matters more than a file left in a temporary folder.
        drop(self.host.as_ref().map(|host| host.remove(&self.path, true)));
    }
}
