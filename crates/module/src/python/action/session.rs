//! What an action plugin does on its node, through the host's open connection.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use refit_host::{Attributes, Command, Host, Target};
use refit_python::{from_bytes, to_bytes};
use refit_value::bytes::{from_text, to_text};
use refit_value::{Map, Value, map};

use super::journal::{Calls, digest, done_earlier, note_done};
use super::{is_connection_lost, modules};
use crate::{Cause, Context, Failure, Purpose};

/// One run of a plugin.
pub struct Session<'a, 'b> {
    cx: &'a Context<'b>,
    target: Target,
    calls: Calls,
    /// The plugin's temporary folders. They last until the task ends, even if the plugin removes
    /// one, because a resumed plugin may read what an earlier command left there.
    folders: Vec<String>,
    /// How many of the first folders were left to jobs. As in Ansible, a job removes its own.
    left_to_jobs: usize,
    /// The last failure of the connection. A plugin may expect one, as after a shutdown.
    pub lost: Option<Failure>,
    /// What ends the task, whatever the plugin makes of it: a timeout, a signal, or the journal.
    pub ending: Option<Failure>,
}

pub fn text(fields: &Map, key: &str) -> String {
    fields.get(key).map(Value::to_string).unwrap_or_default()
}

pub fn flag(fields: &Map, key: &str) -> bool {
    fields.get(key).is_some_and(Value::is_truthy)
}

impl<'a, 'b> Session<'a, 'b> {
    pub fn new(cx: &'a Context<'b>, target: Target) -> Self {
        Self {
            cx,
            target,
            calls: Calls::default(),
            folders: Vec::new(),
            left_to_jobs: 0,
            lost: None,
            ending: None,
        }
    }

    pub fn answer(&mut self, question: &str, fields: &Map) -> Result<Value, String> {
        if question != "node" {
            return self.cx.templar.answer(question, fields);
        }
        if let Some(failure) = &self.ending {
            return Err(failure.message.clone());
        }
        let failure = match self.work(fields) {
            Ok(value) => return Ok(map! { "value" => value }.into()),
            Err(failure) => failure,
        };
        let message = failure.message.clone();
        if is_connection_lost(&failure) {
            self.lost = Some(failure);
            return Ok(map! { "unreachable" => message }.into());
        }
        if !matches!(failure.cause, Cause::Failed | Cause::Outdated) {
            self.ending = Some(failure);
        }
        Err(message)
    }

    pub fn remove_folders(&self) {
        for folder in &self.folders[self.left_to_jobs..] {
            // Without the deadline, so that this also works after a timeout.
            let host = self.cx.engine.host(None);
            if let Err(failure) = host.and_then(|host| Ok(host.remove(folder, true)?)) {
                self.cx.remark(format!("cannot remove {folder}: {}", failure.message));
            }
        }
    }

    fn work(&mut self, fields: &Map) -> Result<Value, Failure> {
        let (cx, path) = (self.cx, text(fields, "path"));
        match text(fields, "work").as_str() {
            "module" => return self.module(fields),
            "command" => return self.command(fields),
            "make_folder" => return self.make_folder(),
            "expand_home" => return Ok(cx.host()?.expand_home(&path)?.into()),
            "put" => self.put(&text(fields, "local"), &path)?,
            "fetch" => self.fetch(&path, &text(fields, "local"))?,
            "make_executable" => {
                let mut command = Command::new(["chmod", "--", "u+x"]);
                let paths = fields.get("paths").into_iter().flat_map(Value::one_or_many);
                command.argv.extend(paths.map(Value::to_string));
                cx.query(command)?.or_fail("cannot make the plugin's files executable")?;
            }
            "reset" => cx.host()?.reset(),
            other => return Err(Failure::new(format!("a plugin cannot ask for `{other}`"))),
        }
        Ok(Value::Null)
    }

    fn module(&mut self, fields: &Map) -> Result<Value, Failure> {
        let folders = &self.folders[self.left_to_jobs..];
        let result = modules::run(fields, &self.target, &mut self.calls, folders, self.cx)?;
        let may_be_job = flag(fields, "as_job") && !flag(fields, "on_jump_host");
        if may_be_job && result.get("ansible_job_id").is_some() {
            self.left_to_jobs = self.folders.len();
        }
        Ok(result)
    }

    fn command(&self, fields: &Map) -> Result<Value, Failure> {
        let (cx, script) = (self.cx, text(fields, "script"));
        let host = if flag(fields, "become") { cx.host()? } else { self.login(&script)? };
        let stdin = fields.get("input").map(to_bytes).unwrap_or_default();
        let words = [script.clone(), to_text(&stdin)];
        let command = Command::new([text(fields, "shell"), "-c".to_owned(), script]);
        let line = cx.command_line(&command.argv);
        let command = cx.once(&host, Purpose::Plugin(&words), Command { stdin, ..command })?;
        // As in Ansible, it is up to the plugin to pass the task's `environment` on.
        let command = Command { env: Vec::new(), ..command };
        let ran =
            cx.logged(&line, |output| host.run(&command, output))?.whole("the plugin's command")?;
        let [stdout, stderr] = [&ran.stdout, &ran.stderr].map(|it| from_bytes(&from_text(it)));
        Ok(vec![Value::from(ran.exit.rc()), stdout, stderr].into())
    }

    /// The host without `become`, unless `text` names a temporary folder, which only the task's
    /// account can open.
    fn login(&self, text: &str) -> Result<Arc<dyn Host>, Failure> {
        if self.is_about_folder(text) {
            return self.cx.host();
        }
        let host = self.cx.engine.host_at(&Target { escalation: None, ..self.target.clone() });
        Ok(self.cx.deadline.map(|deadline| host.until(deadline)).unwrap_or(host))
    }

    fn is_about_folder(&self, text: &str) -> bool {
        self.folders.iter().any(|folder| text.contains(folder.as_str()))
    }

    /// The name is the same after a resume, so the commands that mention it are recognised.
    fn make_folder(&mut self) -> Result<Value, Failure> {
        let (cx, step) = (self.cx, self.cx.step);
        let run = cx.variable("refit_run_id")?.unwrap_or_else(|| std::process::id().into());
        let item = step.item.as_ref().map(|item| item.index);
        let call = (run.to_string(), step.host.as_str(), step.task.number, item, step.attempt);
        let name = digest(call);
        let (host, number) = (cx.host()?, self.folders.len());
        let path = format!("{}/action-tmp-{name}-{number}", host.session()?.folder);
        host.make_directory(&path, Attributes::with_mode(0o700))?;
        self.folders.push(path.clone());
        Ok(format!("{path}/").into())
    }

    /// As with sftp, an existing file keeps its mode and owner, and a new one gets the source's mode.
    fn put(&mut self, local: &str, path: &str) -> Result<(), Failure> {
        let (host, journal) = (self.login(path)?, self.cx.journal);
        let key = self.calls.key(&[path.to_owned()]);
        // A temporary file may be gone, and do no harm if it comes back.
        if done_earlier(journal, &key).is_some()
            && (!self.is_about_folder(path) || host.stat(path)?.is_some())
        {
            return Ok(());
        }
        let unreadable = |error| Failure::new(format!("cannot read {local}: {error}"));
        let mut file = File::open(local).map_err(unreadable)?;
        let mode = file.metadata().map_err(unreadable)?.permissions().mode();
        let mut attributes = Attributes::with_mode(mode & 0o777 & !host.session()?.umask);
        if !self.is_about_folder(path) {
            journal.note_change()?;
            if let Some(old) = host.stat(path)? {
                let (uid, gid) = (Some(old.uid), Some(old.gid));
                attributes = Attributes { uid, gid, ..Attributes::with_mode(old.mode) };
            }
        }
        let staged = host.stage_from(path, &mut file)?;
        host.commit(&staged, path, attributes)?;
        note_done(journal, &key, true)
    }

    fn fetch(&self, path: &str, local: &str) -> Result<(), Failure> {
        let host = self.login(path)?;
        if host.stat(path)?.is_none() {
            return Err(Failure::new(format!("cannot fetch {path}: it does not exist")));
        }
        let mut file = File::create(local)
            .map_err(|error| Failure::new(format!("cannot write {local}: {error}")))?;
        Ok(host.download(path, &mut file).map(drop)?)
    }
}
