//! What Puppet's and Chef's own programs report. They take seconds, so each runs by itself.

use refit_host::Command;
use refit_module::{Context, Failure};
use refit_value::{Map, Value};

use super::snapshot::{Needs, Snapshot};

pub const FACTER: Needs = Needs::script(
    "section facter; (PATH=$PATH:/opt/puppetlabs/bin; command -v cfacter || command -v facter)",
);
pub const OHAI: Needs = Needs::script("section ohai; command -v ohai");

/// Each program, and the arguments to try it with.
const REPORTERS: [(&str, &[&[&str]]); 2] =
    [("facter", &[&["--puppet", "--json"], &["--json"]]), ("ohai", &[&[]])];

/// The facts of the programs that the snapshot found, each under its own prefix.
pub fn reported(cx: &Context<'_>, node: &Snapshot) -> Result<Map, Failure> {
    let mut facts = Map::new();
    for (name, attempts) in REPORTERS {
        let program = node.section(name);
        for arguments in attempts.iter().filter(|_| !program.is_empty()) {
            let ran = cx.query(Command::new([&[program][..], arguments].concat()))?;
            if !ran.exit.success() {
                continue;
            }
            match Value::from_json(&ran.stdout) {
                Ok(Value::Map(found)) => facts.extend(found.named().map(|(key, value)| {
                    (format!("{name}_{}", key.replace('-', "_")).into(), value.clone())
                })),
                _ => cx.warn(format!("{program} printed no JSON object, so its facts are missing")),
            }
            break;
        }
    }
    Ok(facts)
}
