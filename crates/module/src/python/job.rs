//! A Python module that is left running on the node.

use refit_event::{Event, Stream};
use refit_host::Command;

use super::reply;
use crate::job::{self, JobKind};
use crate::{Context, ModuleResult, Ran, Scratch};

/// Runs its arguments, then removes the folder `$0`.
const CLEANING_UP: &str = r#"trap 'rm -rf -- "$0"' EXIT; trap 'exit 143' TERM; "$@""#;

/// `files` is the folder that the command needs until its end.
pub fn start(mut command: Command, files: Option<Scratch>, cx: &Context<'_>) -> ModuleResult {
    if let Some(files) = &files {
        command.argv.splice(..0, ["/bin/sh", "-c", CLEANING_UP, &files.path].map(str::to_owned));
    }
    let jid = job::start(cx, JobKind::Module, command)?;
    files.into_iter().for_each(Scratch::keep);
    job::started(&jid)
}

/// The result of a job of the kind [`JobKind::Module`], which printed `stdout`.
pub fn conclude_job(stdout: &[u8], mut ran: Ran, cx: &Context<'_>) -> ModuleResult {
    let (result, rest) = reply::split(&String::from_utf8_lossy(stdout), cx);
    reply::learn_listed(result.as_ref(), cx);
    if !rest.trim().is_empty() {
        let bytes = rest.as_bytes();
        cx.sink().emit(Event::Output { step: cx.step, stream: Stream::Stdout, bytes });
        ran.stdout = rest;
    }
    reply::conclude(result, ran, cx)
}
