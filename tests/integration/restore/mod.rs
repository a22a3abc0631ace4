//! What a restore refuses, and what it does to a control plane's disk. `lab::restore` has the rest.

use std::env;
use std::path::Path;

use crate::support::Project;
use crate::support::kubeadm::kubeadm;
use crate::support::project::Output;

fn on_node(script: &str) -> Output {
    on_system("restore/node.sh", script)
}

/// Runs a script, which must succeed, in a throwaway system that `set_up` has made a control plane.
pub fn on_system(set_up: &str, script: &str) -> Output {
    let (root, refit) = (Path::new(env!("CARGO_MANIFEST_DIR")), env!("CARGO_BIN_EXE_refit"));
    let (cases, kubeadm) = (root.join("tests/integration"), kubeadm("1.32.3"));
    let programs = kubeadm.ancestors().nth(3).unwrap().join("kubernetes/bin");
    let shared =
        [&cases, &Path::new(refit).with_file_name(""), &kubeadm.with_file_name(""), &programs];
    let script = format!(
        "REFIT='{refit}' KUBEADM='{}' PROGRAMS='{}'; source '{}'\n{script}",
        kubeadm.display(),
        programs.display(),
        cases.join(set_up).display()
    );
    let project = Project::new();
    let mut command = project.program(root.join("tests/lab/throwaway"));
    // The built system is cached in the user's own home.
    command.envs(env::vars_os().filter(|(name, _)| name == "HOME" || name == "XDG_CACHE_HOME"));
    command.env("THROWAWAY_SHARE", env::join_paths(shared).unwrap());
    let output = Output::from(command.args(["bash", "-c", &script]).output().unwrap());
    output.succeeds();
    output
}

#[test]
fn what_would_split_or_starve_etcd_is_refused() {
    on_node(
        "back_up cp1 cp2
         restore && exit 1
         restore -e restore_without=cp1 && exit 1
         mkdir -p /var/lib/etcd && mount -t tmpfs -o size=8m tmpfs /var/lib/etcd
         restore -e restore_without=cp2 && exit 1
         sed -i s/192.0.2.1/192.0.2.9/g /etc/kubernetes/manifests/etcd.yaml
         restore -e restore_without=cp2 && exit 1
         test ! -e /var/lib/refit",
    )
    .says("etcd had the member cp2, which is no control plane of the inventory")
    .says("cp1 is in restore_without, but would go on serving")
    .says("cp1 has 8 MiB free for /var/lib/etcd, and needs 256 MiB")
    .says("is now at https://192.0.2.9:2380");
}

#[test]
fn a_host_that_is_down_must_be_given_up_by_name() {
    on_node(
        "back_up cp0 cp1; start_runtime
         down='ansible_connection=ssh ansible_ssh_executable=./ssh'
         printf '#!/bin/sh\\necho No route to host >&2; exit 255' >ssh && chmod +x ssh
         sed -i \"s|^cp1|cp0 $down\\ncp1\\n[kube_node]\\nw1 $down|\" hosts
         restore --check -e restore_without=cp0 && exit 1
         restore --check -e restore_without=cp0,w1",
    )
    .says("w1 cannot be reached")
    .never_says("cp0 cannot be reached")
    .says("cp0 is left as it is");
}

#[test]
fn a_name_without_its_time_does_if_only_one_backup_fits() {
    on_node(
        "back_up cp1; start_runtime; name=/var/backups/refit/before-v1.33.4
         mv /var/backups/refit/b $name-20260101T000000Z
         restore --check -e restore_backup=before-v1.33.4
         cp -a $name-20260101T000000Z $name-20260202T000000Z
         sed -i -E 's/[0-9-]{10}T[0-9:]{8}Z/2026-02-02T00:00:00Z/' $name-20260202T000000Z/backup.json
         restore -e restore_backup=before-v1.33.4 -e restore_confirm=true | tee said && exit 1
         offered=$(sed -n '/^Next/,$s/^ *[^ ]*refit //p' said)
         test $(wc -l <<<\"$offered\") = 2
         eval \"$REFIT $(tail -1 <<<\"$offered\")\" 2>&1
         test ! -e /var/lib/refit",
    )
    .says("Restoring before-v1.33.4-20260101T000000Z")
    .says("`before-v1.33.4` is ambiguous: 2 backups")
    .says("before-v1.33.4-20260202T000000Z: taken 2026-02-02 00:00:00 UTC, of cp1")
    .says("Restoring before-v1.33.4-20260202T000000Z");
}

#[test]
fn without_a_terminal_the_variable_is_named() {
    on_node("back_up cp1; restore && exit 1; test ! -e /var/lib/refit")
        .says("will be lost")
        .says("This accepts the loss, and restores:")
        .says(" -e restore_confirm=true\n");
}

#[test]
fn at_a_terminal_only_the_word_goes_on() {
    let typing = |answer| {
        on_node(&format!(
            "back_up cp1; export REFIT; export -f restore
             echo {answer} | SHELL=/bin/bash script --quiet --command 'restore -v' /dev/null"
        ))
    };
    typing("y").says("the restore was declined").never_says("Find the container runtime");
    typing("restore").says("Find the container runtime");
}

#[test]
fn an_interrupted_restore_replaces_the_data_once() {
    on_node(
        "back_up cp1; move_on
         steps stop
         test -z \"$(ls /etc/kubernetes/manifests)\"
         steps stop,replace
         cat /var/lib/etcd/member/db
         echo written since >/var/lib/etcd/member/db
         steps stop,replace,finish | tee said
         grep -F \"b replaces what goes to $(echo /var/lib/etcd.before-restore-*)\" said
         grep 'written since' /var/lib/etcd/member/db
         grep v1.32.3 /etc/kubernetes/manifests/kube-scheduler.yaml
         cd /var/lib/etcd.*
         grep current member/db
         tar -xOf files.tar.gz etc/kubernetes/manifests/kube-scheduler.yaml | grep v1.33.4",
    )
    .says("This finishes the restore")
    .says("--initial-cluster=cp1=https://192.0.2.1:2380")
    .says("000000 --mark-compacted");
}

#[test]
fn a_control_plane_with_no_agent_is_restored() {
    on_node(
        "export REFIT_NO_AGENT=1; back_up cp1; move_on
         steps stop,replace,finish
         grep restored /var/lib/etcd/member/db
         grep v1.32.3 /etc/kubernetes/manifests/kube-scheduler.yaml",
    );
}

#[test]
fn a_data_disk_holds_what_is_moved_aside() {
    on_node(
        "mkdir -p /var/lib/etcd && mount -t tmpfs -o size=1g tmpfs /var/lib/etcd
         back_up cp1; move_on
         steps stop,replace,finish
         grep restored /var/lib/etcd/member/db
         grep current /var/lib/etcd/before-restore-*/member/db",
    );
}

#[test]
fn a_certificate_that_expired_in_the_backup_is_not_put_back() {
    on_node(
        "pki=/etc/kubernetes/pki
         openssl req -x509 -key $pki/apiserver.key -subj /CN=old -days 1 -out $pki/apiserver.crt
         back_up cp1; move_on
         rm $pki/apiserver.{crt,key} && kubeadm init phase certs apiserver --config kubeadm.yml
         sha256sum $pki/apiserver.{crt,key} >renewed
         steps stop,replace
         sha256sum --check renewed",
    )
    .says("keeps /etc/kubernetes/pki/apiserver.crt");
}

#[test]
fn a_run_stops_once_another_has_taken_over() {
    on_node("back_up cp1; steps rival,stop && exit 1; test -e /etc/kubernetes/manifests/etcd.yaml")
        .says("another run has begun a restore there");
}
