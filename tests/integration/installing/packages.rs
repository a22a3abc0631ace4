//! What `scripts/package` builds, each installed in a root of its own.

use std::path::Path;

use super::{CHECKOUT, shell};
use crate::images::site::{Ending, Site};
use crate::support::arm64::Arm64;
use crate::support::cache;
use crate::support::project::Output;

/// A site whose jump host is a `system` of the script `jump-host`, with the packages in its current folder.
fn site_on(system: &str) -> Site {
    let mut site = Site::new();
    shell(&site.path(""), r#""$0/scripts/package" ."#);
    let home = site.project.home();
    let (project, caches) = (home.parent().unwrap(), cache().with_file_name(""));
    let shared = format!("{}:{}", project.display(), site.node.path("").display());
    let words = [
        &format!("XDG_CACHE_HOME={}", caches.display()),
        &format!("{CHECKOUT}/tests/integration/installing/jump-host"),
        system,
        &format!("{}/disk", project.display()),
        &shared,
    ];
    let enter = shlex::try_join(words).unwrap();
    let path = "PATH=$HOME/.local/bin:/usr/bin:/usr/sbin";
    site.write("enter", format!("#!/bin/sh\nexec env {enter} /usr/bin/env {path} \"$@\""));
    site.write("refit", "#!/bin/sh\nexec ./enter refit \"$@\"");
    site.project.binary = site.path("refit");
    site
}

#[track_caller]
fn on_jump_host(site: &Site, script: &str) -> Output {
    let mut command = site.project.program(site.path("enter"));
    let output = Output::from(command.args(["sh", "-ec", script]).output().unwrap());
    output.succeeds();
    output
}

/// With the node as it is, and then as an arm64 one whose home folder still has the other agent.
fn assert_mirrors_images_with_both_agents(site: &Site) {
    site.run(&["push_k8s_images", "-v"]).changes().says("using the agent (uploaded)");
    site.assert_release_mirrored();

    let arm64 = Arm64::emulate();
    arm64.convert(&site.node);
    for how in ["uploaded", "cached"] {
        let starts = arm64.starts();
        site.run(&["push_k8s_images", "-v"])
            .changes_nothing()
            .says(&format!("using the agent ({how})"));
        assert!(arm64.starts() > starts);
    }
}

fn pipx_install(site: &Site, extra: &str) {
    let wheels = cache().join("old-system/wheels");
    let offline = format!("PIP_NO_INDEX=1 PIP_FIND_LINKS='{}'", wheels.display());
    let install = format!(r#"{offline} pipx install "$(echo ./refit-*.whl){extra}""#);
    on_jump_host(site, &format!("getconf GNU_LIBC_VERSION; {install}")).says("glibc 2.28");
}

#[test]
#[ignore = "makes a release build: scripts/test --full runs it"]
fn the_deb_installs_on_debian_and_mirrors_images() {
    let site = site_on("debian");
    let script = "dpkg --install refit_*.deb; refit --version; dpkg --listfiles refit
        zcat /usr/share/man/man1/refit-run.1.gz";
    let installed = on_jump_host(&site, script);
    for part in [env!("CARGO_PKG_VERSION"), r"\-\-start\-at\-task", "completions/refit", "_refit"] {
        installed.says(part);
    }
    assert_mirrors_images_with_both_agents(&site);
}

#[test]
#[ignore = "makes a release build: scripts/test --full runs it"]
fn the_tarball_mirrors_images_on_an_old_glibc() {
    let site = site_on("old");
    let script = "getconf GNU_LIBC_VERSION
        mkdir -p ~/.local; tar -C ~/.local --strip-components 1 -xzf refit-*.tar.gz
        test -f ~/.local/share/man/man1/refit.1.gz; ~/.local/libexec/refit/ansible-galaxy --version";
    on_jump_host(&site, script).says("glibc 2.28").says("this is refit");
    assert_mirrors_images_with_both_agents(&site);
}

const MODULE: &str = "#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(answer=6 * 7)
";
const USES_MODULE: &str = "{reckon: {}, register: it}, \
    {debug: {msg: 'got {{ it.answer }} with {{ ansible_playbook_python }}'}}";

#[test]
#[ignore = "makes a release build: scripts/test --full runs it"]
fn the_wheel_installs_with_pipx_on_an_old_glibc_and_mirrors_images() {
    let site = site_on("old");
    pipx_install(&site, "");
    assert_mirrors_images_with_both_agents(&site);
    site.write("library/reckon.py", MODULE);
    let without_extra = site.tasks(USES_MODULE, &[]);
    assert_ne!(without_extra.says("ansible-core is not on PATH").code, Some(0));
}

#[test]
#[ignore = "makes a release build: scripts/test --full runs it"]
fn the_wheel_with_its_extra_runs_a_python_module() {
    let site = site_on("old");
    pipx_install(&site, "[ansible-core]");
    let script = "command -v ansible-playbook || dirname $(readlink -f ~/.local/bin/refit)";
    let python = Path::new(on_jump_host(&site, script).stdout.trim()).join("python3");
    site.write("library/reckon.py", MODULE);
    site.tasks(USES_MODULE, &[]).succeeds().says(&format!("got 42 with {}", python.display()));
}
