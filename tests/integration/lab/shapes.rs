//! Longer paths, larger control planes, and clusters that were set up in other ways.

use super::harness::Lab;
use super::preflight::assert_every_api_server_is_asked;
use super::run::{assert_brief, assert_mentions};

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn two_hops_from_a_bundle_alone() {
    let lab = Lab::up("bundle", 1, 2);
    lab.live_in();
    // As kubeadm's own guide advises, the runtime's socket has moved from a flag to the file.
    let socket = "containerRuntimeEndpoint: unix:///run/site-runtime.sock";
    lab.ssh(
        "w2",
        &format!(
            "ln -s containerd/containerd.sock /run/site-runtime.sock && cd /var/lib/kubelet
             sed -i -E 's/--container-runtime-endpoint=[^ \"]+//' kubeadm-flags.env
             sed -i 's|^containerRuntimeEndpoint:.*|{socket}|' config.yaml
             systemctl restart kubelet"
        ),
    );
    let folder = tempfile::tempdir().expect("make a folder for the bundle");
    let bundle = format!("kubernetes_bundle={}/k8s.tar", folder.path().display());
    let contents = r#"{
        "kubernetes_upgrade_path": ["1.33.4", "1.34.3"],
        "kubernetes_binaries_from": "http://upstream.lab/release"
    }"#;
    lab.start("make_k8s_bundle", &["-e", &bundle, "-e", contents]).succeeds();
    lab.call(&["airgap"]);

    lab.without_failed_requests(|| {
        lab.upgrade("1.34.3", &["-e", &bundle]).succeeds();
    });
    lab.assert_upgraded_to("1.34.3");
    lab.assert_edits_in_force("v1.12.1");
    let running = lab.shell("kubectl get --raw /api/v1/nodes/w2/proxy/configz");
    assert_mentions(&running, &["unix:///run/site-runtime.sock"]);
    lab.assert_backed_up_before("1.33.4");
    lab.assert_backed_up_before("1.34.3");
}

/// With no workers, the workload is on the control planes, so their drains are tested too.
#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn three_control_planes() {
    let lab = Lab::up("three-control-planes", 3, 0);
    lab.shell("kubectl -n kube-system scale deployment coredns --replicas 1");
    // As where the endpoint was the first control plane's own address.
    lab.edit_config_map("kube-proxy", "kubeconfig.conf", "api.lab", "10.77.0.11");
    lab.shell(
        "kubectl -n kube-system rollout restart daemonset kube-proxy
         kubectl -n kube-system rollout status daemonset kube-proxy --timeout 3m",
    );
    let (manifest, flag) =
        ("/etc/kubernetes/manifests/etcd.yaml", "--quota-backend-bytes=4294967296");
    lab.edit_file("cp3", manifest, &[("- etcd\n", &format!("- etcd\n    - {flag}\n"))]);
    lab.eventually(&format!("kubectl -n kube-system get pod etcd-cp3 -o yaml | grep -qe {flag}"));
    lab.eventually("kubectl -n kube-system wait pods --all --for condition=Ready --timeout 5s");
    let strategy = || lab.system_object("deployment/coredns")["spec"]["strategy"].clone();
    let strategy_before = strategy();
    let kubelet = |host| {
        let report = "f=/etc/kubernetes/kubelet.conf; stat -c %a $f; grep -o 'https:.*' $f";
        lab.ssh(host, report).split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(kubelet("cp2"), "600 https://api.lab:6443");

    lab.without_failed_requests(|| {
        lab.upgrade("1.33.4", &[]).succeeds();
    });
    lab.assert_upgraded_to("1.33.4");
    lab.assert_backed_up_before("1.33.4");
    let members = lab.list(
        "pods --namespace kube-system --selector component=etcd",
        "{.spec.containers[0].image}",
    );
    assert_eq!(members, ["registry.lab:5000/registry.k8s.io/etcd:3.5.21-0"; 3]);
    let has_flag = |host| lab.system_object(&format!("pod/etcd-{host}")).to_string().contains(flag);
    assert_eq!(["cp1", "cp2", "cp3"].map(has_flag), [false, false, true]);
    let dns = lab.list(
        "deployments --namespace kube-system",
        "{.spec.replicas} {.spec.template.spec.containers[0].image}",
    );
    assert_eq!(dns, ["1 registry.lab:5000/registry.k8s.io/coredns:v1.12.0"]);
    assert_eq!(strategy(), strategy_before);
    assert_eq!(kubelet("cp2"), "600 https://10.77.0.12:6443");
    assert_every_api_server_is_asked(&lab);
}

/// What decides how a kubelet from `--install binaries` runs.
fn kubelet_settings(lab: &Lab, host: &str) -> String {
    lab.ssh(
        host,
        "ps -C kubelet -o args= && systemctl cat kubelet &&
         cat /etc/kubernetes/kubelet.env /etc/kubernetes/kubelet-config.yaml",
    )
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn plain_binaries_with_no_kube_proxy_no_agent_and_containerd_1() {
    let options = ["--install", "binaries", "--no-kube-proxy", "--containerd", "1"];
    let mut lab = Lab::up_with("plain-binaries", 1, 2, &options);
    lab.env.push(("REFIT_NO_AGENT", "1"));
    let runtimes = lab.list("nodes", "{.status.nodeInfo.containerRuntimeVersion}");
    assert!(runtimes.iter().all(|it| it.starts_with("containerd://1.")), "{runtimes:?}");
    let settings = || ["cp1", "w1", "w2"].map(|host| kubelet_settings(&lab, host));
    let before = settings();

    lab.without_failed_requests(|| assert_brief(&lab.upgrade("1.33.4", &[]).succeeds()));
    lab.assert_upgraded_to("1.33.4");
    lab.assert_backed_up_before("1.33.4");
    let kube_proxy =
        "daemonsets,configmaps --namespace kube-system --field-selector metadata.name=kube-proxy";
    assert_eq!(lab.list(kube_proxy, "{.kind}"), [""; 0]);
    assert_eq!(settings(), before);
    assert_eq!(lab.list("nodes", "{.status.capacity.pods}"), ["90"; 3]);
}

/// The tasks that the console shows to have changed the host, in order, without their roles' names.
fn tasks_that_changed<'a>(printed: &'a str, host: &str) -> Vec<&'a str> {
    let changed = format!("\nchanged: [{host}");
    let tasks = printed.split("\nTASK [").skip(1).filter(|task| task.contains(&changed));
    tasks.filter_map(|task| task.split_once(']')?.0.rsplit(" : ").next()).collect()
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn an_rpm_worker_two_minors_behind_goes_through_both_in_one_drain() {
    let lab = Lab::up_with("rpm", 1, 1, &["--install", "rpm"]);
    lab.shell("kubectl taint node cp1 node-role.kubernetes.io/control-plane-");
    let run = |playbook, version| {
        let variables = format!("kubernetes_version={version} control_plane_settle=5");
        lab.start(playbook, &["-e", &variables, "-v"]).succeeds()
    };

    run("upgrade_control_plane", "1.33.4");
    run("upgrade_control_plane", "1.34.3");
    assert_eq!(lab.list("nodes", "{.status.nodeInfo.kubeletVersion}"), ["v1.34.3", "v1.32.3"]);

    let printed = run("upgrade_workers", "1.34.3");
    let tasks = tasks_that_changed(&printed, "w1");
    let hops: Vec<_> =
        tasks.iter().filter_map(|task| task.strip_prefix("Run kubeadm upgrade to ")).collect();
    assert_eq!(hops, ["1.33.4", "1.34.3"], "{printed}");
    assert_eq!(tasks.iter().filter(|task| **task == "Drain").count(), 1, "{printed}");
    lab.assert_upgraded_to("1.34.3");
    for host in lab.hosts() {
        let repository = lab.ssh(&host, "cat /etc/yum.repos.d/*");
        assert_mentions(&repository, &["baseurl=http://upstream.lab/core:/stable:/v1.34/rpm/"]);
        assert_mentions(&repository, &["gpgcheck=1"]);
    }
}
