//! A Python process that belongs to one caller, and keeps its state from request to request.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use refit_value::{Map, Value, map};

use super::folders::Folders;
use super::parent::Parent;
use super::worker::{Listener, Worker};
use super::{Answer, Error};

/// No timeout of a task and no Ctrl-C ends it. Dropping it does.
pub struct Dedicated {
    /// The longest wait for one message.
    pub patience: Option<Duration>,
    pub(super) worker: Arc<Worker>,
    pub(super) printed: String,
    pub(super) folders: Arc<RwLock<Folders>>,
    pub(super) flags: Arc<RwLock<Map>>,
    /// The worker ends with its parent.
    pub(super) _parent: Arc<Mutex<Option<Result<Parent, Error>>>>,
}

impl Dedicated {
    /// As [`super::Ansible::converse`].
    pub fn converse(
        &mut self,
        operation: &str,
        request: Map,
        mut answers: impl FnMut(&str, &Map) -> Answer,
    ) -> Result<Value, Error> {
        let news = self.worker.news(&self.folders, &self.flags);
        let listener = Listener {
            answers: &mut answers,
            overhears: &mut |message| {
                self.printed.extend(message.get("printed").and_then(Value::as_str));
            },
            patience: &|| self.patience,
        };
        self.worker.converse(news.with("op", operation).with("request", request), listener)
    }

    /// What it wrote to its standard output and error during the requests that have ended.
    pub fn take_printed(&mut self) -> String {
        std::mem::take(&mut self.printed)
    }

    /// Gives a function that ends the process, even while another thread waits for it.
    pub fn killer(&self) -> Box<dyn Fn() + Send + Sync> {
        let worker = Arc::downgrade(&self.worker);
        Box::new(move || drop(worker.upgrade().map(|worker| worker.end(Error::Interrupted))))
    }

    /// Lets Python exit as a program does, with its threads and exit handlers, and waits for that.
    pub fn finish(self) {
        drop(self.worker.exchange(map! { "exit" => true }, self.patience));
    }
}
