//! The ends of the range of ansible-core.

use super::play;
use crate::support::Project;
use crate::support::ansible::Core;

const FILTERS: &str = r#"
    from ansible import context, release
    from ansible.utils.display import Display
    from jinja2 import pass_context
    def grumble(value):
        Display().warning("this is old")
        Display().vv("a detail")
        return value
    class FilterModule:
        def filters(self):
            return {
                "seen": pass_context(lambda context, name: context[name]),
                "flag": lambda name: context.CLIARGS[name],
                "release": lambda _: release.__version__,
                "grumble": grumble,
                "divide": lambda number: number / 0,
            }
"#;

const LOOKUP: &str = r#"
    from ansible import template
    from ansible.plugins.lookup import LookupBase
    trust = getattr(template, "trust_as_template", str)
    class LookupModule(LookupBase):
        def run(self, terms, variables=None):
            loaded = self._loader.load_from_file("vaulted.yml")
            copy = self._templar.copy_with_new_env(available_variables=dict(variables))
            text = trust("{{ hostvars.node.said }} {{ braces }}")
            return [loaded["word"], self._templar.template(text), copy.template(trust("{{ db.password }}"))]
"#;

const TASKS: &str = r#"
    - set_fact: {said: "{{ 'inventory_hostname' | seen | grumble | grumble }}"}
    - vars:
        braces: !unsafe "{{ 6 * 7 }}"
        db: {password: "{{ lookup('env', 'FRUIT') }}"}
        found: "{{ query('own') }}"
      debug:
        msg: "{{ found[::2] | join(' ') }} {{ found | map('length') | list }} {{ found[1] }}; {{ 'remote_user' | flag }} on {{ 0 | release }}"
    - {debug: {msg: "{{ 1 | divide }}"}, ignore_errors: true}
    - community.general.read_csv: {path: ports.csv}
      register: table
      failed_when: table.list[0].port != '80'
"#;

fn check(core: Core, version: &str) {
    let project = core
        .on(Project::local(&play(TASKS)))
        .file("filter_plugins/own.py", FILTERS)
        .file("lookup_plugins/own.py", LOOKUP)
        .file("ports.csv", "name,port\nweb,80\n")
        .file("vaulted.yml", "word: Tangerine-4711-xQ9z\n")
        .file("key", "open sesame\n")
        .env("FRUIT", "Tangerine-0815");
    project.refit(["vault", "encrypt", "--vault-password-file", "key", "vaulted.yml"]).succeeds();
    let output = project.play(&["--vault-password-file", "key", "-u", "ops", "-vv"]);
    output.succeeds().never_says("Tangerine");
    output.says(&format!("[19, 16, 14] node {{{{ 6 * 7 }}}}; ops on {version}")).says("a detail");
    output.says("ZeroDivisionError: division by zero (filter_plugins/own.py:15)");
    assert_eq!(output.text().matches("this is old").count(), 1, "{}", output.text());
}

#[test]
fn plugins_and_modules_run_on_the_oldest() {
    check(Core::Oldest, "2.18.");
}

#[test]
fn plugins_and_modules_run_on_the_newest() {
    check(Core::Newest, "2.22.");
}

#[test]
fn an_older_one_is_refused_by_its_version() {
    let project = Core::Usual
        .on(Project::local(&play("\n- debug: msg={{ 1 | divide }}\n")))
        .file("filter_plugins/own.py", FILTERS)
        .file("old/ansible/__init__.py", "")
        .file("old/ansible/release.py", "__version__ = '2.17.14'\n")
        .env("PYTHONPATH", "old");
    project.play(&[]).exits(2).says("is 2.17.14, and refit needs 2.18 or later");
}
