//! Ctrl-C, TERM and a closed terminal.

use std::sync::Arc;
use std::{fs, thread};

use refit_engine::Run;
use refit_event::{Event, Sink};
use refit_value::source::Diagnostic;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// The first signal starts nothing new, the second ends the running commands that are not shielded,
/// and the third calls `leave`. SIGHUP acts as a first signal, but is not counted as one: a TERM
/// often follows it, and must not end the running commands.
pub fn watch(
    run: Arc<Run>,
    sink: Arc<dyn Sink>,
    leave: impl FnOnce(&Run) + Send + 'static,
) -> Result<(), Diagnostic> {
    let watched = [SIGINT, SIGTERM].into_iter().chain((!ignores_hangups()).then_some(SIGHUP));
    let mut signals = Signals::new(watched)
        .map_err(|error| Diagnostic::invalid(format!("cannot watch for signals: {error}")))?;
    thread::spawn(move || {
        let warn = |message: &str| sink.emit(Event::Diagnostic(&Diagnostic::warning(message)));
        let mut requests = signals.forever().filter(|signal| {
            if *signal == SIGHUP {
                run.interrupt.request();
                warn("the terminal is gone: waiting for the running tasks");
            }
            *signal != SIGHUP
        });
        requests.next();
        run.interrupt.request();
        let but = shielded(&run).map(|work| format!(", except for {work}")).unwrap_or_default();
        warn(&format!("interrupted: running tasks finish; interrupt again to end them{but}"));
        requests.next();
        run.end_running_tasks();
        match shielded(&run) {
            None => warn("ending the running commands; interrupt again to leave at once"),
            Some(work) => warn(&format!(
                "ending the running commands, but waiting for {work}, which must not stop \
                 half-way; interrupt again to leave at once, and it runs on by itself"
            )),
        }
        requests.next();
        if let Some(work) = shielded(&run) {
            warn(&format!("leaving, without the result of {work}, which runs on"));
        }
        leave(&run);
    });
    Ok(())
}

fn shielded(run: &Run) -> Option<String> {
    const MOST_NAMED: usize = 5;
    let work = run.shielded_work();
    let (named, rest) = work.split_at(work.len().min(MOST_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!named.is_empty()).then(|| named.join(", ") + &more)
}

/// As under `nohup`, which asks for the run to go on.
fn ignores_hangups() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}
