use std::fs;
use std::process::Command;

use super::site::{Ending, Site};
use crate::support::kubeadm::kubeadm;
use crate::support::project::Output;

/// A connected machine with only kubeadm, and no host in its inventory that it could use.
fn export(site: &Site, flags: &[&str]) -> Output {
    let kubeadm = format!("kubeadm_path={}", kubeadm("1.33.4").display());
    site.run(
        &[&["export_k8s_images", "-e", &kubeadm, "-e", "image_archive=images.tar"], flags].concat(),
    )
}

#[test]
fn exports_with_no_cluster_and_pushes_with_no_upstream() {
    let mut site = Site::new();
    export(&site, &["--check"]).changes().says("7 to copy");
    assert!(!site.path("images.tar").exists());
    export(&site, &[]).changes();
    export(&site, &[]).changes_nothing();
    assert_eq!(site.node.logins(), 0);

    let asked = site.upstream.requests(&["/v2/"]);
    site.set("image_archive", "images.tar");
    site.push().changes().says("8 copied");
    site.assert_release_mirrored();
    assert_eq!(site.upstream.requests(&["/v2/"]), asked);
}

#[test]
fn the_archive_is_an_oci_layout_that_tar_can_unpack_and_repack() {
    let mut site = Site::new();
    export(&site, &[]).changes();
    let script = "sha256sum --check images.tar.sha256 && mkdir layout && tar -xf images.tar -C layout && tar -cf again.tar -C layout .";
    let ran = Command::new("sh").args(["-c", script]).current_dir(site.path("")).output().unwrap();
    assert!(ran.status.success() && ran.stderr.is_empty(), "{ran:?}");

    assert!(fs::read_to_string(site.path("layout/oci-layout")).unwrap().contains("1.0.0"));
    let index: serde_json::Value =
        serde_json::from_slice(&fs::read(site.path("layout/index.json")).unwrap()).unwrap();
    let is_pause = |entry: &&serde_json::Value| {
        entry["annotations"]["org.opencontainers.image.ref.name"] == "registry.k8s.io/pause:3.10"
    };
    let pause = index["manifests"].as_array().unwrap().iter().find(is_pause).unwrap();
    assert_eq!(pause["digest"], site.upstream.digest("pause:3.10"));

    site.set("image_archive", "again.tar");
    site.push().changes();
    site.assert_release_mirrored();
}

#[test]
fn a_failed_export_leaves_the_old_archive() {
    let mut site = Site::new();
    export(&site, &[]).changes();
    let before = fs::read(site.path("images.tar")).unwrap();
    site.set("additional_images", ["registry.k8s.io/absent:1"]);
    export(&site, &[]).fails().says("images.tar was not written").says("absent:1 was not found");
    assert!(fs::read(site.path("images.tar")).unwrap() == before);
}

#[test]
fn a_damaged_or_incomplete_archive_is_named() {
    let mut site = Site::new();
    site.upstream.add_holding("pause:3.10", b"content to damage");
    export(&site, &[]).changes();
    let mut bytes = fs::read(site.path("images.tar")).unwrap();
    site.set("registry_retries", 0);

    site.write("short.tar", &bytes[..bytes.len() / 2]);
    site.set("image_archive", "short.tar");
    site.push().fails().says("short.tar: not a whole, uncompressed OCI archive");

    let at = memchr::memmem::find(&bytes, b"content to damage").unwrap();
    bytes[at] ^= 1;
    site.write("images.tar", &bytes);
    site.set("image_archive", "images.tar");
    site.set("additional_images", ["registry.k8s.io/later:1"]);
    site.push()
        .fails()
        .says("pause:3.10: wrong content")
        .says("registry.k8s.io/later:1 was not found in images.tar");

    site.unset("additional_images");
    export(&site, &[]).changes();
    site.push().changes().says("1 copied");
}
