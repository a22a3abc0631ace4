//! Inventory plugins, vars plugins and fact caches.

use super::{play, with_ansible, without_ansible};
use crate::support::Project;
use crate::support::project::Output;

const CLOUD: &str = r#"
    import json, os
    from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable

    DOCUMENTATION = """
    name: cloud
    extends_documentation_fragment: [inventory_cache]
    options:
      plugin: {}
      api_token: {}
    """

    class InventoryModule(BaseInventoryPlugin, Cacheable):
        NAME = "cloud"

        def parse(self, inventory, loader, path, cache=True):
            super().parse(inventory, loader, path)
            self._read_config_data(path)
            if os.path.exists("down"):
                self.display.warning(f"is {self.get_option('api_token')} right?")
                self.display.warning(f"known: {[it.vars for it in inventory.hosts.values()]}".replace("'", "<"))
                raise OSError(f"the API refused {self.get_option('api_token')}")
            key = self.get_cache_key(path)
            if not cache or self._cache.get(key) is None:
                self._cache[key] = json.load(open("api.json"))
            for name, label in self._cache[key].items():
                inventory.add_host(name, inventory.add_group("cloud"))
                inventory.set_variable(name, "label", label)
"#;

fn encrypted(project: &Project, name: &str, text: &str) {
    project.write(name, text);
    project.refit(["vault", "encrypt", name]).succeeds();
}

#[test]
fn inventory_plugins_build_on_earlier_sources_and_stop_the_run_when_they_fail() {
    let plugin = "collections/ansible_collections/acme/sky/plugins/inventory/cloud.py";
    let tasks = r#"
        - copy: {dest: api.json, content: '{"c3": "new"}'}
        - debug:
            msg: >-
              {{ groups.all | join(',') }} {{ groups.tier_gold | join(',') }} {{ hostvars.t1.sum }}
              {{ hostvars.c1.label }} {{ built }} {{ later }} {{ hostvars.t1.kept }}
        - debug: {msg: "decoded {{ hostvars.c2.decoded }}"}
        - meta: refresh_inventory
        - debug: {msg: "now {{ groups.cloud | join(',') }}"}
    "#;
    let project = with_ansible(Project::new())
        .file("ansible.cfg", "[defaults]\nvault_password_file = key\n")
        .file("key", "a vault's password")
        .file("play.yml", &play(tasks).replace("hosts: all", "hosts: h1"))
        .file("hosts/1.ini", "[k8s-nodes]\nh1 ansible_connection=local later='{{ 2 + 3 }}'\n")
        .file("hosts/group_vars/k8s-nodes.yml", "tier: gold")
        .file(
            "hosts/4.yml",
            "
            plugin: constructed
            use_vars_plugins: true
            use_extra_vars: true
            compose: {built: inventory_hostname ~ suffix, decoded: label | b64decode}
            keyed_groups: [{key: tier, prefix: tier}]
            ",
        )
        .file(plugin, CLOUD)
        .file("api.json", r#"{"c2": "e3sgNiAqIDcgfX0=", "c1": "{{ 6 * 7 }}"}"#);
    let source = "plugin: acme.sky.cloud\napi_token: opensesame\ncache: true\n\
        cache_plugin: jsonfile\ncache_connection: cache\n";
    encrypted(&project, "hosts/3.yml", source);
    let toml = "[web.hosts.t1]\nsum = '{{ 1 + 1 }}'\ntier = 'gold'\nkept = 'Zq8vK2xW9pL4mN7r'\n";
    encrypted(&project, "hosts/2.toml", toml);
    let run = project.play(&["-e", "suffix=-x"]);
    run.succeeds().says("h1,t1,c2,c1 h1,t1 2 {{ 6 * 7 }} h1-x 5").says("now c3");
    run.says("decoded {{ 6 * 7 }}").never_says("WARNING").never_says("Zq8vK2xW9pL4mN7r");

    project.write("api.json", r#"{"c4": "newest"}"#);
    let graph = ["inventory", "-i", "hosts/3.yml", "--playbook-dir", ".", "--graph"];
    project.refit(graph).succeeds().says("--c3").never_says("--c4");

    project.write("down", "");
    let failed = project.play(&[]);
    failed.exits(1).says("hosts/3.yml").says("the API refused").never_says("opensesame");
    project.write("first", "h0 ansible_password=tangerine-77");
    project.write("plain.yml", "{plugin: acme.sky.cloud, api_token: opensesame}");
    let sources = ["-i", "first", "-i", "plain.yml", "--playbook-dir", "."];
    let failed = project.refit(["inventory", "--graph"].into_iter().chain(sources));
    failed.exits(1).says("the API refused").says("is ******** right?").says("known: ");
    failed.never_says("opensesame").never_says("tangerine-77");
    without_ansible(project).play(&[]).exits(1).says("hosts/2.toml").says("ansible-core");
}

#[test]
fn a_toml_listing_reads_back_as_the_same_inventory() {
    let hosts = r#"
        all:
          vars: {"odd key.": "a\n\"b\" \\ \x7f é", sum: "{{ 1 + 1 }}"}
          hosts: {alone: }
          children:
            web:
              children: {eu: {hosts: {w1.example.test: {ratio: 1.0e+20, up: true, since: 2024-02-29}}}}
              hosts: {w1.example.test: , w2: {disks: [{size: 1, tags: []}, {}], deep: {er: {}}}}
    "#;
    let project = with_ansible(Project::new()).file("hosts.yml", hosts);
    let list = |source: &str, more: &[&str]| {
        project.refit(["inventory", "--list", "-i", source].iter().chain(more))
    };
    list("hosts.yml", &["--toml", "--export", "--output", "copy.toml"]).succeeds();
    assert_eq!(list("copy.toml", &[]).succeeds().stdout, list("hosts.yml", &[]).stdout);
    project.write("hosts.yml", "web: {hosts: {w1: {port: null}}}");
    list("hosts.yml", &["--toml"]).exits(1).says("the null in `web.hosts.w1.port`");
}

#[test]
fn a_source_that_withholds_its_content_stops_the_run() {
    let project = Project::local(&play("\n- debug: {msg: reached}\n"))
        .script("failing", "#!/bin/sh\necho \"$API_TOKEN has expired\" >&2; exit 3\n")
        .file("key", "a vault's password")
        .file("locked.yml", "plugin: constructed")
        .env("API_TOKEN", "tangerine-77");
    project.refit(["vault", "encrypt", "--vault-password-file", "key", "locked.yml"]).succeeds();
    let causes = [("failing", "******** has expired"), ("locked.yml", "cannot decrypt")];
    for (source, cause) in causes {
        project.play(&["-i", source]).exits(1).says(cause).never_says("reached");
        project.refit(["inventory", "--list", "-i", source]).exits(1).says(cause);
        project.play(&["-i", source, "--syntax-check"]).succeeds();
    }
    project.write("ansible.cfg", "[inventory]\nany_unparsed_is_failed = false\n");
    for (source, cause) in causes {
        project.play(&["-i", source]).succeeds().says(cause).says("reached");
    }
}

const BY_ENTITY: &str = r#"
    import os
    from ansible.plugins.vars import BaseVarsPlugin

    class VarsModule(BaseVarsPlugin):
        def get_vars(self, loader, path, entities):
            found = {}
            for entity in entities:
                if entity.name == "locked":
                    raise PermissionError("no key for it")
                if entity.name == "late":
                    top = next(it for it in entity.groups if it.name == "all")
                    found["peers"] = [it.name for it in top.get_hosts()]
                file = os.path.join(path, "store", entity.name + ".yml")
                if os.path.exists(file):
                    found.update(loader.load_from_file(file))
            return found
"#;

#[test]
fn vars_plugins_rank_as_in_ansible_and_never_let_defaults_through() {
    let playbook = r#"
        - hosts: web
          gather_facts: false
          tasks:
            - debug: {msg: "{{ [a, b, c, d, e] | join(' ') }} {{ stored }}"}
            - add_host: {name: late, groups: web}
            - group_by: {key: joined}
            - include_role: {name: extra}
            - debug: {msg: "{{ hostvars.late.a }} {{ f }} {{ of_role }}"}
            - assert: {that: "hostvars.late.peers | sort == ['h1', 'late', 'locked']"}
            - debug: {msg: "{{ hostvars.locked.a | default('a default') }}"}
    "#;
    let of_role = "class VarsModule:\n    def get_vars(self, *_): return {'of_role': 'role'}\n";
    let project = with_ansible(Project::new())
        .file("ansible.cfg", "[defaults]\nvault_password_file = key\n")
        .file("key", "a vault's password")
        .file("play.yml", playbook)
        .file("vars_plugins/store.py", BY_ENTITY)
        .file("roles/extra/vars_plugins/of_role.py", of_role)
        .file("roles/extra/tasks/main.yml", "[]")
        .file("hosts/main", "locked\n[web]\nh1 d=inline\n[web:vars]\na=inline\n")
        .file("hosts/group_vars/web.yml", "{b: files, c: files}")
        .file("store/web.yml", "{a: plugin, c: plugin, d: plugin, e: plugin}")
        .file("group_vars/web.yml", "{e: files}")
        .file("store/joined.yml", "{f: joined}");
    encrypted(&project, "store/h1.yml", "stored: Zq8vK2xW9pL4mN7r");
    let run = project.play(&[]);
    run.exits(2).says("plugin files plugin inline files").says("plugin joined role");
    run.says("no key for it").never_says("\"a default\"").never_says("Zq8vK2xW9pL4mN7r");

    project.write("all.yml", play("\n- debug: {msg: reached}\n"));
    let all = |project: &Project| project.refit(["run", "-i", "hosts", "all.yml"]);
    all(&project).exits(1).says("`store` failed for locked").never_says("reached");
    project.write("vars_plugins/store.py", "class VarModule:\n    def get_vars(self, *_): ...\n");
    all(&project).exits(1).says("has no class VarsModule").never_says("reached");
    let project = without_ansible(project);
    all(&project).exits(1).says("vars plugin `store`").never_says("reached");
    project.refit(["check", "all.yml"]).exits(1).says("1 missing");
}

#[test]
fn host_group_vars_can_be_left_out_or_run_early_without_python() {
    let project = without_ansible(Project::new())
        .file(
            "play.yml",
            &play("\n- debug: {msg: \"{{ a | default('-') }} {{ b | default('-') }}.\"}\n"),
        )
        .file("hosts/main", "h1")
        .file("hosts/group_vars/all.yml", "a: source")
        .file("group_vars/all.yml", "b: playbook");
    let with = |setting: &str| {
        project.write("ansible.cfg", format!("[defaults]\n{setting}\n"));
        project.play(&[])
    };
    with("vars_plugins_enabled = ansible.builtin.host_group_vars").says("source playbook.");
    with("run_vars_plugins = start").says("source -.");
    with("vars_plugins_enabled =").says("- -.");
    with("vars_plugins_enabled = community.sops.sops").exits(1).says("community.sops.sops");
}

fn with_cache(plugin: &str) -> Project {
    let tasks = r#"
        - debug: {msg: "was {{ n | default('unset') }}."}
        - set_fact: {n: "{{ n | default('') }}{{ by }}", cacheable: true}
        - {meta: clear_facts, when: by == 'clear'}
    "#;
    let settings = format!(
        "[defaults]\nfact_caching = {plugin}\nfact_caching_connection = cache\nfact_caching_prefix = p_\n"
    );
    with_ansible(Project::local(&play(tasks))).file("ansible.cfg", &settings)
}

fn under_ansible(project: &Project, by: &str) -> Output {
    let mut ansible = project.program("ansible-playbook");
    ansible.args(["-i", "hosts", "play.yml", "-e", &format!("by={by}")]).output().unwrap().into()
}

#[test]
fn the_jsonfile_cache_is_shared_with_ansible() {
    let project = with_cache("jsonfile");
    project.play(&["-e", "by=r"]).succeeds().says("was unset.");
    under_ansible(&project, "A").succeeds().says("was r.");
    project.play(&["-e", "by=r"]).succeeds().says("was rA.");
    under_ansible(&project, "clear").succeeds().says("was rAr.");
    project.play(&["-e", "by=r"]).succeeds().says("was unset.");
    project.play(&["-e", "by=clear", "--flush-cache"]).succeeds().says("was unset.");
    assert_eq!(project.path("cache").read_dir().unwrap().count(), 0);
}

#[test]
fn a_host_never_gets_the_cached_facts_of_one_whose_file_has_its_name() {
    let project = with_cache("jsonfile");
    let on = |host: &str| {
        project.refit(["run", "play.yml", "-i", &format!("{host},"), "-e", &format!("by={host}")])
    };
    on("db").succeeds();
    on("s1_db").succeeds().says("was unset.");
    on("db").succeeds().says("was db.");
}

const TEXT_CACHE: &str = r#"
    from ansible.plugins.cache import BaseFileCacheModule
    import json

    DOCUMENTATION = """
    name: backwards
    options:
      _uri: {ini: [{section: defaults, key: fact_caching_connection}]}
      _prefix: {ini: [{section: defaults, key: fact_caching_prefix}]}
      _timeout: {default: 100}
    """

    class CacheModule(BaseFileCacheModule):
        def _load(self, path):
            return json.loads(open(path).read()[::-1])

        def _dump(self, value, path):
            with open(path, "w") as file:
                file.write(json.dumps(value)[::-1])
"#;

#[test]
fn a_cache_plugin_is_shared_with_ansible() {
    let project = with_cache("backwards").file("cache_plugins/backwards.py", TEXT_CACHE);
    project.play(&["-e", "by=r"]).succeeds().says("was unset.");
    under_ansible(&project, "A").succeeds().says("was r.");
    project.play(&["-e", "by=clear"]).succeeds().says("was rA.");
    assert_eq!(project.path("cache").read_dir().unwrap().count(), 0);
    without_ansible(project).play(&[]).exits(1).says("fact cache `backwards`").never_says("was ");
}
