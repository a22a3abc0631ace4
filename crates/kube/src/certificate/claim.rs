//! What stands in for the Lease while there is no API: a file on each machine that is being rescued.
//!
//! The last run to write it goes on, and any other stops at its next step. So a run that was killed
//! holds nobody up. The file also tells the next run that the rescue is unfinished.

use refit_host::Attributes;

use crate::{KubeError, Machine, lease};

const FOLDER: &str = "/var/lib/refit";
const PATH: &str = "/var/lib/refit/certificate-rescue";

pub struct Claim(String);

impl Claim {
    pub fn new() -> Self {
        Self(format!("{} pid {} #{:04x}", lease::operator(), std::process::id(), fastrand::u16(..)))
    }

    /// The run that has claimed the machine.
    pub fn holder(machine: &Machine) -> Result<Option<String>, KubeError> {
        Ok(machine.read(PATH)?)
    }

    pub fn take(&self, machine: &Machine) -> Result<(), KubeError> {
        machine.host.make_directory(FOLDER, Attributes::with_mode(0o755))?;
        Ok(machine.host.write(PATH, format!("{}\n", self.0), Attributes::with_mode(0o644))?)
    }

    pub fn confirm(&self, machine: &Machine) -> Result<(), KubeError> {
        let cause = match Self::holder(machine)? {
            Some(holder) if holder == self.0 => return Ok(()),
            Some(other) => format!("{other} has taken its rescue over"),
            None => "another run has finished its rescue".to_owned(),
        };
        KubeError::unless_blocked(
            format!("this run cannot go on with {}", machine.name),
            vec![cause],
        )
    }

    pub fn release(machine: &Machine) -> Result<(), KubeError> {
        Ok(machine.host.remove(PATH, false)?)
    }
}
