//! A Python module that is left running on the node.

use refit_event::{Event, Stream};
use refit_host::Command;

use super::reply;
use crate::job::{self, JobKind};
use crate::{Context, Failure, ModuleResult, Ran, Scratch};

/// `files` is the folder that the command needs until its end.
pub fn start(mut command: Command, files: Option<Scratch>, cx: &Context<'_>) -> ModuleResult {
    if let Some(files) = &files {
        command = job::cleaning_up(command, &files.path);
    } else {
        check_interpreter(&command, cx)?;
    }
    let jid = job::start(cx, JobKind::Module, command)?;
    files.into_iter().for_each(Scratch::keep);
    job::started(&jid)
}

/// A missing Python fails the task, as in Ansible, since nobody may ever ask about the job. The
/// command gets its module as input, so without any it does nothing.
fn check_interpreter(command: &Command, cx: &Context<'_>) -> Result<(), Failure> {
    let (host, idle) = (cx.host()?, cx.in_task(Command::new(command.argv.clone())));
    let ran = cx.logged("the module's interpreter", |log| host.run(&idle, log))?;
    if ran.exit.code == Some(0) { Ok(()) } else { reply::conclude(None, ran, cx).map(drop) }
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
