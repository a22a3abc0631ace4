//! Callback plugins, and the console's own forms of a result.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{play, with_ansible, without_ansible};
use crate::resume::Running;
use crate::support::ansible::Core;
use crate::support::project::{Output, files_below};
use crate::support::{Project, cache};

const SECRET: &str = "Xk29fjQ0zLm48vTr";

/// `told.txt` is what ansible-core 2.19 told `trace.py` of this project.
fn everything() -> Project {
    let project = Project::local(include_str!("play.yml"))
        .file("more.yml", "- debug: {msg: more}")
        .file("roles/greeter/tasks/main.yml", "- {name: Greet, debug: {msg: hello}}")
        .file("roles/greeter/callback_plugins/trace.py", include_str!("trace.py"));
    with_ansible(project)
}

/// A plugin whose class has these methods.
fn plugin(methods: &str) -> String {
    let methods = textwrap::indent(&textwrap::dedent(methods), "    ");
    format!(
        "import atexit, os, signal, sys, time\nfrom ansible.plugins.callback import CallbackBase\n\
         class CallbackModule(CallbackBase):\n    CALLBACK_VERSION = 2.0{methods}"
    )
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is out of place in:\n{text}")).1
    });
}

#[test]
fn plugins_are_told_what_ansible_tells_them_and_print_among_the_consoles_lines() {
    let project = everything()
        .env("ANSIBLE_CALLBACKS_ENABLED", "profile_tasks, ansible.posix.timer, junit, tree, nope")
        .env("ANSIBLE_CALLBACK_TREE_DIR", "tree")
        .env("JUNIT_OUTPUT_DIR", "junit");
    let output = project.play(&[]);
    output.exits(2).says("the callback plugin nope does not run").never_says("failed in");
    assert_eq!(project.read("told.txt"), include_str!("told.txt"));
    let parts = ["TASK [Say one]", "0:00:0", "changed: [node]", "PLAY RECAP", "Say one ---"];
    assert_in_order(&output.stdout, &parts);
    assert_in_order(&output.stdout, &["PLAY RECAP", "run took 0 days", "Run folder"]);
    assert!(project.read("tree/node").contains("broken"));
    let junit = fs::read_to_string(&files_below(&project.path("junit"))[0]).unwrap();
    assert!(junit.contains("[node] Fatal: Break") && !junit.contains("hidden-word"), "{junit}");
}

#[test]
fn a_stdout_callback_has_standard_output_to_itself_and_gets_no_secret() {
    let tasks = r#"
        - {name: "Use {{ db_password }}", command: "echo {{ db_password }}"}
        - {command: "echo {{ item }}", loop: [hidden-word], no_log: true}
        - {copy: {content: "password = {{ db_password }}\n", dest: old.conf}, diff: true}
        - {slurp: {src: key}}
        - set_stats: {data: {kept: "{{ db_password }}"}}
        - {lock: {code: opens-the-door, door: front, pin: in-shared-code, word: set-late}, when: false}
    "#;
    let spy = "
        def v2_on_any(self, *given, **named):
            for it in given:
                task = getattr(it, '_task', it)
                seen = [getattr(it, '_result', ''), getattr(it, 'custom', ''), it]
                seen += [getattr(task, name, '') for name in ('args', 'loop', 'vars')]
                if hasattr(it, 'get_variable_manager') and it.get_variable_manager():
                    seen.append(it.get_variable_manager().get_vars())
                print(seen, file=open('seen', 'a'))
        def v2_playbook_on_stats(self, stats):
            from ansible import context
            print(dict(context.CLIARGS), file=open('seen', 'a'))
            print('from the environment:', os.environ['API_TOKEN'], file=sys.stderr)
    ";
    let project = with_ansible(Project::local(&play(tasks)))
        .file("old.conf", "password = Former5ecretValue\n")
        .file("key", "token: ghp_0123456789abcdefghijABCDEFGHIJ012345\n")
        .file("plugins/spy.py", &plugin(spy))
        .file(
            "library/lock.py",
            "import ansible.module_utils.keys\nSPEC = dict(code=dict(no_log=True), door={})\n",
        )
        .file(
            "module_utils/keys.py",
            "SPEC = {'pin': {'no_log': True}}\nSPEC['word']['no_log'] = True\n",
        )
        .file("ansible.cfg", "[defaults]\ncallback_plugins = plugins\n")
        .env("API_TOKEN", "Qw83mZp1Lx92vBn7")
        .env("ANSIBLE_STDOUT_CALLBACK", "ansible.posix.json");
    let proxy = format!("--ssh-extra-args=-o 'ProxyCommand=sshpass -p {SECRET} true'");
    let arguments = ["-e", &format!("db_password={SECRET}"), &proxy];
    let output = project.play(&arguments);
    output.succeeds().says("from the environment: ********").says("Run folder");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(report["plays"][0]["tasks"][0]["hosts"]["node"]["stdout"], "********");
    assert_eq!(report["stats"]["node"]["ok"], 5);
    let seen = project.read("seen");
    assert!(seen.contains("'db_password': '********'") && seen.contains("Only secrets"), "{seen}");
    assert!(seen.contains("{'code': '********', 'door': 'front', 'pin': '********', "), "{seen}");
    for secret in
        [SECRET, "hidden-word", "set-late", "Former5ecretValue", "Z2hwXzAxMjM0", "BfMDEyMzQ1"]
    {
        assert!(!seen.contains(secret), "{secret} is in:\n{seen}");
        output.never_says(secret);
    }

    let events = project.play(&[&arguments[..], &["--format", "json"]].concat());
    events.succeeds().says("from the environment");
    for line in events.stdout.lines() {
        assert!(serde_json::from_str::<Value>(line).unwrap()["event"].is_string(), "{line}");
    }
}

#[test]
fn a_plugin_sees_the_file_of_a_collections_playbook_and_the_inventorys_variables() {
    let look = "
        def v2_playbook_on_start(self, playbook):
            print('file:', os.path.relpath(playbook._file_name))
        def v2_playbook_on_play_start(self, play):
            inventory = play.get_variable_manager()._inventory
            print('all:', inventory.groups['all'].get_vars())
            print('web:', inventory.groups['web'].get_vars())
            print('node:', inventory.hosts['node'].get_vars()['rack'])
    ";
    let hosts = format!(
        "all: {{vars: {{collect: false}}}}\n\
         web: {{hosts: {{node: {{rack: 7}}}}, vars: {{db_password: {SECRET}}}}}"
    );
    let file = "collections/ansible_collections/acme/shop/playbooks/site.yml";
    let project = with_ansible(Project::new())
        .file("hosts.yml", &hosts)
        .file(file, "- {hosts: all, gather_facts: false}")
        .file("plugins/look.py", &plugin(look))
        .env("ANSIBLE_CALLBACK_PLUGINS", "plugins")
        .env("ANSIBLE_COLLECTIONS_PATH", "collections");
    (project.refit(["run", "-i", "hosts.yml", "acme.shop.site"]).succeeds())
        .says(&format!("file: {file}\n"))
        .says("all: {'collect': False}\nweb: {'db_password': '********'}\nnode: 7\n");
}

#[test]
fn a_plugin_that_raises_hangs_or_dies_costs_only_itself() {
    let tasks = "\n- debug: msg=first\n- debug: msg=second\n- debug: msg=third\n";
    let on_ok = |body: &str| plugin(&format!("\ndef v2_runner_on_ok(self, result):\n    {body}"));
    let project = with_ansible(Project::local(&play(tasks)))
        .file("callback_plugins/raises.py", &on_ok("raise ValueError('no luck')"))
        .file("callback_plugins/sleeps.py", &on_ok("time.sleep(1000)"))
        .file("callback_plugins/x.py", &on_ok("'second' in str(result._result) and os._exit(7)"))
        .env("ANSIBLE_STDOUT_CALLBACK", "minimal")
        .env("REFIT_CALLBACK_TIMEOUT", "2");
    let output = project.play(&[]);
    output
        .succeeds()
        .says("raises failed in v2_runner_on_ok: ValueError: no luck (callback_plugins/raises.py:")
        .says("sleeps is switched off: v2_runner_on_ok took over 2 s")
        .says("goes on without callback plugins")
        .recap("node", "ok=3");
    assert_in_order(&output.stdout, &["node | SUCCESS", "first", "ok: [node]", "third"]);
    let events = fs::read_to_string(project.last_run().join("events.jsonl")).unwrap();
    assert_eq!(events.matches("\"host_finished\"").count(), 3);
}

#[test]
fn a_broken_stdout_callback_hides_no_failure_and_a_third_signal_ends_the_wait_for_it() {
    let broken = "
        CALLBACK_TYPE = 'stdout'
        def v2_runner_on_failed(self, result, ignore_errors):
            raise ValueError
        def v2_playbook_on_stats(self, stats):
            atexit.register(lambda: (open('leaving', 'w'), time.sleep(1000)))
            raise ValueError
    ";
    let project = with_ansible(Project::local(&play("\n- fail: msg=reason\n")))
        .file("callback_plugins/broken.py", &plugin(broken))
        .env("ANSIBLE_STDOUT_CALLBACK", "broken")
        .env("REFIT_CALLBACK_TIMEOUT", "0");
    let running = Running::play(&project).until(|| project.path("leaving").exists());
    let running = running.signal(Signal::INT).until_it_says("interrupted");
    let running = running.signal(Signal::INT).until_it_says("leave at once");
    let output = running.signal(Signal::INT).finish();
    output.says(r#""msg": "reason""#).says("PLAY RECAP").says("plugins did not finish");
}

#[test]
#[ignore = "it waits for a deadline"]
fn a_plugin_that_cannot_be_interrupted_is_killed() {
    let stuck = "
        def v2_runner_on_ok(self, result):
            os.kill(os.getpid(), signal.SIGSTOP)
    ";
    with_ansible(Project::local(&play("\n- debug:\n- debug:\n")))
        .file("callback_plugins/stuck.py", &plugin(stuck))
        .env("REFIT_CALLBACK_TIMEOUT", "1")
        .play(&[])
        .succeeds()
        .says("no answer in time")
        .recap("node", "ok=2");
}

#[test]
fn a_plugin_that_exits_before_the_first_task_stops_the_run() {
    let guard = "
        def v2_playbook_on_play_start(self, play):
            atexit.register(print, 'last words')
            print('give a --limit')
            sys.exit(1)
    ";
    let log = "
        def v2_playbook_on_start(self, playbook):
            self.file = open('left-open', 'w')
            self.file.write('kept')
    ";
    let project = with_ansible(Project::local(&play("\n- copy: {content: x, dest: touched}\n")))
        .file("callback_plugins/log.py", &plugin(log))
        .file("callback_plugins/guard.py", &plugin(guard));
    project.play(&[]).exits(99).says("give a --limit").says("stops the run").says("last words");
    assert!(!project.path("touched").exists());
    assert_eq!(project.read("left-open"), "kept");
}

#[test]
fn without_ansible_plugins_are_named_and_yaml_is_native() {
    let tasks = r#"
        - debug: {msg: {nested: "one \n\ttwo\n"}}
    "#;
    let project = without_ansible(Project::local(&play(tasks)))
        .file("callback_plugins/chatty.py", "")
        .env("ANSIBLE_CALLBACKS_ENABLED", "profile_tasks")
        .env("ANSIBLE_STDOUT_CALLBACK", "yaml");
    // As ansible-core 2.19 prints them.
    project
        .play(&[])
        .succeeds()
        .says("plugin profile_tasks does not run: ansible-core is not on PATH")
        .says("chatty.py does not run")
        .says("=> \n    msg:\n        nested: |-\n            one\n                    two\n");
    let project = project.env("ANSIBLE_CALLBACK_FORMAT_PRETTY", "no");
    project.play(&[]).says("=> \n    msg:\n      nested: \"one \\n\\ttwo\\n\"\n");
    let project = project.env("ANSIBLE_STDOUT_CALLBACK", "default");
    project.play(&[]).says(r#"=> {"msg": {"nested": "one \n\ttwo\n"}}"#);
}

/// The job's result and events, without times and ids.
fn runner_job(project: &Project, path: &str, arguments: &[&str]) -> Vec<Value> {
    let mut runner = project.program(cache().join("tools/bin/ansible-runner"));
    runner.env("PATH", path).args(["run", ".", "--project-dir", ".", "--inventory", "hosts"]);
    let output = Output::from(runner.args(["-i", "job"]).args(arguments).output().unwrap());
    let read = |file| serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap();
    let files = files_below(&project.path("artifacts/job/job_events"));
    let mut events: Vec<_> = files.into_iter().map(read).collect();
    events.sort_by_key(|event| event["counter"].as_u64());
    let prose = ["verbose", "warning", "deprecated", "error"];
    events.retain(|event| !prose.iter().any(|kind| event["event"] == *kind));
    assert!(events.len() > 2, "{}", output.text());
    let fields = "playbook play play_pattern task task_action task_path role host ok changed \
                  failures dark skipped ignored rescued processed artifact_data";
    let summary = |event: &Value| {
        let data: Vec<_> = fields.split(' ').map(|field| &event["event_data"][field]).collect();
        json!([event["event"], data, event["event_data"]["res"]["stdout"]])
    };
    let ending = ["rc", "status"].map(|file| project.read(&format!("artifacts/job/{file}")));
    for made in ["artifacts", "written"] {
        project.program("rm").args(["-rf", made]).status().unwrap();
    }
    events.iter().map(summary).chain([json!(ending)]).collect()
}

#[test]
#[ignore = "it needs ansible-runner"]
fn ansible_runner_gets_the_events_that_ansible_gives_it() {
    let project = everything()
        .file("env/cmdline", "--ask-become-pass")
        .file("env/passwords", &format!("'^BECOME password.*:\\s*?$': {SECRET}"));
    fs::create_dir(project.path("links")).unwrap();
    for name in ["ansible", "ansible-playbook"] {
        symlink(&project.binary, project.path("links").join(name)).unwrap();
    }
    let real = Core::chosen().path();
    let linked = format!("{}:{real}", project.path("links").display());
    for arguments in [&["-p", "play.yml"][..], &["-m", "shell", "-a", "echo hi", "--hosts", "all"]]
    {
        let [expected, got] = [&real, &linked].map(|path| runner_job(&project, path, arguments));
        expected.iter().zip(&got).for_each(|(expected, got)| assert_eq!(got, expected));
        assert_eq!(got.len(), expected.len());
    }
    assert_eq!(fs::read_dir(project.state().join("runs")).unwrap().count(), 2);
}
