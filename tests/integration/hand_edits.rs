//! How a real kubeadm's answers tell hand edits from the rest. The lab carries them through upgrades.

use crate::restore::on_system;
use crate::support::project::Output;

/// `check` runs the preflight of cp1.
const CLUSTER: &str = r#"
    for phase in 'upload-config kubeadm' 'addon all'; do
        kubeadm init phase $phase --config kubeadm.yml --kubeconfig $KUBECONFIG
    done
    kubeadm config print init-defaults --component-configs KubeletConfiguration |
        awk -v RS='---\n' '/kind: KubeletConfiguration/' >kubelet
    kubectl -n kube-system create configmap kubelet-config --from-file kubelet
    install -D kubelet /var/lib/kubelet/config.yaml
    check() { task node_check "hops: [1.33.4], $*"; }
"#;

fn on_cluster(script: &str) -> Output {
    on_system("etcd/node.sh", &format!("{CLUSTER}{script}"))
}

#[test]
fn a_hop_that_would_drop_edits_to_add_ons_blocks() {
    on_cluster(
        r#"runs() { sed -i "s/kube-apiserver:v.*/kube-apiserver:v$1/" $manifests/kube-apiserver.yaml; }
        runs 1.31.14
        task node_check 'hops: [1.31.14]'
        runs 1.30.14
        task node_check 'hops: [1.31.14]' && exit 1
        task node_check 'hops: [1.31.14], discard_manifest_edits: true'"#,
    )
    .says("kubeadm 1.31.14 writes coredns anew, and drops its edits")
    .says("addon:Addon/coredns")
    .says("addon:Addon/kube-proxy");
}

#[test]
fn etcd_s_data_in_another_folder_than_the_declared_one_blocks() {
    on_cluster(
        r"cp stacked.yaml $manifests/etcd.yaml
        check
        mkdir -p /data/etcd
        sed -i 's|path: /var/lib/etcd$|path: /data/etcd|' $manifests/etcd.yaml
        check discard_manifest_edits: true && exit 1
        echo 'etcd: {local: {dataDir: /data/etcd}}' >>kubeadm.yml
        kubeadm init phase upload-config kubeadm --config kubeadm.yml --kubeconfig $KUBECONFIG
        check",
    )
    .says("etcd-data-dir:Node/cp1")
    .says("it is in /data/etcd, and kubeadm would back up and roll back /var/lib/etcd");
}

#[test]
fn a_copy_beside_a_manifest_blocks_and_forced_pulls_warn() {
    on_cluster(
        r"cd $manifests && cp kube-scheduler.yaml .hidden && echo '{notes' >README && mkdir old && cd -
        sed -i 's/admission-plugins=/&AlwaysPullImages,/' $manifests/kube-apiserver.yaml
        check
        cp $manifests/kube-apiserver.yaml{,.bak}
        check discard_manifest_edits: true && exit 1
        true",
    )
    .says("always-pull: every pod that moves needs its registry")
    .says("another file defines kube-apiserver")
    .says("manifests/kube-apiserver.yaml.bak");
}

#[test]
fn an_empty_value_that_turns_a_default_off_is_an_edit() {
    on_cluster(
        r#"printf 'resolvConf: ""\nevictionHard: {}\nsystemReserved: {}\n' >>/var/lib/kubelet/config.yaml
        check discard_manifest_edits: true"#,
    )
    .says("would discard hand edits to kubelet resolvConf")
    .says("would discard hand edits to kubelet evictionHard")
    .never_says("systemReserved");
}

#[test]
fn the_edits_of_a_rootless_control_plane_are_found() {
    on_cluster(
        r"echo 'featureGates: {RootlessControlPlane: true}' >>kubeadm.yml
        kubeadm init phase upload-config kubeadm --config kubeadm.yml --kubeconfig $KUBECONFIG
        sed -i 's/- kube-scheduler$/&\n    - --profiling=false/' $manifests/kube-scheduler.yaml
        check discard_manifest_edits: true",
    )
    .says("would discard hand edits to kube-scheduler --profiling")
    .never_says("hand edits cannot be found");
}

#[test]
fn a_folder_of_patches_is_told_from_hand_edits() {
    on_cluster(
        r#"mkdir /run/patches && echo notes >/run/patches/README.md
        patch() { echo "[{\"op\": \"add\", \"path\": \"$2\", \"value\": $3}]" >/run/patches/$1+json.json; }
        patch kube-scheduler /spec/containers/0/command/- '"--profiling=false"'
        sed -i 's/- kube-scheduler$/&\n    - --profiling=false\n    - --v=3/' $manifests/kube-scheduler.yaml
        check patches: /run/patches
        patch corednsdeployment /spec/revisionHistoryLimit 3
        check patches: /run/patches, discard_manifest_edits: true"#,
    )
    .says("would discard hand edits to kube-scheduler --v")
    .never_says("would discard hand edits to kube-scheduler --profiling")
    .never_says("hand edits cannot be found");
}

#[test]
fn a_patch_that_kubeadm_would_skip_or_refuse_is_named() {
    on_cluster(
        r#"mkdir src /run/patches
        for name in src/{README.md,etcd.yaml~,etcd.yaml.bak2,etcd-notes.txt,kubeadm.yaml} /run/patches/etcd-old.yml; do
            echo 'spec: {}' >$name
        done
        folders="patches: /run/patches, patches_src: $PWD/src"
        echo '[]' | tee src/{kube-apiserver0+json.yml,apiserver.yaml}
        echo 'spec: {}' >src/kube-scheduler0.yaml
        echo '{kind: ClusterConfiguration, note: unquoted}' >src/kube-scheduler1+merge.yaml
        check $folders && exit 1
        rm src/*
        echo '[{op: replace, path: /spec/absent/field, value: unquoted}]' >src/etcd+json.yaml
        ! check $folders"#,
    )
    .says("/run/patches/etcd-old.yml")
    .says("3 blockers, 3 warnings")
    .says("skipped-patch:Patch/kube-apiserver0+json.yml")
    .says("its name must end in .yaml or .json")
    .says("skipped-patch:Patch/apiserver.yaml")
    .says("its name must begin with one of etcd, kube-apiserver")
    .says("src/kube-scheduler1+merge.yaml")
    .says(r#"no kind "ClusterConfiguration" is registered"#)
    .says("src/etcd+json.yaml")
    .says("doc is missing path: /spec/absent/field")
    .never_says("kube-scheduler0")
    .never_says("README")
    .never_says("etcd.yaml")
    .never_says("unquoted");
}

#[test]
fn only_the_folder_that_kubespray_never_made_may_be_missing() {
    on_cluster(
        r#"with() { task node_check "hops: [1.33.4], patches: $1" -e "{kubeadm_patches: $2}"; }
        rm /usr/bin/kubeadm # Asking it is slow, and beside the point.
        with /etc/kubernetes/patches []
        with /etc/kubernetes/patches '[{target: etcd}]' && exit 1
        ! with /etc/kubernetes/pathces []"#,
    )
    .says("there is no /etc/kubernetes/pathces")
    .says("correct `kubeadm_patches_dir`")
    .never_says("an earlier run");
}
