//! What one task is doing on one host: its streams, its log and its latest output.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use refit_event::secret::shapes;
use refit_event::{Step, Stream};
use refit_value::Text;

use super::event::{Busy, RecordedEvent};
use super::folder::files::{FileId, Kind};
use super::folder::log::{Channel, Log};
use super::gate::Gate;
use super::mask::StreamMask;
use super::translate::millis;

const TAIL_BYTES: usize = 4096;
const TAIL_LINES: usize = 20;
/// `--stream` breaks a line that is longer than this.
const LONGEST_STREAMED_LINE: usize = 16 << 10;

/// By task number and host. Each has its own lock, so that hosts do not wait for each other.
#[derive(Default)]
pub struct Activities(Mutex<HashMap<(u64, Text), Shared>>);

type Shared = Arc<Mutex<Activity>>;

impl Activities {
    pub fn of(&self, gate: &Gate<'_>, step: &Step) -> Shared {
        let new = || Arc::new(Mutex::new(Activity::new(gate, step)));
        Arc::clone(self.0.lock().entry((step.task.number, step.host.clone())).or_insert_with(new))
    }

    pub fn remove(&self, step: &Step) {
        self.0.lock().remove(&(step.task.number, step.host.clone()));
    }

    pub fn all(&self) -> Vec<Shared> {
        self.0.lock().values().cloned().collect()
    }

    /// The steps that are running, oldest first.
    pub fn busy(&self) -> Vec<Busy> {
        let mut steps: Vec<_> = self.all().iter().filter_map(|it| it.lock().busy()).collect();
        steps.sort_by_key(|(began, _)| *began);
        steps.into_iter().map(|(_, busy)| busy).collect()
    }
}

pub struct Activity {
    step: Step,
    /// When the step began and how long it may take, while it runs.
    running: Option<(Instant, Option<Duration>)>,
    masks: [StreamMask; 2],
    /// The lines that `--stream` has not seen the end of.
    partial: [Vec<u8>; 2],
    tail: Vec<u8>,
    log: Option<(FileId, Log)>,
    /// What the log gets before the next output. A step that prints nothing leaves no trace.
    heading: Option<String>,
    command: Option<(DateTime<Utc>, String)>,
    secrets_at_start: usize,
    pub items: usize,
    /// Whether any step had `no_log`, so that the result of the whole loop must be hidden too.
    pub hidden: bool,
}

impl Activity {
    fn new(gate: &Gate<'_>, step: &Step) -> Self {
        Self {
            step: step.clone(),
            running: None,
            masks: Default::default(),
            partial: Default::default(),
            tail: Vec::new(),
            log: None,
            heading: None,
            command: None,
            secrets_at_start: gate.masker.count(),
            items: 0,
            hidden: false,
        }
    }

    pub fn begin_step(&mut self, gate: &Gate<'_>, step: &Step, timeout: Option<Duration>) {
        self.end_step(gate);
        self.tail.clear();
        self.step = step.clone();
        self.running = Some((Instant::now(), timeout));
        let item =
            step.item.as_ref().map(|item| format!("item: {}\n", gate.masker.label(&item.label)));
        let attempt = (step.attempt > 1).then(|| format!("attempt: {}\n", step.attempt));
        self.heading = item.into_iter().chain(attempt).reduce(|item, attempt| item + &attempt);
    }

    pub fn begin_command(&mut self, gate: &Gate<'_>, line: &str) {
        self.end_command(gate);
        self.command = Some((Utc::now(), format!("{}\n", line.trim_end())));
        if self.step.task.prints_secret || shapes::prints_secret(line) {
            self.masks[Stream::Stdout as usize] = StreamMask::of_secret();
        }
    }

    /// Gives the secrets that the output shows by their shape, to be learned before [`Self::release`].
    pub fn read(&mut self, stream: Stream, bytes: &[u8]) -> Vec<String> {
        self.masks[stream as usize].feed(bytes)
    }

    /// Gives those in the last lines of a command that has ended.
    pub fn end_reading(&mut self) -> Vec<String> {
        self.masks.iter_mut().flat_map(StreamMask::end).collect()
    }

    pub fn release(&mut self, gate: &Gate<'_>, stream: Stream) {
        let safe = self.masks[stream as usize].release(&gate.masker);
        self.pass_on(gate, stream, &safe);
    }

    pub fn progress(&mut self, gate: &Gate<'_>, message: &str) {
        let line = gate.masker.text(message) + "\n";
        self.write(gate, Channel::Note, line.as_bytes());
    }

    pub fn end_step(&mut self, gate: &Gate<'_>) {
        self.end_command(gate);
        self.running = None;
    }

    pub fn close(&mut self, gate: &Gate<'_>) {
        self.end_step(gate);
        // A secret learned meanwhile may have been half written when the scrubber came by.
        if let (Some(_), Some(folder)) = (self.log.take(), gate.folder())
            && gate.masker.count() != self.secrets_at_start
        {
            folder.scrubber.request();
        }
    }

    pub fn log_path(&self, gate: &Gate<'_>) -> Option<String> {
        Some(gate.folder()?.files.path(self.log.as_ref()?.0))
    }

    /// The last lines of the step that just ended.
    pub fn take_tail(&mut self) -> Option<String> {
        Some(last_lines(&std::mem::take(&mut self.tail))).filter(|tail| !tail.is_empty())
    }

    fn busy(&self) -> Option<(Instant, Busy)> {
        let (began, timeout) = self.running?;
        let tail = String::from_utf8_lossy(&self.tail);
        let busy = Busy {
            host: self.step.host.to_string(),
            task: self.step.task.name.clone(),
            elapsed_ms: millis(began.elapsed()),
            timeout_ms: timeout.map(millis),
            latest: tail.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default().to_owned(),
        };
        Some((began, busy))
    }

    fn end_command(&mut self, gate: &Gate<'_>) {
        self.end_reading();
        for stream in [Stream::Stdout, Stream::Stderr] {
            self.release(gate, stream);
            self.stream_line(gate, stream);
        }
        self.masks = Default::default();
        self.command = None;
        if self.tail.last().is_some_and(|last| *last != b'\n') {
            self.tail.push(b'\n');
        }
        self.with_log(gate, Log::end_lines);
    }

    fn pass_on(&mut self, gate: &Gate<'_>, stream: Stream, safe: &[u8]) {
        if safe.is_empty() {
            return;
        }
        self.write(gate, stream.into(), safe);
        if gate.streams() {
            for piece in safe.split_inclusive(|byte| *byte == b'\n') {
                let line = &mut self.partial[stream as usize];
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") || line.len() > LONGEST_STREAMED_LINE {
                    self.stream_line(gate, stream);
                }
            }
        }
    }

    fn stream_line(&mut self, gate: &Gate<'_>, stream: Stream) {
        let line = std::mem::take(&mut self.partial[stream as usize]);
        if !line.is_empty() {
            let text = String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']).to_owned();
            gate.show(RecordedEvent::Output { at: gate.place(&self.step), stream, text });
        }
    }

    fn write(&mut self, gate: &Gate<'_>, channel: Channel, safe: &[u8]) {
        self.tail.extend_from_slice(&safe[safe.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));

        let now = Utc::now();
        let command = self.command.take();
        let began = command.as_ref().map_or(now, |(time, _)| *time);
        let title = if self.log.is_none() { self.open_log(gate, began) } else { None };
        let preamble = [
            (Channel::Note, title),
            (Channel::Note, self.heading.take().map(|text| gate.masker.text(&text))),
            (Channel::Command, command.map(|(_, line)| gate.masker.text(&line))),
        ];
        self.with_log(gate, |log| {
            for (channel, text) in preamble {
                if let Some(text) = text {
                    log.write(began, channel, text.as_bytes())?;
                }
            }
            log.write(now, channel, safe)
        });
    }

    /// Returns the lines that the new log starts with.
    fn open_log(&mut self, gate: &Gate<'_>, began: DateTime<Utc>) -> Option<String> {
        let (folder, Step { task, host, .. }) = (gate.folder()?, &self.step);
        let created = folder.files.create(Kind::Log, &task.name, &[host], &gate.masker);
        let (id, file) = gate.faults().check(&folder.path, created)?;
        self.log = Some((id, Log::new(file)));
        gate.publish(RecordedEvent::LogOpened {
            at: gate.place(&self.step),
            log: folder.files.path(id),
        });
        let task = gate.masker.name(&task.name);
        Some(format!("task: {task}\nhost: {host}\ndate: {} UTC\n", began.date_naive()))
    }

    fn with_log(&mut self, gate: &Gate<'_>, write: impl FnOnce(&mut Log) -> io::Result<()>) {
        if let (Some((id, log)), Some(folder)) = (&mut self.log, gate.folder())
            && let Err(error) = write(log)
        {
            gate.faults().check::<()>(&folder.path.join(folder.files.path(*id)), Err(error));
        }
    }
}

pub fn last_lines(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(&output[output.len().saturating_sub(TAIL_BYTES)..]);
    let lines: Vec<&str> = text.trim_end().lines().skip_while(|line| line.is_empty()).collect();
    let first_is_cut = output.len() >= TAIL_BYTES && lines.len() > 1;
    let skipped = lines.len().saturating_sub(TAIL_LINES).max(first_is_cut.into());
    lines[skipped..].join("\n")
}
