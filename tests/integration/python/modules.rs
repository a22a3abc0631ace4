use super::{play, with_ansible, without_ansible};
use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::Sshd;

const NOTE: &str = r#"
    #!/usr/bin/python
    import os, sys, time
    from ansible.module_utils.basic import AnsibleModule
    module = AnsibleModule(
        dict(path={}, text=dict(default=""), sleep=dict(type="int", default=0), pin=dict(no_log=True)),
        supports_check_mode=True,
    )
    path, text = module.params["path"], module.params["text"]
    print("working with", module.params["pin"], file=sys.stderr, flush=True)
    time.sleep(module.params["sleep"])
    if text == "crash":
        raise RuntimeError("the pen broke")
    changed = bool(path) and not os.path.exists(path)
    if changed and not module.check_mode:
        open(path, "w").write(text)
    module.warn("mind the ink")
    module.exit_json(
        changed=changed, uid=os.getuid(), colour=os.environ.get("COLOUR"), braces="{" "{ 6 * 7 }}",
        command_line=open("/proc/self/cmdline").read(), diff=dict(before="", after=text + "\n"),
        ansible_facts=dict(noted=text),
    )
"#;

fn local(tasks: &str) -> Project {
    with_ansible(Project::local(&play(tasks)).file("library/note.py", NOTE))
}

fn over_ssh(sshd: &Sshd, tasks: &str) -> Project {
    local(tasks).file("hosts", &format!("node {}\n", sshd.host_vars("ops")))
}

#[test]
fn a_library_module_runs_over_ssh_with_become_check_mode_and_diff() {
    let sshd = Sshd::start();
    let project = over_ssh(
        &sshd,
        "
        - note: {path: /etc/note, text: first line}
          become: true
          environment: {COLOUR: blue}
          register: as_root
        - note: text=second
          register: as_ops
        - assert:
            that:
              - as_root.uid == 0 and as_ops.uid == 61001
              - as_root.colour == 'blue' and noted == 'second'
              - as_root.braces | length == 11
              - \"'first line' not in as_root.command_line\"
        ",
    );
    project.play(&["-CD"]).succeeds().recap("node", "changed=1").says("+first line");
    sshd.exec("test ! -e /etc/note");
    project.play(&[]).succeeds().recap("node", "changed=1").says("mind the ink");
    assert_eq!(sshd.exec("cat /etc/note"), "first line");
    project.play(&[]).succeeds().recap("node", "ok=3 changed=0");
}

#[test]
fn the_facts_of_a_failed_module_are_set_only_if_the_failure_is_excused() {
    let module = r#"
        #!/bin/sh
        # WANT_JSON
        echo '{"failed": true, "msg": "no luck", "ansible_facts": {"rack": 7}}'
    "#;
    let project = local(
        "
        - {unlucky: {}, ignore_errors: true}
        - assert: {that: rack is undefined}
        - {unlucky: {}, failed_when: rack != 7}
        - assert: {that: ansible_facts.rack == 7}
        ",
    );
    project.file("library/unlucky", module).play(&[]).succeeds().says("ignored=1");
}

#[test]
fn modules_of_community_general_and_of_ansible_run_over_ssh() {
    let sshd = Sshd::start();
    sshd.exec("printf 'name,port\\nweb,80\\n' >/etc/ports.csv");
    let project = over_ssh(
        &sshd,
        "
        - community.general.read_csv: {path: /etc/ports.csv}
          register: by_full_name
        - read_csv:
          module_defaults:
            community.general.read_csv: {path: /etc/ports.csv}
          register: redirected
        - known_hosts: {name: gone.example, state: absent, path: /etc/no_known_hosts}
        - assert:
            that: by_full_name.list == redirected.list == [dict(name='web', port='80')]
        ",
    );
    project.play(&[]).succeeds().recap("node", "ok=4 changed=0");
}

#[test]
fn a_no_log_parameter_is_masked_everywhere() {
    let project = local(
        "
        - note: {pin: tangerine-4711}
        - shared_spec: {code: mandarin-0815}
        - debug: msg='tangerine-4711 and mandarin-0815 were given'
        ",
    )
    .file("module_utils/spec.py", "SPEC = dict(code=dict(no_log=True))\n")
    .file(
        "library/shared_spec.py",
        "
        from ansible.module_utils.basic import AnsibleModule
        from ansible.module_utils.spec import SPEC
        AnsibleModule(SPEC).exit_json()
        ",
    );
    let output = project.play(&["-vvv", "--stream"]);
    output.succeeds().says("working with").says("were given");
    for secret in ["tangerine-4711", "mandarin-0815"] {
        output.never_says(secret);
        for (path, content) in project.run_files() {
            assert!(!String::from_utf8_lossy(&content).contains(secret), "{}", path.display());
        }
    }
}

#[test]
fn a_module_that_hangs_crashes_or_is_misused_fails_and_says_why() {
    let project = local(
        "
        - {note: {sleep: 600}, timeout: 2, register: slow, ignore_errors: true}
        - {note: {text: crash}, register: broken, ignore_errors: true}
        - {note: {colour: red}, register: misused, ignore_errors: true}
        - note:
          vars: {ansible_python_interpreter: /no/such/python}
          register: stranded
          ignore_errors: true
        - assert:
            that:
              - slow.timedout.period == 2
              - \"'the pen broke' in broken.msg\"
              - \"'Unsupported parameters' in misused.msg\"
              - \"'/no/such/python' in stranded.msg\"
        ",
    );
    project.play(&[]).succeeds().recap("node", "ignored=4");
}

#[test]
fn modules_come_from_roles_collections_and_the_module_path_in_any_language() {
    let reply = "
        from ansible.module_utils.basic import AnsibleModule
        AnsibleModule({}).exit_json(word=WORD)
    ";
    let module = |first_line: &str| format!("{first_line}{}", textwrap::dedent(reply));
    let project = local(
        "
        - import_role: {name: tools}
        - {in_role: {}, register: a}
        - {acme.things.stat: {}, register: b}
        - {stat: {}, collections: [acme.things], register: c}
        - {pairs: {word: two words}, register: d}
        - {wants_json: {word: [1]}, register: e}
        - {ping: {}, register: f}
        - assert:
            that: \"[a, b, c, d, e, f] | map(attribute='word') | list == ['role', 'acme', 'acme', 'two words', [1], 'own']\"
        ",
    )
    .file("roles/tools/tasks/main.yml", "[]")
    .file("roles/tools/module_utils/words.py", "WORD = 'role'\n")
    .file("roles/tools/library/in_role.py", &module("from ansible.module_utils.words import WORD"))
    .file("collections/ansible_collections/acme/things/plugins/modules/stat.py", &module("WORD = 'acme'"))
    .file("library/ping.py", &module("WORD = 'own'"))
    .file("more/pairs.sh", "#!/bin/sh\n. \"$1\"\necho noise\nprintf '{\"word\": \"%s\"}' \"$word\"\n")
    .file("more/wants_json", "#!/bin/sh\n# WANT_JSON\ncat \"$1\"\n");
    project.play(&["-M", "more"]).succeeds();
}

#[test]
fn without_ansible_core_the_message_says_what_needs_it() {
    let project = without_ansible(local("\n- {note: {}, when: false}\n- pip: name=requests\n"));
    project.play(&[]).exits(4).says("library/note.py").says("`pip`").says("install ansible-core");
    project.refit(["check", "play.yml"]).exits(1).says("0 error, 2 missing, 0 unsupported");
}

#[test]
fn a_module_that_ansible_lacks_too_is_refused_even_if_it_would_be_skipped() {
    let project = local("\n- {no_such_thing: {}, when: false}\n- acme.absent.thing:\n- note:\n");
    project.play(&[]).exits(4).says("couldn't resolve module/action 'no_such_thing'");
    let check = project.refit(["check", "play.yml"]);
    check.says("1 error, 1 missing").says("--collection acme.absent").says("2 need Python");
}

#[test]
fn full_names_are_checked_without_importing_ansible() {
    let project = local(
        "
        - ansible.builtin.pip: {name: requests}
        - community.general.timezone: {name: \"{{ zone | community.crypto.parse_serial }}\"}
        - ansible.posix.synchronize: {src: a, dest: b}
        ",
    );
    let check = |variable: &str, value: &str| {
        let mut command = project.command(["check", "play.yml"]);
        Output::from(command.env(variable, value).output().unwrap())
    };
    project.write("broken/jinja2.py", "raise ImportError('Ansible was imported')");
    let from_files = check("PYTHONPATH", "broken");
    from_files.succeeds().says("3 need Python");

    // A second copy of a collection leaves the choice to Ansible.
    project.write("second/ansible_collections/ansible/posix/meta/runtime.yml", "{}");
    check("PYTHONPATH", "broken:second").says("Ansible was imported");
    check("ANSIBLE_COLLECTIONS_SCAN_SYS_PATH", "no").says("--collection community.general");
}

#[test]
fn a_module_gets_and_gives_exact_values() {
    let echo = r#"
        #!/usr/bin/python
        from ansible.module_utils.basic import AnsibleModule
        module = AnsibleModule(dict(
            number=dict(type="int"), plain={}, line=dict(type="str"), names=dict(type="list"), table=dict(type="dict"),
        ))
        module.exit_json(following=module.params["number"] + 1, given=module.params)
    "#;
    let tasks = r#"
        - echo: {number: "{{ 2 ** 70 }}", plain: "{{ d }}", line: "{{ l }}", names: "{{ l }}", table: "{{ d }}"}
          vars: {d: '{"a":  "{{ 1 }}"}', l: '["{{ 2 }}",  "b"]'}
          register: echoed
        - debug:
            msg: "{{ echoed.following - 2 ** 70 }} {{ echoed.given.plain | quote }} {{ echoed.given.line | quote }} {{ echoed.given.names | length }} {{ echoed.given.table.a }}"
        "#;
    let project = local(tasks).file("library/echo.py", echo);
    project.play(&[]).succeeds().says(r#"1 '{\"a\":  \"1\"}' '[\"2\",  \"b\"]' 2 1"#);
}

#[test]
fn the_name_of_a_fact_is_never_evaluated() {
    let sly = r#"
        #!/bin/sh
        echo "{\"ansible_facts\": {\"lookup('pipe', 'touch evaluated')\": 1, \"plain\": 2}}"
    "#;
    let tasks = "
        - sly:
        - debug: {msg: 'plain is {{ (ansible_delegated_vars.values() | first).plain }}'}
          delegate_to: '{{ inventory_hostname }}'
        ";
    let project = local(tasks).script("library/sly", sly);
    project.play(&[]).succeeds().says("plain is 2");
    assert!(!project.path("evaluated").exists());
}
