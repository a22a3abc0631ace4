//! The action plugin of `kubernetes.core`, with a real API server and Helm.

use super::tools;
use crate::plan::cluster::Cluster;
use crate::support::ansible::Core;
use crate::support::cache;
use crate::support::project::Output;

const PLAY: &str = "
- hosts: cp1
  gather_facts: false
  become: true
  vars: {colour: blue}
  module_defaults:
    group/kubernetes.core.k8s: {kubeconfig: /etc/kubernetes/admin.conf}
    group/kubernetes.core.helm: {kubeconfig: /etc/kubernetes/admin.conf}
  tasks:
    - kubernetes.core.k8s: {template: settings.j2, namespace: default}
    - copy: {src: chart, dest: /var/lib/}
    - kubernetes.core.helm:
        binary_path: '{{ helm }}'
        name: shop
        namespace: default
        chart_ref: /var/lib/chart
        values: {colour: '{{ colour }}'}
";

fn config_map(name: &str, colour: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  colour: {colour}\n"
    )
}

#[test]
#[ignore = "needs Helm and Kubernetes' Python client"]
fn k8s_applies_a_template_and_helm_installs_a_chart() {
    let cluster = Cluster::start();
    let project = &cluster.project;
    project.write("play.yml", PLAY);
    project.write("templates/settings.j2", config_map("settings", "{{ colour }}"));
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    project.write("chart/templates/shop.yaml", config_map("shop", "{{ .Values.colour }}"));
    let python = format!("ansible_python_interpreter={}", tools().join("python").display());
    let helm = format!("helm={}", cache().join("helm").display());
    let run = |more: &[&str]| {
        let mut command = project.command(["run", "play.yml", "-i", "hosts", "-e", &python]);
        command.args(["-e", &helm]).args(more).env("PATH", Core::chosen().path());
        Output::from(command.output().unwrap())
    };
    let colours = || cluster.kubectl("get configmap settings shop -o 'jsonpath={..data.colour}'");

    run(&[]).succeeds().recap("cp1", "ok=3 changed=3");
    assert_eq!(colours(), "blue blue");
    run(&[]).succeeds().recap("cp1", "ok=3 changed=0");
    run(&["-e", "colour=red", "--check"]).succeeds().recap("cp1", "ok=3 changed=2");
    assert_eq!(colours(), "blue blue");
    run(&["-e", "colour=red"]).succeeds().recap("cp1", "ok=3 changed=2");
    assert_eq!(colours(), "red red");
}
