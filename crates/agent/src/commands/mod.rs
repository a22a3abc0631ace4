//! Commands that outlive the connection that started them.
//!
//! A command's output stays in the memory of the agent that started it. The spool on disk holds a marker that names
//! that agent, so that a later one can relay to it. Only a result that nobody collected is written out.

mod job;
mod jobs;
mod output;
mod process;
mod relay;
mod scratch;
pub mod server;
mod spool;
mod start;

use std::sync::Arc;

pub use jobs::Jobs;
pub use process::capture;
use refit_agent::protocol::{Attach, FileError, FromAgent, Outcome};

use self::jobs::Found;
use crate::connection::Channel;

pub fn serve(jobs: &Arc<Jobs>, channel: &Channel, mut attach: Attach) {
    let mut unreachable = None;
    let outcome = loop {
        match jobs.find_or_start(&mut attach) {
            Ok(Found::Started) if !attach.wait => break Outcome::Running,
            Ok(Found::Started) => {}
            Ok(Found::Here(job)) => break job.follow(channel, &attach),
            Ok(Found::Elsewhere(owner)) if unreachable.as_ref() == Some(&owner) => {
                break Outcome::Unknown;
            }
            // The owner may have just written the result out and exited, so a failure earns another look.
            Ok(Found::Elsewhere(owner)) => match relay::follow(&owner, channel, &mut attach) {
                Ok(outcome) => break outcome,
                Err(_) => unreachable = Some(owner),
            },
            Ok(Found::Nothing(outcome)) => break outcome,
            Err(error) => break Outcome::NotStarted(FileError::new(jobs.spool_path(), &error)),
        }
    };
    channel.report_login_files();
    let _ = channel.send(&FromAgent::Ended(outcome));
}
