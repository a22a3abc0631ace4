//! Makes the command that runs a module, with as few requests to ansible-core as its kind allows.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use parking_lot::Mutex;
use refit_host::{Attributes, Command};
use refit_python::Ansible;
use refit_value::{Map, map};
use serde::Deserialize;

use super::Found;
use super::payload::Payload;
use super::source::Source;
use crate::{Context, Failure, Scratch};

pub struct Packer {
    ansible: Arc<Ansible>,
    name: String,
    /// Names the module in a request.
    module: Map,
    packed: OnceLock<Packed>,
    /// One host packs, and the others wait for it.
    turn: Mutex<()>,
}

struct Packed {
    source: Source,
    payload: Option<Payload>,
}

/// A script or a binary, packed for one task.
#[derive(Deserialize)]
struct Program {
    /// In base64.
    content: String,
    is_binary: bool,
    /// For a module that reads them from a file. Any other has them inside `content`.
    arguments: Option<String>,
}

impl Packer {
    pub fn new(Found { name, path, .. }: &Found, ansible: &Arc<Ansible>) -> Self {
        Self {
            ansible: Arc::clone(ansible),
            name: name.clone(),
            module: map! { "name" => name, "path" => path.as_path() },
            packed: OnceLock::new(),
            turn: Mutex::default(),
        }
    }

    /// A module that reads its arguments from a file also gets a private folder.
    pub fn command(
        &self,
        given: &Map,
        cx: &Context<'_>,
    ) -> Result<(Command, Option<Scratch>), Failure> {
        let Packed { source, payload } = match self.packed.get() {
            Some(packed) => packed,
            None => self.pack_during_login(given, cx)?,
        };
        source.learn_secrets(given, cx);
        let (interpreter, arguments) = (source.interpreter(cx)?, source.arguments(given, cx)?);
        if let Some(payload) = payload {
            let command = payload.command(interpreter, arguments);
            return Ok((command.map_err(|error| self.failure(error))?, None));
        }
        let request = self.module.clone().with("arguments", arguments);
        let program = self.ansible.request("packing.program", request);
        self.stage(program.map_err(|error| self.failure(error))?, interpreter, cx)
    }

    fn pack_during_login(&self, given: &Map, cx: &Context<'_>) -> Result<&Packed, Failure> {
        let host = cx.host()?;
        thread::scope(|scope| {
            let login = thread::Builder::new().spawn_scoped(scope, || host.session());
            let packed = self.pack(cx).map_err(|error| self.failure(error))?;
            // Also if the login fails.
            packed.source.learn_secrets(given, cx);
            login.ok().and_then(|login| login.join().ok()).transpose()?;
            Ok(packed)
        })
    }

    fn pack(&self, cx: &Context<'_>) -> Result<&Packed, refit_python::Error> {
        let _turn = match cx.deadline {
            Some(end) => self.turn.try_lock_until(end).ok_or(refit_python::Error::TimedOut)?,
            None => self.turn.lock(),
        };
        if let Some(packed) = self.packed.get() {
            return Ok(packed);
        }
        let source = self.ansible.request("modules.inspect", self.module.clone())?;
        let payload = Payload::pack(&self.ansible, self.module.clone())?;
        Ok(self.packed.get_or_init(|| Packed { source, payload }))
    }

    fn stage(
        &self,
        program: Program,
        interpreter: Vec<String>,
        cx: &Context<'_>,
    ) -> Result<(Command, Option<Scratch>), Failure> {
        let content = BASE64_STANDARD.decode(program.content).map_err(|it| self.failure(it))?;
        let mut command = Command::new(if program.is_binary { Vec::new() } else { interpreter });
        let Some(arguments) = program.arguments else {
            return Ok((Command { stdin: content, ..command }, None));
        };
        let folder = Scratch::new(cx, None, true)?;
        for (name, content) in [("module", content), ("arguments", arguments.into_bytes())] {
            let path = format!("{}/{name}", folder.path);
            cx.host()?.write(&path, content, Attributes::with_mode(0o700))?;
            command.argv.push(path);
        }
        Ok((command, Some(folder)))
    }

    fn failure(&self, error: impl Display) -> Failure {
        Failure::new(format!("cannot pack {}: {error}", self.name))
    }
}
