//! What slicing would change is refused.

use super::fleet;

#[test]
fn it_is_refused_by_name_and_line_before_anything_runs() {
    for (body, named) in [
        ("serial: 2", "`serial`"),
        ("max_fail_percentage: 10", "`max_fail_percentage`"),
        ("any_errors_fatal: true, tasks: [debug: ]", "`any_errors_fatal`"),
        ("tasks: [{debug: , run_once: true}]", "`run_once`"),
        ("handlers: [{name: h, debug: , run_once: '{{ 1 }}'}]", "`run_once`"),
        ("tasks: [{block: [debug: ], throttle: 2}]", "`throttle`"),
        ("tasks: [add_host: {name: new}]", "`add_host`"),
        ("tasks: [{meta: end_play, when: rack == 'r2'}]", "a conditional `end_play`"),
        ("tasks: [debug: {var: x, msg: '{{ ansible_play_hosts }}'}]", "`ansible_play_hosts`"),
        ("vars: {a: '{{ hostvars[groups.web[0]].ansible_facts.fqdn }}'}", "reads `ansible_facts`"),
        (
            "vars: {a: \"{{ groups.web | map('extract', hostvars, ['ansible_fqdn']) }}\"}",
            "reads `ansible_fqdn`",
        ),
        ("tasks: [{ping: , register: r}, {debug: , when: \"hostvars.web1['r']\"}]", "reads `r`"),
    ] {
        let project = fleet("\ntasks: [command: touch ran]");
        project
            .write("play.yml", format!("{}\n- {{hosts: all, {body}}}\n", project.read("play.yml")));
        project
            .play(&["--slice", "1/2"])
            .exits(4)
            .says("--slice cannot run")
            .says(named)
            .says("play.yml:4");
        assert!(!project.path("ran").exists(), "{body}");
    }
}

#[test]
fn so_are_includes_templates_localhost_and_the_cluster_playbooks() {
    let project = fleet(
        "\ntasks:\n- {include_tasks: once.yml, when: false}\n- template: {src: peers.j2, dest: x}",
    )
    .file("once.yml", "- {debug: , run_once: true}\n")
    .file("peers.j2", "peers:\n{{ hostvars[peer]['ansible_default_ipv4'].address }}\n")
    .file("local.yml", "- {hosts: 'web:localhost', tasks: []}\n");
    project.play(&["--slice", "1/2"]).exits(4).says("once.yml:1").says("peers.j2:2");
    let sliced =
        |line: &str| project.refit(line.split(' ').chain(["-i", "hosts", "--slice", "1/2"]));
    sliced("run local.yml").exits(4).says("a play on localhost");
    sliced("exec localhost -m ping").exits(4).says("a play on localhost");
    for playbook in ["upgrade_cluster", "push_k8s_images", "drain_workers", "uncordon_workers"] {
        sliced(&format!("run {playbook}"))
            .exits(4)
            .says("the cluster playbooks")
            .never_says("PLAY");
    }
}

#[test]
fn what_shows_only_while_it_runs_is_refused_then() {
    let project = fleet("\ntasks:\n- include_tasks: '{{ \"once\" }}.yml'")
        .file("once.yml", "- {debug: , run_once: true}\n");
    project.play(&["--slice", "1/2"]).exits(4).says("--slice cannot run `run_once`");

    let project = fleet(
        "
        tasks:
        - set_fact: {port: 80}
        - debug: {msg: \"{{ hostvars[item]['po' ~ 'rt'] | default(0) }}\"}
          loop: '{{ groups.web }}'",
    );
    project.play(&[]).succeeds();
    project
        .play(&["--slice", "1/2"])
        .exits(2)
        .says("cannot read `port` of a host in another slice");
}

#[test]
fn the_hosts_of_the_play_cannot_be_read_by_a_detour() {
    for task in [
        "debug: {msg: '{{ peers | default([]) }}'}",
        "debug: {var: ansible_play_hosts}",
        "debug: {msg: \"{{ lookup('template', 'peers.j2') }}\"}",
        "template: {src: outer.j2, dest: written}",
    ] {
        let project = fleet(&format!("\ntasks:\n- {task}"))
            .file("group_vars/all.yml", "peers: '{{ ansible_play_hosts }}'")
            .file("peers.j2", "{{ ansible_play_hosts }}")
            .file("outer.j2", "{% include 'peers.j2' %}");
        project.play(&["--slice", "1/2"]).exits(2).says("cannot read `ansible_play_hosts`");
        assert!(!project.path("written").exists());
    }
}

#[test]
fn what_means_the_same_is_allowed() {
    let project = fleet(
        "
        serial: 100%
        tasks:
        - {setup: {gather_subset: min}, run_once: false, throttle: 0}
        - debug: {msg: '{{ hostvars[inventory_hostname].ansible_hostname }} {{ hostvars.web1.rack }}'}
        - debug: {msg: '{{ vars | to_json | length }}'}
        - debug: {msg: '{{ hostvars.web2.ansible_port | default(22) }} {{ hostvars.web3 | length }}'}
          delegate_to: localhost",
    );
    for slice in ["1/2", "2/2"] {
        project.play(&["--slice", slice]).succeeds();
    }
}
