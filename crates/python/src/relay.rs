//! Passes on what plugins say while they run.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_event::{Event, Sink};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

pub struct Relay {
    sink: Arc<dyn Sink>,
    /// As in Ansible, a warning is shown once, however many hosts and workers meet it.
    warned: Mutex<HashSet<String>>,
}

impl Relay {
    pub fn new(sink: &Arc<dyn Sink>) -> Self {
        Self { sink: Arc::clone(sink), warned: Mutex::default() }
    }

    pub fn pass_on(&self, message: &Map) {
        let texts = |key: &str| {
            let all = message.get(key).map(Value::one_or_many).unwrap_or_default();
            all.iter().filter_map(Value::as_str)
        };
        texts("secrets").for_each(|secret| self.sink.learn_secret(secret));
        for note in texts("notes") {
            self.sink.emit(Event::Note { verbosity: 0, host: None, message: note });
        }
        for warning in texts("warnings").chain(texts("printed")).map(str::trim) {
            if !warning.is_empty() && self.warned.lock().insert(warning.to_owned()) {
                self.sink.emit(Event::Diagnostic(&Diagnostic::warning(warning)));
            }
        }
    }
}
