//! Passes on what plugins say while they run.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexSet;
use parking_lot::Mutex;
use refit_event::{Event, Sink};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

thread_local! {
    static FOR_RESULT: RefCell<IndexSet<String>> = RefCell::default();
}

/// What this thread's action plugins, filters, tests and lookups have warned of since the last call.
pub fn take_warnings() -> IndexSet<String> {
    FOR_RESULT.take()
}

pub fn keep_for_result(message: &Map) {
    let warnings = message.get("warnings").into_iter().flat_map(Value::one_or_many);
    FOR_RESULT.with_borrow_mut(|kept| kept.extend(warnings.map(Value::to_string)));
}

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
        for warning in ["warnings", "notices", "printed"].into_iter().flat_map(texts).map(str::trim)
        {
            if !warning.is_empty() && self.warned.lock().insert(warning.to_owned()) {
                self.sink.emit(Event::Diagnostic(&Diagnostic::warning(warning)));
            }
        }
    }
}
