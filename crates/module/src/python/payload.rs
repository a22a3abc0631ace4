//! The files of a module that uses Ansible's shared code. They are packed once a run, and serve
//! every task and host. `node/` is the program that runs them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use refit_host::{Command, Part};
use refit_python::Ansible;
use refit_value::{Map, Value, map};
use serde::Deserialize;

/// The first part of every preamble. Each file may import those before it.
static PROGRAM: LazyLock<Part> = LazyLock::new(|| {
    let files = serde_json::json!([
        ["refit_tree", include_str!("node/refit_tree.py")],
        ["refit_imports", include_str!("node/refit_imports.py")],
        ["refit_task", include_str!("node/refit_task.py")],
        ["refit_server", include_str!("node/refit_server.py")],
    ]);
    // The id of a module's file has 63 bits.
    Part { id: u64::MAX, text: format!("{files}\n").into() }
});

/// Modules share most of their files, so each is packed and held only once.
static FILES: LazyLock<Mutex<HashMap<u64, Arc<str>>>> = LazyLock::new(Mutex::default);

#[derive(Deserialize)]
pub struct Payload {
    parts: Vec<Part>,
    /// Tells the node's program which module to run, and how.
    call: String,
    /// The module changes `sys.path`, so it may want other libraries than a server has imported.
    needs_new_python: bool,
}

impl Payload {
    /// Gives nothing for a script or a binary.
    pub fn pack(ansible: &Ansible, module: Map) -> Result<Option<Self>, refit_python::Error> {
        let known: Value = FILES.lock().keys().map(|id| Value::from(id.cast_signed())).collect();
        let mut payload: Option<Self> =
            ansible.request("packing.payload", module.with("known", known))?;
        let mut files = FILES.lock();
        for part in payload.iter_mut().flat_map(|payload| &mut payload.parts) {
            part.text = Arc::clone(files.entry(part.id).or_insert_with(|| Arc::clone(&part.text)));
        }
        Ok(payload)
    }

    pub fn command(&self, mut argv: Vec<String>, arguments: Map) -> serde_json::Result<Command> {
        argv.extend(["-c", include_str!("node/boot.py")].map(String::from));
        let mut stdin = format!("{}\n", self.call).into_bytes();
        serde_json::to_writer(&mut stdin, &map! { "ANSIBLE_MODULE_ARGS" => arguments })?;
        let preamble = [&*PROGRAM].into_iter().chain(&self.parts).cloned().collect();
        let mut command = Command { argv, preamble, stdin, ..Command::default() };
        if self.needs_new_python {
            command.inline_preamble();
        }
        Ok(command)
    }
}
