//! Threads that stay for more work, because starting one costs more than most requests do.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use crate::sync::Watched;

const MOST_IDLE: usize = 4;

type Work = Box<dyn FnOnce() + Send>;

static IDLE: LazyLock<Watched<Vec<Sender<Work>>>> = LazyLock::new(Watched::default);

/// Starts `work` at once: it never waits for other work.
pub fn start(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let idle = IDLE.lock().pop();
    idle.map_or_else(hire, Ok)?.send(Box::new(work)).map_err(|_| io::ErrorKind::BrokenPipe.into())
}

fn hire() -> io::Result<Sender<Work>> {
    let (worker, inbox) = mpsc::channel::<Work>();
    let own = worker.clone();
    thread::Builder::new().spawn(move || {
        for work in inbox {
            work();
            let mut idle = IDLE.lock();
            if idle.len() == MOST_IDLE {
                return;
            }
            idle.push(own.clone());
        }
    })?;
    Ok(worker)
}
