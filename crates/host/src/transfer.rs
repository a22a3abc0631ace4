//! Large files go in pieces, a few at a time. Each piece is a request of its own, so a download goes on after a lost
//! session. An upload into a staged file starts again.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::thread::{self, Scope, ScopedJoinHandle};

use super::{Answer, Host, HostError, Request};

const PIECE: usize = 1 << 20;
const UNDER_WAY: usize = 6;

type Pending<'scope> = ScopedJoinHandle<'scope, Result<[Answer; 1], HostError>>;

fn send<'scope>(
    scope: &'scope Scope<'scope, '_>,
    host: &'scope dyn Host,
    request: Request,
) -> Result<Pending<'scope>, HostError> {
    Ok(thread::Builder::new().spawn_scoped(scope, move || host.ask([request]))?)
}

fn receive(pending: Pending<'_>) -> Result<Answer, HostError> {
    pending.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|[answer]| answer)
}

pub fn upload(host: &dyn Host, path: &str, content: &mut dyn Read) -> Result<u64, HostError> {
    thread::scope(|scope| {
        let (mut pending, mut offset) = (VecDeque::new(), 0);
        loop {
            let mut data = Vec::with_capacity(PIECE);
            let size = content.take(PIECE as u64).read_to_end(&mut data)?;
            if size == 0 {
                return pending
                    .into_iter()
                    .try_for_each(|piece| receive(piece)?.done())
                    .map(|()| offset);
            }
            pending.push_back(send(
                scope,
                host,
                Request::WriteAt { path: path.into(), offset, data },
            )?);
            offset += size as u64;
            if pending.len() > UNDER_WAY
                && let Some(oldest) = pending.pop_front()
            {
                receive(oldest)?.done()?;
            }
        }
    })
}

pub fn download(host: &dyn Host, path: &str, content: &mut dyn Write) -> Result<u64, HostError> {
    thread::scope(|scope| {
        let mut offsets = (0..).step_by(Request::READ_LIMIT);
        let mut ask = || {
            send(
                scope,
                host,
                Request::Read { path: path.into(), offset: offsets.next().unwrap_or_default() },
            )
        };
        let (mut pending, mut size) = (VecDeque::from([ask()?]), 0);
        while let Some(oldest) = pending.pop_front() {
            let (data, complete) = receive(oldest)?.bytes()?;
            content.write_all(&data)?;
            size += data.len() as u64;
            if complete {
                break;
            }
            while pending.len() < UNDER_WAY {
                pending.push_back(ask()?);
            }
        }
        Ok(size)
    })
}
