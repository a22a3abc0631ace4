//! From a login to a working session: become the account, then run the agent, uploading it if need be.

mod agent_dir;
mod binary;
mod dialogue;
mod escalate;
mod identity;
mod scripts;

use std::sync::Arc;
use std::time::Duration;

pub use dialogue::Dialogue;
use refit_agent::protocol::VERSION;

use super::agent::Agent;
use super::backend::{Backend, Fault};
use super::login::Login;
use super::quote::join;
use super::shell::Shell;
use super::{Become, HostError, Target};

/// The timeout of each step after the login.
const PATIENCE: Duration = Duration::from_mins(1);

pub fn start(login: &Arc<Login>, target: &Target) -> Result<Arc<dyn Backend>, HostError> {
    let marker = format!("refit{:016x}", fastrand::u64(..));
    let folders = scripts::folders(target.remote_tmp.as_deref());
    let script = scripts::warm(&marker, &folders, binary::all()?);
    let mut dialogue = open_as(login, target.escalation.as_ref(), &script, &marker)?;
    let mut answer = ask(&mut dialogue, "")?;
    let mut how = "cached";
    if let Some(system) = answer.strip_prefix("shell") {
        answer = match install(&mut dialogue, &folders, system.trim())? {
            Installed::Running(answer) => answer,
            Installed::Not { reason, folder } => {
                return fall_back(login, target, dialogue, &reason, folder);
            }
        };
        how = "uploaded";
    }
    if answer != format!("agent {VERSION}") {
        return Err(HostError::protocol(format!(
            "expected an agent of protocol {VERSION}, and got {answer:?}"
        )));
    }
    let patience = target.route.patience().unwrap_or(Duration::MAX);
    let agent = Agent::greet(dialogue, patience, &login.contact)?;
    login.note(&format!("using the agent ({how}) as {}", agent.session().user));
    Ok(Arc::new(agent))
}

/// A new session, in which `/bin/sh` runs `script` as the account.
pub fn open_as(
    login: &Login,
    escalation: Option<&Become>,
    script: &str,
    marker: &str,
) -> Result<Dialogue, HostError> {
    let line = match escalation {
        Some(escalation) => escalation.line(script, marker),
        None => format!("exec {}", join(["/bin/sh", "-c", script])),
    };
    let mut dialogue = login.open(&format!("echo {marker}:login; {line}"), marker)?;
    if let Some(escalation) = escalation {
        escalation.authenticate(&mut dialogue)?;
    }
    Ok(dialogue)
}

fn fall_back(
    login: &Arc<Login>,
    target: &Target,
    dialogue: Dialogue,
    reason: &str,
    folder: Option<String>,
) -> Result<Arc<dyn Backend>, HostError> {
    let no_folder = "the account can write to no private folder; set ansible_remote_tmp";
    let folder = folder.ok_or_else(|| HostError::NoShell { reason: no_folder.into() })?;
    let shell = Shell::start(dialogue, &folder, Arc::clone(login), target.escalation.clone())
        .map_err(|fault| match fault {
            Fault::Lost(reason) => HostError::unreachable(reason),
            Fault::Failed(error) => error,
        })?;
    login.note(&format!("using the shell fallback as {}, because {reason}", shell.session().user));
    Ok(Arc::new(shell))
}

enum Installed {
    /// With the agent's first line.
    Running(String),
    /// With the first folder that is fit to keep a spool.
    Not { reason: String, folder: Option<String> },
}

fn install(
    dialogue: &mut Dialogue,
    folders: &[String],
    system: &str,
) -> Result<Installed, HostError> {
    let agent = binary::all()?.iter().find(|agent| agent.system() == system);
    let (mut reason, mut first_private) = ("no private folder allows execution".to_owned(), None);
    for folder in folders {
        let state = ask(dialogue, scripts::prepare(&dialogue.marker, folder))?;
        if state == "unusable" {
            continue;
        }
        first_private.get_or_insert_with(|| folder.clone());
        let Some(agent) = agent else {
            reason = format!("there is no agent for {system}");
            break;
        };
        if state == "ready" {
            ask(dialogue, scripts::install(agent))?;
            match ask(dialogue, &agent.bytes)? {
                answer if answer == "failed" => {
                    let words = dialogue.transport.output.get_mut().last_words();
                    reason = format!(
                        "the agent could not be installed: {}",
                        words.lines().last().unwrap_or_default()
                    );
                }
                answer => return Ok(Installed::Running(answer)),
            }
        }
    }
    Ok(Installed::Not { reason, folder: first_private })
}

fn ask(dialogue: &mut Dialogue, input: impl AsRef<[u8]>) -> Result<String, HostError> {
    dialogue.send(input);
    dialogue.next(PATIENCE).map_err(|error| dialogue.failure(&error))
}
