//! The image list comes from the kubeadm of exactly the target release.

use super::site::{Ending, Site};
use crate::support::kubeadm::{IMAGES_OF_1_32_3, IMAGES_OF_1_33_4};

#[test]
fn refuses_another_kubeadm_before_pushing_anything() {
    let mut site = Site::new();
    for (kubeadm, target) in
        [("1.32.3", "1.33.4"), ("1.18.8", "1.19.13"), ("1.33.4", "1.32.3"), ("1.33.4", "1.33.5")]
    {
        site.place_kubeadm(kubeadm, "/usr/local/bin/kubeadm");
        site.set("kubernetes_version", target);
        for path in ["", "/usr/local/bin/kubeadm"] {
            site.set("kubeadm_path", path);
            site.push()
                .fails()
                .says(&format!("only kubeadm {target} can list"))
                .says(&format!("/usr/local/bin/kubeadm is {kubeadm}"));
        }
    }
    assert_eq!(site.local.requests(&["/v2/"]), 0);
}

#[test]
fn kubeadm_path_is_the_only_one_tried() {
    let mut site = Site::new();
    site.set("kubeadm_path", "/usr/local/new/kubeadm");
    site.push().fails().says("/usr/local/new/kubeadm is missing");

    site.place_kubeadm("1.33.4", "/usr/local/new/kubeadm");
    site.place_kubeadm("1.32.3", "/usr/local/bin/kubeadm");
    site.push().changes();
    site.assert_release_mirrored();
}

#[test]
fn each_hop_is_listed_by_its_own_kubeadm_side_by_side_or_on_path() {
    let mut site = Site::new();
    site.place_kubeadm("1.32.3", "/usr/local/bin/kubeadm");
    site.place_kubeadm("1.33.4", "/usr/local/kubernetes/1.33.4/kubeadm");
    for image in IMAGES_OF_1_32_3 {
        site.upstream.add(image);
    }
    site.set("kubernetes_version", "v1.33.4");
    site.set("kubernetes_upgrade_path", ["1.32.3"]);
    site.push().changes().says("15 images");
    site.assert_mirrored("registry.k8s.io", &[IMAGES_OF_1_32_3, IMAGES_OF_1_33_4].concat());
}

#[test]
fn explains_a_version_that_is_missing_or_no_release() {
    let mut site = Site::new();
    site.write("version.yml", "kubernetes_version: 1.30");
    site.run(&["push_k8s_images", "-e", "@version.yml"])
        .fails()
        .says("read as the number 1.3")
        .says("give all three");
    site.run(&["push_k8s_images", "-e", "kubernetes_version=latest"])
        .fails()
        .says("`latest` is not a Kubernetes release");
    site.write("lists.yml", "additional_images_by_version: {1.30: [a]}");
    site.run(&["push_k8s_images", "-e", "@lists.yml"]).fails().says("write it in quotes");
    site.unset("kubernetes_version");
    site.push().fails().says("-e kubernetes_version=");
}

#[test]
fn needs_no_sudo_on_a_host_that_is_in_no_cluster() {
    let site = Site::new();
    site.run(&["push_k8s_images", "-e", "ansible_user=app"]).changes();
    site.assert_release_mirrored();
}
