//! The agents that refit can put on a node.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, io};

use super::identity;

/// Empty where none could be built.
const EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent"));
const EMBEDDED_IDENTITY: &str = include_str!(concat!(env!("OUT_DIR"), "/agent.identity"));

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
    if !EMBEDDED.is_empty() {
        let (machine, identity) = (env::consts::ARCH.to_owned(), EMBEDDED_IDENTITY.to_owned());
        agents.push(Binary { machine, bytes: EMBEDDED.into(), identity });
    }
    Ok(agents)
});

pub struct Binary {
    pub machine: String,
    pub bytes: Cow<'static, [u8]>,
    /// From [`identity::of`].
    pub identity: String,
}

pub fn all() -> io::Result<&'static [Binary]> {
    AGENTS.as_deref().map_err(|reason| io::Error::other(reason.clone()))
}

fn supplied(folder: &Path) -> io::Result<Vec<Binary>> {
    let mut agents = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(machine) =
            entry.file_name().to_str().and_then(|name| name.strip_prefix("refit-agent-"))
        {
            let bytes = fs::read(entry.path())?;
            let identity = identity::of(&bytes);
            agents.push(Binary { machine: machine.to_owned(), bytes: bytes.into(), identity });
        }
    }
    Ok(agents)
}
