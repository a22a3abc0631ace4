//! The README's commands, on a machine that lacks what they cannot install.

use super::CHECKOUT;
use crate::support::Project;
use crate::support::project::Output;

#[test]
fn each_script_names_all_that_it_lacks_before_it_installs_anything() {
    let project = Project::new()
        .script("bin/cargo", "#!/bin/sh\n")
        .script("bin/rustc", "#!/bin/sh\necho 'rustc 1.63.0'\n");
    for program in ["bash", "dirname", "readlink", "realpath", "sed", "sort", "uname", "unshare"] {
        let link = project.path("bin").join(program);
        std::os::unix::fs::symlink(format!("/usr/bin/{program}"), link).unwrap();
    }
    for script in ["demo", "test", "package"] {
        let mut command = project.program(format!("{CHECKOUT}/scripts/{script}"));
        let output = Output::from(command.env("PATH", project.path("bin")).output().unwrap());
        let rust = format!("Rust {}, and this is rustc 1.63.0", env!("CARGO_PKG_RUST_VERSION"));
        output.exits(1).says(&rust).says("as Debian names them: build-essential");
        assert_eq!(output.stderr.contains("micromamba"), script != "demo", "{}", output.stderr);
        assert!(!project.home().join(".cache").exists());
    }
}
