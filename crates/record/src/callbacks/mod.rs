//! Runs callback plugins in a Python process of their own, and prints what they print.
//!
//! As in Ansible, the run waits while a callback works. So nothing queues up for a slow one, its
//! clock times the tasks rightly, and its output is in order with the console's. An event is
//! recorded before the callbacks get it.

mod call;
mod start;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use call::Call;
use parking_lot::Mutex;
use refit_event::Event;
use refit_event::cue::Cue;
use refit_python::{Dedicated, Error, from_bytes};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value, map};
pub use start::CallbackSetup;

use super::discovery;
use super::gate::Gate;
use super::recorder::Recorder;

pub struct Callbacks {
    /// Its lock also keeps the console and the callbacks in the same order.
    process: Mutex<Option<Dedicated>>,
    is_running: AtomicBool,
    /// The methods that any plugin has. Results are costly to mask, so no others are sent.
    wanted: HashSet<String>,
    stop_run: Box<dyn Fn() + Send + Sync>,
    kill: Box<dyn Fn() + Send + Sync>,
}

impl Recorder {
    /// For a third Ctrl-C, which must not wait for a plugin, nor for its threads or exit handlers.
    pub fn kill_callbacks(&self) {
        if let Some(callbacks) = self.callbacks.get() {
            (callbacks.kill)();
        }
    }
}

impl Callbacks {
    pub fn is_running(&self) -> bool {
        self.is_running.load(Ordering::Relaxed)
    }

    /// Records an event, and then tells the callbacks.
    pub fn pass(&self, recorder: &Recorder, event: Event<'_>) {
        let Some(call) = Call::of_event(&event).filter(|call| self.wants(call)) else {
            return Gate::new(recorder).pass(event);
        };
        recorder.learn_discovered(discovery::secrets_in(&event, true));
        let mut process = self.process.lock();
        Gate::new(recorder).pass(event);
        self.send(recorder, &mut process, &call);
    }

    pub fn cue(&self, recorder: &Recorder, cue: Cue<'_>) {
        let call = Call::Cue(&cue);
        if self.wants(&call) {
            if let Cue::IncludeChosen(finished) = &cue {
                let event = Event::HostFinished(*finished);
                recorder.learn_discovered(discovery::secrets_in(&event, true));
            }
            self.send(recorder, &mut self.process.lock(), &call);
        }
    }

    /// Lets the plugins write their files and deliver their messages.
    pub fn finish(&self, recorder: &Recorder) {
        let mut slot = self.process.lock();
        self.is_running.store(false, Ordering::Relaxed);
        let Some(mut process) = slot.take() else { return };
        match ask(recorder, &mut process, "callbacks.finish", &Map::new()) {
            Ok(_) => process.finish(),
            Err(error) => {
                warn(recorder, format!("the callback plugins did not finish: {}", why(&error)));
            }
        }
    }

    fn wants(&self, call: &Call<'_>) -> bool {
        call.is_context() || call.methods().iter().any(|method| self.wanted.contains(*method))
    }

    fn send(&self, recorder: &Recorder, slot: &mut Option<Dedicated>, call: &Call<'_>) {
        let Some(process) = slot else { return };
        let message = call.message(&recorder.secrets.masker());
        match ask(recorder, process, "callbacks.tell", &message) {
            Ok(reply) => self.obey(&reply),
            Err(error) => {
                *slot = None;
                self.is_running.store(false, Ordering::Relaxed);
                recorder.console.lock().set_replaced(false);
                recorder.console.lock().settle_withheld(true);
                warn(
                    recorder,
                    format!("the run goes on without callback plugins: {}", why(&error)),
                );
            }
        }
    }

    fn obey(&self, reply: &Value) {
        if is_set(reply, "stops_run") {
            (self.stop_run)();
        }
    }
}

/// Sends a message that is masked already, and prints what the plugins made of it.
fn ask(
    recorder: &Recorder,
    process: &mut Dedicated,
    operation: &str,
    message: &Map,
) -> Result<Value, Error> {
    // As plain JSON, so that a plugin can neither render a template nor open a vault.
    let json = serde_json::to_vec(message).map_err(|error| Error::Broken(error.to_string()))?;
    let request = map! { "json" => from_bytes(&json) };
    let reply = process.converse(operation, request, |_, _| Err("not for callbacks".into()))?;
    let masker = recorder.secrets.masker();
    let [stdout, stderr] = ["stdout", "stderr"].map(|stream| {
        let text = reply.get(stream).and_then(Value::as_str).unwrap_or_default();
        masker.without_known_secrets(text)
    });
    let mut console = recorder.console.lock();
    console.set_replaced(is_set(&reply, "has_stdout"));
    console.relay(&stdout, &stderr);
    console.settle_withheld(is_set(&reply, "stdout_missed"));
    drop((console, masker));
    texts(&reply, "warnings").for_each(|warning| warn(recorder, warning));
    Ok(reply)
}

fn why(error: &Error) -> String {
    match error {
        Error::TimedOut => "Python gave no answer in time (REFIT_CALLBACK_TIMEOUT)".into(),
        other => other.to_string(),
    }
}

fn is_set(reply: &Value, flag: &str) -> bool {
    reply.get(flag).is_some_and(Value::is_truthy)
}

fn texts(reply: &Value, key: &str) -> impl Iterator<Item = String> {
    reply.get(key).and_then(Value::as_list).unwrap_or_default().iter().map(Value::to_string)
}

fn warn(recorder: &Recorder, message: String) {
    Gate::new(recorder).pass(Event::Diagnostic(&Diagnostic::warning(message)));
}
