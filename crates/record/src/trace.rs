//! refit's own diagnostics. They are written with `tracing`, chosen by `REFIT_LOG`, and masked like any event.

use std::fmt::{self, Write as _};
use std::io::{self, Write as _};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use refit_value::source::Diagnostic;
use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::EnvFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::Recorder;
use super::entry::Entry;
use super::gate::Gate;
use super::words::harmless;

const VARIABLE: &str = "REFIT_LOG";

static RECORDER: Mutex<Weak<Recorder>> = Mutex::new(Weak::new());

pub fn start() -> Result<(), Diagnostic> {
    let Some(filter) = std::env::var(VARIABLE).ok().filter(|it| !it.is_empty()) else {
        return Ok(());
    };
    let invalid = |error: &dyn fmt::Display| {
        Diagnostic::invalid(format!("{VARIABLE}: {error}"))
            .help("give a level such as debug, or parts such as refit::host=trace")
    };
    let filter = EnvFilter::try_new(filter).map_err(|error| invalid(&error))?;
    let subscriber = tracing_subscriber::registry().with(filter).with(Forward);
    tracing::subscriber::set_global_default(subscriber).map_err(|error| invalid(&error))
}

pub(super) fn send_to(recorder: &Arc<Recorder>) {
    *RECORDER.lock() = Arc::downgrade(recorder);
}

/// It takes the recorder's locks, so nothing in `record` may trace.
struct Forward;

impl<S: Subscriber> Layer<S> for Forward {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (level, target) = (event.metadata().level(), event.metadata().target());
        // Libraries trace headers and raw bytes, in spellings that the mask does not know.
        if !target.starts_with("refit") {
            return;
        }
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => message.insert_str(0, &format!("{value:?}")),
            name => _ = write!(message, " {name}={value:?}"),
        });
        let (level, target) = (level.as_str().to_lowercase(), target.to_owned());
        let recorder = RECORDER.lock().upgrade();
        match recorder {
            Some(recorder) => Gate::new(&recorder).publish(Entry::Trace { level, target, message }),
            None => _ = writeln!(io::stderr(), "{}", harmless(&line(&level, &target, &message))),
        }
    }
}

pub(super) fn line(level: &str, target: &str, message: &str) -> String {
    format!("{} {level} {target}: {message}", chrono::Utc::now().format("%T%.3f"))
}
