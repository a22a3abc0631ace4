//! refit's own diagnostics. They are written with `tracing`, chosen by `REFIT_LOG`, and masked like
//! any event. Each line names the run, play, task and host whose spans it was written in.

use std::fmt::{self, Write as _};
use std::io::{self, Write as _};
use std::sync::{Arc, Weak};

use indexmap::IndexMap;
use parking_lot::Mutex;
use refit_value::source::Diagnostic;
use tracing::field::{Field, Visit};
use tracing::{Event, Metadata, Subscriber, span};
use tracing_subscriber::filter::{EnvFilter, FilterExt, filter_fn};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Scope};

use super::Recorder;
use super::event::{RecordedEvent, Trace};
use super::gate::Gate;
use super::words::harmless;

const VARIABLE: &str = "REFIT_LOG";

static RECORDER: Mutex<Weak<Recorder>> = Mutex::new(Weak::new());

/// Installs the subscriber if `REFIT_LOG` is set. Without one, spans cost next to nothing.
pub fn start() -> Result<(), Diagnostic> {
    let Some(filter) = std::env::var(VARIABLE).ok().filter(|it| !it.is_empty()) else {
        return Ok(());
    };
    let invalid = |error: &dyn fmt::Display| {
        Diagnostic::invalid(format!("{VARIABLE}: {error}"))
            .help("give a level such as debug, or parts such as refit::host=trace")
    };
    let chosen = EnvFilter::try_new(filter).map_err(|error| invalid(&error))?;
    // The spans are the engine's, and a filter such as `refit::host=debug` needs them too.
    let spans = filter_fn(|metadata| metadata.is_span() && is_refits(metadata));
    let subscriber = tracing_subscriber::registry().with(Forward.with_filter(chosen.or(spans)));
    tracing::subscriber::set_global_default(subscriber).map_err(|error| invalid(&error))
}

pub(super) fn send_to(recorder: &Arc<Recorder>) {
    *RECORDER.lock() = Arc::downgrade(recorder);
}

/// Libraries are never shown. They trace headers and raw bytes, in encodings that the mask does
/// not know.
fn is_refits(metadata: &Metadata<'_>) -> bool {
    metadata.target().starts_with("refit")
}

/// Passes each line to the run's recorder, or to standard error when there is no run. It takes the
/// recorder's locks, so nothing in this crate may trace.
struct Forward;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Forward {
    fn on_new_span(&self, attributes: &span::Attributes<'_>, id: &span::Id, cx: Context<'_, S>) {
        if let Some(span) = cx.span(id).filter(|span| is_refits(span.metadata())) {
            let mut name = SpanName::default();
            attributes.record(&mut name);
            span.extensions_mut().insert(name);
        }
    }

    fn on_event(&self, event: &Event<'_>, cx: Context<'_, S>) {
        let metadata = event.metadata();
        if !is_refits(metadata) {
            return;
        }
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => message.insert_str(0, &format!("{value:?}")),
            name => _ = write!(message, " {name}={value:?}"),
        });
        let mut spans = IndexMap::new();
        for span in cx.event_scope(event).into_iter().flat_map(Scope::from_root) {
            if let Some(SpanName(name)) = span.extensions().get() {
                spans.insert(span.name().to_owned(), name.clone());
            }
        }
        let (level, target) = (metadata.level().as_str().to_lowercase(), metadata.target().into());
        let trace = Trace { level, target, message, spans };
        let recorder = RECORDER.lock().upgrade();
        match recorder {
            Some(recorder) => Gate::new(&recorder).publish(RecordedEvent::Trace(trace)),
            None => _ = writeln!(io::stderr(), "{}", harmless(&trace.line())),
        }
    }
}

/// The value of a span's field `name`.
#[derive(Default)]
struct SpanName(String);

impl Visit for SpanName {
    /// Without `Debug`'s escapes, which would hide a secret from the mask.
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() == "name" {
            self.0 = format!("{value:?}");
        }
    }
}
