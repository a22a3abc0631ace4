//! One peer: refit, or a newer agent that relays for it. Each channel gets a thread, so none waits for another.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

use refit_agent::protocol::frame::{self, FROM_AGENT_LIMIT, Frame, TO_AGENT_LIMIT};
use refit_agent::protocol::{
    Attach, FileError, FromAgent, HEARTBEAT, KnownParts, Request, ToAgent,
};

use crate::commands::{self, Jobs};
use crate::sync::Watched;
use crate::{files, login_files, tunnel, workers};

/// Takes the further messages of a channel, and must not block. It gets `Close` if the peer goes away.
type Listener = Box<dyn Fn(ToAgent) + Send>;

pub struct Connection {
    output: Watched<Option<Box<dyn Write + Send>>>,
    /// `None` once the peer is gone.
    listeners: Watched<Option<HashMap<u32, Listener>>>,
    jobs: Arc<Jobs>,
}

pub struct Channel {
    connection: Arc<Connection>,
    number: u32,
}

impl Connection {
    /// The agent stays until `serve` has returned.
    pub fn new(output: impl Write + Send + 'static, jobs: &Arc<Jobs>) -> Arc<Self> {
        jobs.peer_arrived();
        Arc::new(Self {
            output: Watched::new(Some(Box::new(output))),
            listeners: Watched::new(Some(HashMap::new())),
            jobs: Arc::clone(jobs),
        })
    }

    pub fn send(&self, channel: u32, message: &FromAgent) -> io::Result<()> {
        let frame = frame::encode(channel, message, FROM_AGENT_LIMIT)?;
        self.output.lock().as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&frame)
    }

    pub fn serve(self: Arc<Self>, input: impl Read + AsFd) {
        let beating = Arc::clone(&self);
        let _ = thread::Builder::new().spawn(move || beating.beat());
        let mut input = BufReader::new(input);
        let (changing, changes_ended) = mpsc::channel();
        let mut parts = KnownParts::default();
        while let Ok(Frame { channel, mut message, size }) = frame::read(&mut input, TO_AGENT_LIMIT)
        {
            frame::widen_for(size, input.get_ref());
            if let ToAgent::Run(Attach { command: Some(command), .. }) = &mut message {
                parts.complete(&mut command.preamble);
            }
            if self.dispatch(channel, message, &changing).is_err() {
                break;
            }
        }
        let listeners = self.listeners.lock().take();
        listeners.iter().flat_map(HashMap::values).for_each(|listener| listener(ToAgent::Close));
        // A change that has begun is finished, so that nothing is left half-written.
        drop(changing);
        let _ = changes_ended.recv();
        self.jobs.peer_left();
        self.output.lock().take();
    }

    fn beat(&self) {
        thread::sleep(HEARTBEAT);
        while self.send(0, &FromAgent::Alive).is_ok() {
            self.report_login_files();
            thread::sleep(HEARTBEAT);
        }
    }

    fn report_login_files(&self) {
        if login_files::have_changed() {
            let _ = self.send(0, &FromAgent::LoginFilesChanged);
        }
    }

    /// A batch that changes something holds a copy of `changing` until it is done.
    fn dispatch(
        self: &Arc<Self>,
        number: u32,
        message: ToAgent,
        changing: &Sender<()>,
    ) -> io::Result<()> {
        let channel = || Channel { connection: Arc::clone(self), number };
        match message {
            ToAgent::Run(attach) => {
                let (channel, jobs) = (channel(), Arc::clone(&self.jobs));
                // Counted as a peer, so that the agent cannot exit between the command's marker and its start.
                jobs.peer_arrived();
                let spawned = workers::start(move || {
                    commands::serve(&jobs, &channel, attach);
                    jobs.peer_left();
                });
                spawned.inspect_err(|_| self.jobs.peer_left())?;
            }
            ToAgent::Batch(requests) => {
                let channel = channel();
                let changing = requests.iter().any(Request::changes).then(|| changing.clone());
                workers::start(move || {
                    answer(&channel, requests);
                    drop(changing);
                })?;
            }
            ToAgent::Connect(address) => {
                let channel = channel();
                workers::start(move || tunnel::serve(&channel, &address))?;
            }
            ToAgent::Acknowledge(ids) => ids.iter().for_each(|id| self.jobs.forget(id)),
            message => {
                if let Some(listener) =
                    self.listeners.lock().as_ref().and_then(|listeners| listeners.get(&number))
                {
                    listener(message);
                }
            }
        }
        Ok(())
    }
}

fn answer(channel: &Channel, requests: Vec<Request>) {
    let count = requests.len();
    let reports = count == 0 || requests.iter().any(Request::changes);
    let replies = files::answer(requests);
    if reports {
        channel.report_login_files();
    }
    if let Err(error) = channel.send(&FromAgent::Replies(replies)) {
        let _ = channel
            .send(&FromAgent::Replies(vec![Err(FileError::new("the answer", &error)); count]));
    }
}

impl Channel {
    pub fn send(&self, message: &FromAgent) -> io::Result<()> {
        self.connection.send(self.number, message)
    }

    pub fn report_login_files(&self) {
        self.connection.report_login_files();
    }

    pub fn listen(&self, listener: impl Fn(ToAgent) + Send + 'static) {
        match self.connection.listeners.lock().as_mut() {
            Some(listeners) => drop(listeners.insert(self.number, Box::new(listener))),
            None => listener(ToAgent::Close),
        }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        if let Some(listeners) = self.connection.listeners.lock().as_mut() {
            listeners.remove(&self.number);
        }
    }
}
