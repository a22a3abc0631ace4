//! Pulling through a real containerd, with no crictl.

use std::fs;

use serde_json::json;

use super::site::{Ending, Site};
use crate::support::Project;
use crate::support::registry::{PASSWORD, Registry, USER};
use crate::support::sshd::wait_until;

/// Makes the host a node whose runtime reaches registry.k8s.io through the local registry only.
pub fn site_with_containerd(password: &str) -> Site {
    let mut site = Site::with_local(Registry::with_password());
    site.set("local_registry_username", USER);
    site.set("local_registry_password", PASSWORD);
    site.upstream.add("pause:3.8");
    let (local, password) = (&site.local.address, json!(password));
    let configuration = format!(
        r#"version = 2
        root = "/run/containerd-root"
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "registry.k8s.io/pause:3.8"
        containerd.snapshotter = "native"
        registry.mirrors."registry.k8s.io".endpoint = ["http://{local}/v2/registry.k8s.io"]
        registry.configs."{local}".auth = {{ username = "{USER}", password = {password} }}"#
    );
    fs::write(site.node.path("containerd.toml"), configuration).unwrap();
    // containerd falls back to the upstream host, so a proxy that leads nowhere keeps it on loopback.
    site.node.exec(&format!(
        "command -v containerd || {{ echo 'this test needs containerd: run scripts/setup' >&2; exit 1; }}
        mkdir /etc/kubernetes && touch /etc/kubernetes/kubelet.conf && mount -t tmpfs tmpfs /var/lib
        env -i PATH=$PATH HTTPS_PROXY=http://{local} containerd --config containerd.toml >containerd.log 2>&1 &"
    ));
    let log = || fs::read_to_string(site.node.path("containerd.log")).unwrap_or_default();
    wait_until("containerd serves CRI", || {
        log().contains("Start streaming server") && log().contains("successfully booted")
    });
    site
}

pub fn images_on(site: &Site) -> String {
    site.node.exec("ctr -n k8s.io images list -q | grep -v sha256 | cut -d/ -f2- | xargs")
}

#[test]
fn a_control_plane_pulls_everything_with_the_runtimes_own_mirror_and_login() {
    let site = site_with_containerd(PASSWORD);
    site.run(&["push_k8s_images", "--check"]).changes().says("would_pull");
    site.run(&["push_k8s_images", "-e", "prepull_images=false"]).changes();
    assert_eq!(images_on(&site), "\n");

    site.push().changes();
    let expected = "coredns/coredns:v1.12.0 etcd:3.5.21-0 kube-apiserver:v1.33.4 kube-controller-manager:v1.33.4 \
                    kube-proxy:v1.33.4 kube-scheduler:v1.33.4 pause:3.10 pause:3.8\n";
    assert_eq!(images_on(&site), expected);
    site.push().changes_nothing();
}

#[test]
fn a_worker_pulls_no_static_pods_image_even_under_limit() {
    let site = site_with_containerd(PASSWORD);
    let host = site.node.host_vars("ops");
    site.write(
        "inventory/hosts.ini",
        format!("[kube_control_plane]\ncp1 {host}\n[kube_node]\nw1 {host}\n"),
    );
    site.run(&["push_k8s_images", "--limit", "w1"]).changes();
    assert_eq!(
        images_on(&site),
        "coredns/coredns:v1.12.0 kube-proxy:v1.33.4 pause:3.10 pause:3.8\n"
    );
}

#[test]
fn a_runtime_that_cannot_log_in_fails_the_run_with_its_reason() {
    let mut site = site_with_containerd("stale");
    site.set("prepull_retries", 0);
    site.push().fails().says("the runtime could not pull 8 of the images").says("401 Unauthorized");

    site.set("cri_socket", "/run/absent.sock");
    site.push().fails().says("cannot reach the container runtime").says("/run/absent.sock");
}

const IN_BACKGROUND: &str = "
    {include_role: {name: kubernetes_images}, vars: {prepull_in_background: true}},
    {debug: {msg: meanwhile}},
    {include_role: {name: kubernetes_image_prepull}},
    {debug: {msg: 'then pulled {{ kubernetes_image_pull.pulled | length }}'}}";

#[test]
fn pulls_in_the_background_are_waited_for() {
    let site = site_with_containerd(PASSWORD);
    site.tasks(IN_BACKGROUND, &[]).changes().says("then pulled 0");
    assert_eq!(images_on(&site).split_whitespace().count(), 8);
    site.tasks(IN_BACKGROUND, &[]).changes_nothing();
}

#[test]
fn pulls_that_fail_in_the_background_fail_the_run_with_their_reason() {
    let mut site = site_with_containerd("stale");
    site.set("prepull_retries", 0);
    let ran = site.tasks(IN_BACKGROUND, &[]);
    ran.fails().says("meanwhile").says("could not pull 8 of the images").says("401 Unauthorized");
}

#[test]
fn a_failed_run_begins_no_download_that_was_still_queued() {
    let project = Project::local(
        r#"
        - hosts: all
          gather_facts: false
          tasks:
            - refit.k8s.head_start:
                module: ansible.builtin.command
                arguments:
                  argv: [sh, -c, 'echo begun >>begun; until grep -rqs "would en[d]" "$0"; do sleep 0.05; done', '{{ state }}']
                  chdir: '{{ playbook_dir }}'
                forks: 1
              async: 600
              poll: 0
              loop: [1, 2, 3]
            - wait_for: {path: '{{ playbook_dir }}/begun', sleep: 0}
            - fail:
        "#,
    );
    let state = format!("state={}", project.state().display());
    project.play(&["-e", &state]).exits(2);
    assert_eq!(fs::read_to_string(project.path("begun")).unwrap(), "begun\n");
}
