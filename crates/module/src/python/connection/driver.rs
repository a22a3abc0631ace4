//! Runs a connection plugin for one host, in `bridge/refit_relay.py` and `refit_connection_plugins.py`.

use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{mem, process, thread};

use parking_lot::Mutex;
use refit_host::{Become, Driver, Executed, HostError, RelayPipes, SshFault};
use refit_python::{Ansible, Dedicated, Error, RELAY_SCRIPT, answer_nothing, to_bytes};
use refit_value::{Map, Value, map};

use crate::python::action;

/// For a plugin's `close`.
const TIME_TO_CLOSE: Duration = Duration::from_secs(5);

pub struct PluginDriver {
    ansible: Arc<Ansible>,
    name: &'static str,
    settings: Map,
    /// The latest task, and the idle processes that hold a connection for its `raw`.
    kept: Mutex<(String, Vec<Dedicated>)>,
}

impl PluginDriver {
    pub fn new(ansible: &Arc<Ansible>, name: &'static str, settings: Map) -> Self {
        Self { ansible: Arc::clone(ansible), name, settings, kept: Mutex::default() }
    }

    /// A connection from an earlier task may not have survived it.
    pub fn begin_task(&self, task: &str) {
        if mem::replace(&mut self.kept.lock().0, task.to_owned()) != task {
            self.disconnect();
        }
    }

    fn failure(&self, error: &Error) -> HostError {
        match error {
            Error::TimedOut => HostError::TimedOut,
            Error::Interrupted => HostError::Interrupted,
            _ => HostError::Plugin { name: self.name, reason: error.to_string() },
        }
    }
}

impl Driver for PluginDriver {
    fn relay(&self, line: &str, pipes: &RelayPipes) -> Result<(), HostError> {
        let path = |pipe: &dyn AsRawFd| format!("/proc/{}/fd/{}", process::id(), pipe.as_raw_fd());
        let pipes = map! {
            "input" => path(&pipes.input),
            "output" => path(&pipes.output),
            "errors" => path(&pipes.errors),
            "status" => path(&pipes.status),
            "lifeline" => path(&pipes.lifeline),
        };
        let request = map! {
            "settings" => self.settings.clone(),
            "script" => RELAY_SCRIPT,
            "line" => line,
            "pipes" => pipes,
        };
        self.ansible.request("relay.start", request).map_err(|error| self.failure(&error))
    }

    fn execute(
        &self,
        line: &str,
        escalation: Option<&Become>,
        wants_end: &dyn Fn() -> bool,
    ) -> Result<Option<Executed>, HostError> {
        let idle = self.kept.lock().1.pop();
        let python = idle.map_or_else(|| self.ansible.dedicated("connection_plugins"), Ok);
        let mut python = python.map_err(|error| self.failure(&error))?;
        let request = map! {
            "settings" => self.settings.clone(),
            "line" => line,
            "become" => escalation.map(action::escalation),
        };
        let reply = match converse_until(&mut python, request, wants_end) {
            Err(Error::Interrupted) => return Ok(None),
            reply => reply.map_err(|error| self.failure(&error))?,
        };
        if let Some(reason) = reply.get("unreachable").map(Value::to_string) {
            return Err(HostError::Unreachable { via: self.name, cause: SshFault::Other, reason });
        }
        self.kept.lock().1.push(python);
        let printed = |stream| reply.get(stream).map(to_bytes).unwrap_or_default();
        let code = reply.get("code").and_then(Value::to_int).and_then(|it| it.try_into().ok());
        Ok(Some(Executed {
            code: code.unwrap_or(1),
            stdout: printed("stdout"),
            stderr: printed("stderr"),
        }))
    }

    fn reset(&self) -> Result<(), HostError> {
        let reply = self.ansible.request("connection_plugins.reset", self.settings.clone());
        reply.map_err(|error| self.failure(&error))
    }

    fn disconnect(&self) {
        let idle = mem::take(&mut self.kept.lock().1);
        for mut python in idle {
            python.patience = Some(TIME_TO_CLOSE);
            python.finish();
        }
    }
}

fn converse_until(
    python: &mut Dedicated,
    request: Map,
    wants_end: &dyn Fn() -> bool,
) -> Result<Value, Error> {
    let (kill, (sender, replies)) = (python.killer(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || {
            drop(sender.send(python.converse(
                "connection_plugins.execute",
                request,
                answer_nothing,
            )));
        });
        loop {
            match replies.recv_timeout(Duration::from_millis(50)) {
                Ok(reply) => return reply,
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
                Err(RecvTimeoutError::Timeout) if wants_end() => kill(),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    })
}
