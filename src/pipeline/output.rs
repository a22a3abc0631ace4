//! The files that report a run's outcome: `--junit`, `--summary` and `--prometheus`.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use refit_config::AtomicFile;
use refit_record::digest::Digest;
use refit_value::source::Diagnostic;
use rustix::fs::{Access, access};

use crate::flags::PipelineFlags;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Junit,
    Summary,
    Prometheus,
}

pub struct Output<'a> {
    kind: Kind,
    path: &'a Path,
}

impl<'a> Output<'a> {
    pub fn wanted(flags: &'a PipelineFlags) -> impl Iterator<Item = Self> {
        let all = [
            (Kind::Junit, &flags.junit),
            (Kind::Summary, &flags.summary),
            (Kind::Prometheus, &flags.prometheus),
        ];
        all.into_iter().filter_map(|(kind, path)| Some(Self { kind, path: path.as_deref()? }))
    }

    pub fn prepare(&self) -> Result<(), Diagnostic> {
        let check = || -> io::Result<()> {
            fs::create_dir_all(self.folder())?;
            if self.path.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let is_reused = self.path.exists() && !self.is_replaced();
            Ok(access(if is_reused { self.path } else { self.folder() }, Access::WRITE_OK)?)
        };
        check().map_err(|error| self.fault(error))
    }

    pub fn write(&self, digest: &Digest) -> Result<(), Diagnostic> {
        let write = || {
            let text = match self.kind {
                Kind::Junit => digest.junit().map_err(io::Error::other)?,
                Kind::Summary => digest.markdown(),
                Kind::Prometheus => {
                    digest.prometheus(&self.path.file_stem().unwrap_or_default().to_string_lossy())
                }
            };
            fs::create_dir_all(self.folder())?;
            if self.is_replaced() { self.replace(&text) } else { fs::write(self.path, text) }
        };
        write().map_err(|error| self.fault(error))
    }

    /// node_exporter may read its file at any moment, so that one is replaced atomically. A device
    /// or a link is written through instead, as the other outputs are.
    fn is_replaced(&self) -> bool {
        self.kind == Kind::Prometheus
            && fs::symlink_metadata(self.path).ok().is_none_or(|found| found.is_file())
    }

    fn replace(&self, text: &str) -> io::Result<()> {
        let new = AtomicFile::with_content(self.path, 0o600, text.as_bytes())?;
        // The collector must be able to read it, whatever the umask.
        new.file().set_permissions(Permissions::from_mode(0o644))?;
        new.commit()
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn fault(&self, error: io::Error) -> Diagnostic {
        let flag = match self.kind {
            Kind::Junit => "--junit",
            Kind::Summary => "--summary",
            Kind::Prometheus => "--prometheus",
        };
        Diagnostic::invalid(format!("{flag}: cannot write {}: {error}", self.path.display()))
    }
}
