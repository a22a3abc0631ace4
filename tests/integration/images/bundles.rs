//! Plain binaries from a folder, a URL or an air-gap bundle.

use std::fs;

use sha2::{Digest, Sha256};

use super::site::{Ending, Site};
use crate::support::kubeadm::{IMAGES_OF_1_33_4, kubeadm};
use crate::support::project::Output;

const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

/// Something to install. The lab runs the real binaries.
pub fn telling_its_version(version: &str) -> String {
    format!("#!/bin/sh\necho Kubernetes v{version}\n")
}

/// A task that enters the role `kubernetes_binaries`.
pub fn binaries(entry: &str) -> String {
    format!("{{include_role: {{name: kubernetes_binaries, tasks_from: {entry}}}}}")
}

/// Tasks that fetch and install exactly this release's kubelet and kubectl, as a restore does.
pub fn going_back_to(version: &str) -> String {
    let common =
        "names: [kubelet, kubectl], fit: exactly, source: '{{ kubernetes_binary_source }}'";
    format!(
        "{{import_role: {{name: kubernetes_release}}}}, \
         {{become: true, refit.k8s.binary_fetch: {{versions: [{version}], {common}}}}}, \
         {{become: true, refit.k8s.binary_install: {{version: {version}, {common}}}}}"
    )
}

pub fn versions_on(site: &Site) -> String {
    site.node.exec("PATH=/usr/local/bin:/usr/bin; for name in kubeadm kubelet kubectl; do $name | cut -dv -f2; done | xargs")
}

pub fn versions_on_offer(site: &mut Site) -> Output {
    site.set("kubernetes_minors", ["1.33", "1.34", "1.35"]);
    site.tasks(&format!("{}, {{debug: {{msg: \"offer: {{{{ kubernetes_versions_on_offer | join(' ') }}}}.\"}}}}", binaries("versions")), &[])
}

fn release_file(version: &str, name: &str) -> String {
    format!("release/v{version}/bin/linux/{ARCHITECTURE}/{name}")
}

pub fn publish(site: &Site, version: &str, name: &str, content: &[u8]) {
    site.write(&release_file(version, name), content);
    site.write(
        &format!("{}.sha256", release_file(version, name)),
        hex::encode(Sha256::digest(content)),
    );
}

/// A node with plain binaries of 1.32.3, and a folder with later ones.
fn site_with_a_release_folder() -> Site {
    let mut site = Site::new();
    site.node.exec("mount -t tmpfs tmpfs /usr/local && mount -t tmpfs tmpfs /var/cache && mkdir /usr/local/bin");
    for name in ["kubeadm", "kubelet", "kubectl"] {
        site.node.exec(&format!(
            "cd /usr/local/bin; echo '{}' >{name}; chmod 755 {name}",
            telling_its_version("1.32.3")
        ));
        for version in ["1.33.4", "1.34.3"] {
            publish(&site, version, name, telling_its_version(version).as_bytes());
        }
    }
    site.set("kubernetes_binaries_from", "release");
    site
}

#[test]
fn installs_from_a_folder_step_by_step() {
    let mut site = site_with_a_release_folder();
    versions_on_offer(&mut site).changes_nothing().says("offer: 1.33.4 1.34.3.");
    let all = ["prove", "stage", "install_kubeadm", "install_kubelet"].map(binaries).join(",");
    site.tasks(&all, &["--check"]).changes();
    assert_eq!(site.node.exec("ls /var/cache /usr/local | xargs"), "/usr/local: bin /var/cache:\n");

    site.tasks(&["prove", "stage"].map(binaries).join(","), &[]).changes();
    assert_eq!(site.node.exec("/usr/local/kubernetes/1.33.4/kubeadm"), "Kubernetes v1.33.4\n");
    assert_eq!(versions_on(&site), "1.32.3 1.32.3 1.32.3\n");
    site.tasks(&binaries("install_kubeadm"), &[]).changes();
    assert_eq!(versions_on(&site), "1.33.4 1.32.3 1.32.3\n");
    site.tasks(&all, &[]).changes();
    assert_eq!(versions_on(&site), "1.33.4 1.33.4 1.33.4\n");
    site.tasks(&all, &[]).changes_nothing();

    site.tasks(&binaries("install_kubelet"), &["-e", "kubernetes_hop=1.32.3"]).changes_nothing();
    site.tasks(&binaries("clean"), &[]).changes();
    assert_eq!(site.node.exec("find /var/cache -type f"), "");
}

#[test]
fn goes_back_to_an_exact_release_from_a_folder() {
    let site = site_with_a_release_folder();
    site.tasks(&binaries("install_kubelet"), &["-e", "kubernetes_hop=1.34.3"]).changes();
    site.tasks(&going_back_to("1.33.4"), &[]).changes();
    assert_eq!(versions_on(&site), "1.32.3 1.33.4 1.33.4\n");
    site.tasks(&going_back_to("1.33.4"), &[]).changes_nothing();
}

#[test]
fn a_binary_from_a_url_must_match_its_checksum() {
    let mut site = site_with_a_release_folder();
    let server = site.serve("release");
    site.set("kubernetes_binaries_from", format!("http://{}", server.address));
    site.write("release/stable-1.33.txt", "v1.33.4\n");
    versions_on_offer(&mut site).says("offer: 1.33.4.");
    site.tasks(&binaries("prove"), &["-e", "kubernetes_version=1.33.9"])
        .fails()
        .says("kubeadm.sha256 was not found");

    site.write(&release_file("1.33.4", "kubelet"), telling_its_version("1.33.5"));
    site.tasks(&["install_kubeadm", "install_kubelet"].map(binaries).join(","), &[])
        .fails()
        .says("kubelet: wrong content");
    assert_eq!(versions_on(&site), "1.33.4 1.32.3 1.32.3\n");
    assert_eq!(site.node.exec("ls -A /usr/local/bin | xargs"), "kubeadm kubectl kubelet\n");
}

#[test]
fn what_was_proved_needs_no_source_and_each_binary_keeps_its_place() {
    let mut site = site_with_a_release_folder();
    site.node.exec(
        "mount -t tmpfs tmpfs /opt && mv /usr/local/bin /opt && rm /opt/bin/kubectl
        mkdir /usr/local/bin && ln -s /opt/bin/kubelet /usr/local/bin",
    );
    let server = site.serve("release");
    site.set("kubernetes_binaries_from", format!("http://{}", server.address));
    site.tasks(&binaries("prove"), &[]).changes();
    fs::remove_dir_all(site.path("release")).unwrap();
    versions_on_offer(&mut site).says("offer: 1.33.4.");

    let asked = server.seen().len();
    let all = ["prove", "stage", "install_kubeadm", "install_kubelet"].map(binaries).join(",");
    site.tasks(&all, &[]).changes();
    assert_eq!(server.seen().len(), asked);
    assert_eq!(site.node.exec("grep -l v1.33.4 /opt/bin/* | wc -l"), "3\n");
    assert_eq!(site.node.exec("find /usr/local/bin ! -type d -printf '%f %y'"), "kubelet l");

    site.node
        .exec("rm /opt/bin/kubectl; echo >>/var/cache/refit/kubernetes/downloads/kubectl-1.33.4");
    site.tasks(&all, &[]).fails().says("kubectl.sha256 was not found");
}

#[test]
fn a_bundle_alone_supplies_images_and_binaries() {
    let mut site = site_with_a_release_folder();
    publish(&site, "1.33.4", "kubeadm", &fs::read(kubeadm("1.33.4")).unwrap());
    site.set("kubernetes_bundle", "k8s.tar");
    site.set("kubernetes_architectures", [ARCHITECTURE]);
    site.run(&["make_k8s_bundle"]).changes();
    site.run(&["make_k8s_bundle"]).changes_nothing();
    assert_eq!(site.node.logins(), 0);
    fs::remove_dir_all(site.path("release")).unwrap();
    let asked = site.upstream.requests(&["/v2/"]);

    versions_on_offer(&mut site).says("offer: 1.33.4.");
    site.push().changes();
    site.assert_mirrored("registry.k8s.io", &IMAGES_OF_1_33_4);
    assert_eq!(site.upstream.requests(&["/v2/"]), asked);
    site.tasks(&["prove", "install_kubeadm", "install_kubelet"].map(binaries).join(","), &[])
        .changes();
    assert_eq!(
        site.node.exec("cd /usr/local/bin; ./kubeadm version -o short; ./kubelet"),
        "v1.33.4\nKubernetes v1.33.4\n"
    );

    let mut bytes = fs::read(site.path("k8s.tar")).unwrap();
    let at = memchr::memmem::rfind(&bytes, b"echo Kubernetes").unwrap();
    bytes[at] ^= 1;
    site.write("k8s.tar", bytes);
    site.push().fails().says("k8s.tar is damaged or another file");
    fs::remove_file(site.path("k8s.tar.sha256")).unwrap();
    site.push().fails().says("kubectl is damaged");
}

#[test]
fn listing_stages_a_missing_kubeadm_except_in_check_mode() {
    let site = site_with_a_release_folder();
    publish(&site, "1.33.4", "kubeadm", &fs::read(kubeadm("1.33.4")).unwrap());
    let task = "{become: true, refit.k8s.image_list: {versions: [1.33.4], keep_kubeadm: true, source: {binaries_from: release}}}";
    site.tasks(task, &["--check", "-v"]).changes().says("etcd:3.5.21-0");
    assert_eq!(site.node.exec("ls /usr/local"), "bin\n");

    site.tasks(task, &[]).changes();
    site.tasks(task, &[]).changes_nothing();
    assert_eq!(
        site.node.exec("/usr/local/kubernetes/1.33.4/kubeadm version -o short"),
        "v1.33.4\n"
    );
    assert_eq!(versions_on(&site), "1.32.3 1.32.3 1.32.3\n");
}

#[test]
fn downloads_in_the_background_are_waited_for_and_verified() {
    let site = site_with_a_release_folder();
    let tasks =
        format!("{}, {{debug: {{msg: meanwhile}}}}, {}", binaries("start"), binaries("prove"));
    site.write(&release_file("1.33.4", "kubectl"), "damaged");
    site.tasks(&tasks, &[]).fails().says("meanwhile").says("/kubectl: ");

    publish(&site, "1.33.4", "kubectl", telling_its_version("1.33.4").as_bytes());
    site.tasks(&tasks, &[]).changes();
    site.node.exec("test -x /var/cache/refit/kubernetes/downloads/kubectl-1.33.4");
    site.tasks(&tasks, &[]).changes_nothing();
}
