//! `patch_nodes`, with the update of `lab-kernel` that every node of a new lab lacks.

use super::cluster::FIRST_WORKER;
use super::harness::Lab;
use super::run::{Run, assert_mentions};

const PLAYBOOK: &str = "patch_nodes";
const CP1_HAS_SHUT_DOWN: [&str; 4] =
    ["exec", "grep", "shut down", "/var/lib/refit-lab/logs/cp1.log"];

fn until_printed(run: &mut Run<'_>, phrase: &str) {
    let search = format!(r#"grep "{phrase}" "$REFIT_STATE_DIR"/../*.log"#);
    run.reaches(&["exec", "sh", "-c", &search]);
}

impl Lab {
    /// From the next boot on.
    fn delay_ssh_of(&self, host: &str, seconds: u32) {
        let folder = "/etc/systemd/system/ssh.service.d";
        let unit = format!("[Service]\nExecStartPre=sleep {seconds}");
        self.ssh(host, &format!("mkdir {folder} && echo '{unit}' >{folder}/delay.conf"));
    }

    /// Every host has the update and has had one reboot, and the run left nothing behind.
    fn assert_patched(&self) {
        for host in self.hosts() {
            let versions = "dpkg-query -W -f '${Version} ' kubeadm kubectl kubelet lab-kernel";
            assert_eq!(self.ssh(&host, versions), "1.32.3-1.1 1.32.3-1.1 1.32.3-1.1 2", "{host}");
            assert_eq!(self.shutdowns_of(&host), 1, "{host}");
        }
        let nodes = self.list(
            "nodes",
            r#"{.status.conditions[?(@.type=="Ready")].status} {.spec.unschedulable}{.metadata.annotations.refit/cordon}{.metadata.annotations.refit/maintenance}"#,
        );
        assert_eq!(nodes, vec!["True"; self.hosts().len()]);
        assert_eq!(self.list("deployments", "{.status.availableReplicas}"), ["2"]);
    }

    fn assert_another_run_drains_nothing(&self) -> String {
        let before = self.fingerprint();
        let printed = self.start(PLAYBOOK, &[]).succeeds();
        assert_mentions(&printed, &["Nothing to patch"]);
        assert_eq!(self.fingerprint(), before, "a second run changed the cluster");
        printed
    }

    /// With a state folder and processes of its own, so that it knows nothing of earlier runs.
    fn patch_from_another_machine(&self) -> String {
        self.shell(&format!(
            r#"state="$REFIT_STATE_DIR-elsewhere"
               REFIT_STATE_DIR="$state" unshare --pid --fork --mount-proc \
                   {} run {PLAYBOOK} -i inventory/lab 2>&1 | tee "$state.log""#,
            self.binary.display()
        ))
    }
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn each_node_reboots_once_and_no_request_fails_despite_kills() {
    let lab = Lab::up("patch", 1, 2);
    lab.shell(&format!(
        "kubectl annotate node cp1 refit/patched=2020-01-01T00:00:00Z
         kubectl annotate node {FIRST_WORKER} refit/patched=2021-01-01T00:00:00Z"
    ));
    // w2 is offered newer Kubernetes packages, and holds none.
    lab.ssh(
        "w2",
        "apt-mark unhold kube{adm,ctl,let} && sed -i s/v1.32/v1.33/ /etc/apt/sources.list.d/*",
    );
    // w1 asks for a reboot however many it gets.
    lab.ssh("w1", "echo 'f /run/reboot-required' >/etc/tmpfiles.d/again.conf");
    // cp1's apt and its next boot last for as long as the test needs to kill a run in each.
    let hook = r#"DPkg::Post-Invoke {"while [ -e /hold ]; do sleep 1; done";};"#;
    lab.ssh("cp1", &format!("touch /hold && echo '{hook}' >/etc/apt/apt.conf.d/hold"));
    lab.delay_ssh_of("cp1", 10);

    let before = lab.fingerprint();
    let plan = lab.start(PLAYBOOK, &["--check"]).succeeds();
    assert_mentions(&plan, &["1. w2: 1 to install", "2. cp1", "3. w1", "lab-kernel"]);
    assert_eq!(lab.fingerprint(), before, "--check changed the cluster");

    lab.without_failed_requests(|| {
        let mut run = lab.start(PLAYBOOK, &[]);
        run.reaches(&["ssh", "cp1", "test -e /run/reboot-required"]);
        run.kill();
        assert_eq!(
            lab.hosts().iter().map(|it| lab.shutdowns_of(it)).collect::<Vec<_>>(),
            [0, 0, 1]
        );
        assert_eq!(lab.cordoned_nodes(), ["cp1"]);

        let mut run = lab.start(PLAYBOOK, &[]);
        until_printed(&mut run, "an earlier run's command holds");
        lab.ssh("cp1", "rm /hold");
        run.reaches(&CP1_HAS_SHUT_DOWN);
        run.kill();

        let mut run = lab.start(PLAYBOOK, &["-v"]);
        until_printed(&mut run, "waiting for cp1 to be up");
        until_printed(&mut run, "waiting for the control plane of cp1");
        run.kill();
        assert_eq!(lab.cordoned_nodes(), ["cp1"]);

        let printed = lab.patch_from_another_machine();
        assert_mentions(&printed, &["for a sign of life", "1. cp1: left unfinished", "2. w1"]);
    });
    lab.assert_patched();
    assert_eq!(lab.ssh("w2", "apt-mark showhold"), "");

    let printed = lab.assert_another_run_drains_nothing();
    assert_mentions(&printed, &["w1 still asks for a reboot"]);
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn three_control_planes_go_one_at_a_time() {
    let lab = Lab::up("patch-three", 3, 0);
    lab.delay_ssh_of("cp1", 30);
    lab.without_failed_requests(|| {
        let mut run = lab.start(PLAYBOOK, &["-e", "control_plane_settle=5"]);
        run.reaches(&CP1_HAS_SHUT_DOWN);
        // kubectl ran on cp1 until now, and the Lease must not wait for it.
        let renewal =
            "kubectl -n kube-system get lease refit-upgrade -o jsonpath={.spec.renewTime}";
        let is_renewed =
            format!("old=$({renewal}) && sleep 6 && new=$({renewal}) && [ $old != $new ]");
        run.reaches(&["exec", "sh", "-c", &is_renewed]);
        assert!(lab.try_call(&["ssh", "cp1", "true"]).is_err(), "the renewal waited for cp1");
        run.succeeds();
    });
    lab.assert_patched();
    lab.assert_another_run_drains_nothing();
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn one_run_outlasts_the_only_node() {
    let lab = Lab::up("patch-alone", 1, 0);
    lab.start(PLAYBOOK, &["-e", "control_plane_settle=5"]).succeeds();
    lab.assert_patched();
    let leases = "leases --namespace kube-system --field-selector metadata.name=refit-upgrade";
    assert_eq!(lab.list(leases, "{.kind}"), [""; 0]);
}
