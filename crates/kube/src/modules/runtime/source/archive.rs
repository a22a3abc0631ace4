//! containerd from upstream's release archive, which is read on the jump host.

use std::io::{self, Seek};

use flate2::read::GzDecoder;
use refit_module::Failure;
use refit_value::map;

use super::{Source, executable};
use crate::Version;
use crate::modules::binaries::{Release, architecture};

const UPSTREAM: &str = "https://github.com/containerd/containerd/releases/download";

impl Source<'_> {
    /// Gives the folder that has the programs.
    pub(super) fn unpack_archive(&self, version: Version, folder: &str) -> Result<String, Failure> {
        let (cx, host) = (self.cx, &self.machine.host);
        let Some(place) = &self.settings.archives_from else {
            return Err(Failure::new(format!(
                "{} on {} is from no package; set containerd_archives_from to {UPSTREAM}, or to a \
                 URL or a folder that is laid out like it",
                self.installation.program(),
                self.machine.name
            )));
        };
        let release = Release::at(cx, place, map! { "ca_file" => self.settings.ca_file.clone() })?;
        let path = format!("v{version}/containerd-{version}-linux-{}.tar.gz", architecture(cx)?);
        let checksum = release.checksum_in(cx, &format!("{path}.sha256sum"))?;
        let unreadable = |error: io::Error| Failure::new(format!("{path}: {error}"));

        // Nothing of it reaches the node before the checksum is confirmed.
        let (_, mut content) = release.open(cx, &path, &checksum)?;
        let mut verified = tempfile::tempfile().map_err(unreadable)?;
        io::copy(&mut content, &mut verified).map_err(unreadable)?;
        host.staging(|| {
            verified.rewind().map_err(unreadable)?;
            for entry in
                tar::Archive::new(GzDecoder::new(&verified)).entries().map_err(unreadable)?
            {
                let mut entry = entry.map_err(unreadable)?;
                let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                let name = name.trim_start_matches("./").strip_prefix("bin/");
                let name =
                    name.filter(|it| entry.header().entry_type().is_file() && !it.contains('/'));
                if let Some(name) = name {
                    let target = format!("{folder}/{name}");
                    host.commit(&host.stage_from(&target, &mut entry)?, &target, executable())?;
                }
            }
            Ok(folder.to_owned())
        })
    }
}
