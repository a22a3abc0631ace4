//! The agents that refit can put on a node.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, io};

use super::{agent_dir, identity};

/// The machine, identity and bytes of each, from `build.rs`.
const EMBEDDED: &[(&str, &str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/agents.rs"));

/// By the name that `uname -m` gives. Those that the user supplies come first.
static AGENTS: LazyLock<Result<Vec<Binary>, String>> = LazyLock::new(|| {
    if env::var_os("REFIT_NO_AGENT").is_some_and(|value| !value.is_empty()) {
        return Ok(Vec::new());
    }
    let mut agents = match env::var_os("REFIT_AGENT_DIR") {
        Some(folder) => supplied(Path::new(&folder))
            .map_err(|error| format!("REFIT_AGENT_DIR: {}: {error}", folder.display()))?,
        None => Vec::new(),
    };
    agents.extend(EMBEDDED.iter().map(|&(machine, identity, bytes)| Binary {
        machine: machine.to_owned(),
        bytes: bytes.into(),
        identity: identity.to_owned(),
    }));
    Ok(agents)
});

pub struct Binary {
    machine: String,
    pub bytes: Cow<'static, [u8]>,
    /// From [`identity::of`].
    pub identity: String,
}

impl Binary {
    /// What `uname -sm` prints on the nodes that it is for.
    pub fn system(&self) -> String {
        format!("Linux {}", self.machine)
    }
}

pub fn all() -> io::Result<&'static [Binary]> {
    AGENTS.as_deref().map_err(|reason| io::Error::other(reason.clone()))
}

fn supplied(folder: &Path) -> io::Result<Vec<Binary>> {
    let agents = agent_dir::read(folder)?.into_iter().map(|(machine, bytes)| Binary {
        machine,
        identity: identity::of(&bytes),
        bytes: bytes.into(),
    });
    Ok(agents.collect())
}
