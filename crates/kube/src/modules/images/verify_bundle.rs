use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use crate::modules::settings::given;
use crate::registry::{Archive, Digest, Error};

/// Checks an air-gap bundle or an image archive on the jump host.
///
/// With no checksum for the whole file, each file inside is checked against its own.
#[derive(Params)]
pub struct BundleVerify {
    /// The file.
    path: PathBuf,
    /// Its SHA-256. By default that in PATH.sha256, if it is there.
    checksum: Option<String>,
}

refit_module::register!(BundleVerify);

impl Module for BundleVerify {
    const NAMES: &[&str] = &["refit.k8s.bundle_verify"];

    fn run(self, _: &Context<'_>) -> ModuleResult {
        let beside = checksum_file(&self.path);
        let expected = match (given(self.checksum.as_ref()), fs::read_to_string(&beside)) {
            (Some(checksum), _) => Some(checksum.to_owned()),
            (None, Err(error)) if error.kind() == io::ErrorKind::NotFound => None,
            (None, read) => Some(read.map_err(|error| Error::file(&beside, error))?),
        };
        let Some(expected) = expected else {
            Archive::open(&self.path)?.verify()?;
            return Ok(Outcome::unchanged());
        };
        let (expected, actual) = (Digest::from_checksum(&expected)?, checksum_of(&self.path)?);
        if actual != expected {
            let path = self.path.display();
            return Err(Failure::new(format!(
                "{path} is damaged or another file: expected {expected}, got {actual}"
            )));
        }
        Ok(Outcome::unchanged().with("checksum", actual.to_string()))
    }
}

pub fn checksum_file(path: &Path) -> PathBuf {
    path.with_added_extension("sha256")
}

pub fn checksum_of(path: &Path) -> Result<Digest, Error> {
    File::open(path).and_then(Digest::of_reader).map_err(|error| Error::file(path, error))
}
