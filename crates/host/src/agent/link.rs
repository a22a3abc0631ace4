//! Many channels over one session. One thread reads the frames and hands each to its channel.

use std::collections::HashMap;
use std::io::{self, BufReader, Write};
use std::process::ChildStdin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{mem, thread};

use parking_lot::Mutex;
use refit_agent::protocol::frame::{self, FROM_AGENT_LIMIT, Frame, TO_AGENT_LIMIT};
use refit_agent::protocol::{FromAgent, ToAgent};

use crate::HostError;
use crate::backend::Fault;
use crate::process::{Output, Process, Transport};

/// An agent keeps to a window far below this; a node that does not cannot fill the jump host's memory.
const UNREAD_LIMIT: usize = 2 * FROM_AGENT_LIMIT as usize;

pub struct Link {
    input: Mutex<Option<ChildStdin>>,
    acknowledged: Mutex<Vec<String>>,
    state: Mutex<State>,
    /// Disconnects when the session's output has ended.
    reading: Mutex<Receiver<()>>,
    pub have_login_files_changed: AtomicBool,
    pub process: Process,
}

#[derive(Default)]
struct State {
    channels: HashMap<u32, (Sender<Frame<FromAgent>>, Arc<AtomicUsize>)>,
    last_number: u32,
    fault: Option<Fault>,
}

pub struct Channel {
    link: Arc<Link>,
    number: u32,
    /// In a mutex only to be `Sync`.
    inbox: Mutex<Receiver<Frame<FromAgent>>>,
    unread: Arc<AtomicUsize>,
}

impl Link {
    pub fn start(Transport { input, output, process }: Transport) -> io::Result<Arc<Self>> {
        let input = Mutex::new(Some(input));
        let (still_reading, reading) = mpsc::channel();
        let link = Arc::new(Self {
            input,
            reading: Mutex::new(reading),
            have_login_files_changed: AtomicBool::new(false),
            acknowledged: Mutex::default(),
            state: Mutex::default(),
            process,
        });
        let shared = Arc::clone(&link);
        thread::Builder::new().name("link".into()).stack_size(256 << 10).spawn(move || {
            shared.read(output);
            drop(still_reading);
        })?;
        Ok(link)
    }

    fn read(&self, mut output: BufReader<Output>) {
        let mut has_spoken = false;
        let error = loop {
            if let Err(error) =
                frame::read(&mut output, FROM_AGENT_LIMIT).and_then(|frame| self.deliver(frame))
            {
                break error;
            }
            has_spoken = true;
        };
        if error.kind() == io::ErrorKind::InvalidData {
            self.fail(HostError::protocol(error.to_string()).into());
            self.process.end();
        } else if error.kind() == io::ErrorKind::TimedOut {
            // Logging in again would only repeat a session that never worked.
            self.fail(if has_spoken {
                Fault::Lost("the agent has fallen silent".into())
            } else {
                HostError::protocol("no whole message since its greeting").into()
            });
            self.process.end();
        } else if self.is_alive() {
            let words = output.get_mut().last_words();
            let reason = if words.is_empty() { "the session ended".into() } else { words };
            // No task may be using the session, and so none would report this.
            if let Some(contact) = output.get_ref().contact.as_ref().filter(|_| self.is_alive()) {
                contact.note_loss(&reason);
            }
            self.fail(Fault::Lost(reason));
        }
    }

    fn deliver(&self, frame: Frame<FromAgent>) -> io::Result<()> {
        if matches!(frame.message, FromAgent::LoginFilesChanged) {
            self.have_login_files_changed.store(true, Ordering::Relaxed);
        } else if let Some((inbox, unread)) = self.state.lock().channels.get(&frame.channel) {
            if unread.fetch_add(weight(&frame), Ordering::Relaxed) > UNREAD_LIMIT {
                return Err(io::Error::new(
                    io::ErrorKind::InvalidData,
                    "more data than was asked for",
                ));
            }
            let _ = inbox.send(frame);
        }
        Ok(())
    }

    fn fail(&self, fault: Fault) {
        let mut state = self.state.lock();
        state.fault.get_or_insert(fault);
        state.channels.clear();
    }

    pub fn is_alive(&self) -> bool {
        self.state.lock().fault.is_none()
    }

    pub fn open(self: &Arc<Self>, first: &ToAgent) -> Result<Channel, Fault> {
        let ((sender, inbox), unread) = (mpsc::channel(), Arc::default());
        let mut state = self.state.lock();
        state.fault.clone().map_or(Ok(()), Err)?;
        state.last_number = state.last_number.wrapping_add(1);
        let number = state.last_number;
        state.channels.insert(number, (sender, Arc::clone(&unread)));
        drop(state);
        let channel = Channel { link: Arc::clone(self), number, inbox: Mutex::new(inbox), unread };
        channel.send(first)?;
        Ok(channel)
    }

    pub fn acknowledge(&self, ids: Vec<String>) {
        self.acknowledged.lock().extend(ids);
    }

    /// A broken pipe is left to the reading thread, which learns the reason.
    fn write(&self, input: &mut ChildStdin, frame: &[u8]) {
        frame::widen_for(frame.len(), &*input);
        let ids = mem::take(&mut *self.acknowledged.lock());
        let first =
            (!ids.is_empty()).then(|| frame::encode(0, &ToAgent::Acknowledge(ids), TO_AGENT_LIMIT));
        let _ = match first {
            Some(Ok(first)) => input.write_all(&[&first, frame].concat()),
            _ => input.write_all(frame),
        };
    }

    pub fn await_silence(&self, deadline: Instant) {
        let _ =
            self.reading.lock().recv_timeout(deadline.saturating_duration_since(Instant::now()));
    }

    pub fn hang_up(&self) {
        self.fail(Fault::Lost("refit logged out".into()));
        let input = self
            .input
            .try_lock_until(Instant::now() + Duration::from_millis(100))
            .and_then(|mut input| input.take());
        if let Some(mut input) = input {
            self.write(&mut input, &[]);
        }
    }
}

fn weight(frame: &Frame<FromAgent>) -> usize {
    frame.size + size_of_val(frame)
}

impl Channel {
    pub fn send(&self, message: &ToAgent) -> io::Result<()> {
        let frame = frame::encode(self.number, message, TO_AGENT_LIMIT)?;
        if let Some(input) = &mut *self.link.input.lock() {
            self.link.write(input, &frame);
        }
        Ok(())
    }

    /// `None` if nothing came in time.
    pub fn receive(&self, patience: Duration) -> Result<Option<FromAgent>, Fault> {
        match self.inbox.lock().recv_timeout(patience) {
            Ok(frame) => {
                self.unread.fetch_sub(weight(&frame), Ordering::Relaxed);
                Ok(Some(frame.message))
            }
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self
                .link
                .state
                .lock()
                .fault
                .clone()
                .unwrap_or_else(|| Fault::Lost("the channel was closed".into()))),
        }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.link.state.lock().channels.remove(&self.number);
    }
}
