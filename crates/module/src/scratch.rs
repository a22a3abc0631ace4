use std::sync::Arc;

use refit_host::{Host, Request};

use crate::{Context, Failure};

/// A private file or folder on the node, removed when it is dropped.
pub struct Scratch {
    pub path: String,
    host: Arc<dyn Host>,
}

impl Scratch {
    /// Without a `parent`, it is in the system's temporary folder.
    pub fn new(cx: &Context<'_>, parent: Option<String>, directory: bool) -> Result<Self, Failure> {
        let (host, prefix, suffix) = (cx.host()?, "refit.".into(), String::new());
        let [made] = host.ask([Request::Temporary { parent, prefix, suffix, directory }])?;
        Ok(Self { path: made.path()?, host })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The task's own result matters more than a file left in a temporary folder.
        drop(self.host.remove(&self.path, true));
    }
}
