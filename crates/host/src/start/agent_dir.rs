//! A folder of agents, each named `refit-agent-` and what `uname -m` prints. `build.rs` shares this file.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

/// The agents by their machine.
pub fn read(folder: &Path) -> io::Result<BTreeMap<String, Vec<u8>>> {
    let mut agents = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(machine) =
            entry.file_name().to_str().and_then(|name| name.strip_prefix("refit-agent-"))
        {
            agents.insert(machine.to_owned(), fs::read(entry.path())?);
        }
    }
    Ok(agents)
}
