//! The installations of ansible-core that `scripts/setup` makes.

use std::env;
use std::path::PathBuf;

use super::{Project, cache};

#[derive(Clone, Copy, Debug)]
pub enum Core {
    Oldest,
    /// The only one with collections of its own. The others borrow them.
    Usual,
    Newest,
}

impl Core {
    /// The one that `REFIT_TEST_CORE` names.
    pub fn chosen() -> Self {
        match env::var("REFIT_TEST_CORE").as_deref() {
            Ok("oldest") => Self::Oldest,
            Ok("newest") => Self::Newest,
            Ok(other) => panic!("REFIT_TEST_CORE is `oldest` or `newest`, not `{other}`"),
            Err(_) => Self::Usual,
        }
    }

    pub fn bin(self) -> PathBuf {
        let folder = cache().join(match self {
            Self::Oldest => "ansible-oldest/bin",
            Self::Usual => "ansible/bin",
            Self::Newest => "ansible-newest/bin",
        });
        let is_installed = folder.join("ansible-playbook").exists();
        assert!(is_installed, "this test needs {}: run scripts/setup", folder.display());
        folder
    }

    pub fn path(self) -> String {
        format!("{}:/usr/bin:/bin", self.bin().display())
    }

    pub fn on(self, project: Project) -> Project {
        project.env("PATH", self.path())
    }
}

/// Puts ansible-core on the project's `PATH`.
pub fn with_ansible(project: Project) -> Project {
    Core::chosen().on(project)
}

/// The machine may have ansible-core in `/usr/bin`.
pub fn without_ansible(project: Project) -> Project {
    project.env("PATH", "/nonexistent")
}
