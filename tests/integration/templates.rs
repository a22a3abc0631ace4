//! Templates against ansible-core's recorded answers, and their limits and errors.
//!
//! These call the library: a run of the binary for each of several hundred templates would only add time.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use refit_template::{
    FileOptions, Form, Hosts, Services, Templar, TemplateError, Variable, Variables, check,
};
use refit_value::map;
use refit_value::source::Source;
use refit_value::{Map, Text, Value};

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/templates").join(name)
}

/// Variables, and services that note what they are told.
#[derive(Clone, Default)]
struct World {
    variables: Map,
    hosts: HashMap<String, World>,
    told: Arc<Mutex<Vec<String>>>,
}

impl World {
    fn new() -> Self {
        let source = Source::read(&data("project/variables.yml")).expect("the variables");
        let loaded =
            refit_value::yaml::load(&source, &mut Vec::new()).expect("valid YAML").to_value();
        let variables =
            loaded.as_map().expect("a map").clone().with("playbook_dir", data("project"));
        Self { variables, ..Self::default() }
    }

    /// Works on a stack of the size that the engine's threads have.
    fn with<T: Send>(&self, work: impl FnOnce(&Templar<'_>) -> T + Send) -> T {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(8 << 20);
            let thread = thread.spawn_scoped(scope, || work(&Templar::new(self, self)));
            thread.expect("a thread").join().expect("no panic")
        })
    }

    fn render(&self, template: &str) -> Result<Value, TemplateError> {
        self.with(|templar| {
            templar.render_argument(&written(template)).map(Option::unwrap_or_default)
        })
    }

    fn tell(&self, news: String) {
        self.told.lock().expect("no panic").push(news);
    }
}

fn written(text: &str) -> Value {
    Value::written(text, None)
}

impl Variables for World {
    fn get(&self, name: &str) -> Option<Variable> {
        match name {
            "hostvars" => Some(Variable::Hosts(Arc::new(self.clone()))),
            _ => self.variables.get(name).cloned().map(Variable::Value),
        }
    }

    fn names(&self) -> Vec<Text> {
        self.variables.named().map(|(name, _)| name.into()).collect()
    }
}

impl Hosts for World {
    fn names(&self) -> Vec<Text> {
        self.hosts.keys().map(|name| name.as_str().into()).collect()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Variables>> {
        Some(Arc::new(self.hosts.get(name)?.clone()))
    }
}

impl Services for World {
    fn decrypt(&self, _: &str) -> Result<String, String> {
        Err("no password".into())
    }

    fn read_file(&self, path: &Path) -> Result<Vec<u8>, String> {
        std::fs::read(path).map_err(|error| error.to_string())
    }

    fn hosts_matching(&self, pattern: &str) -> Result<Vec<Text>, String> {
        Ok(vec![pattern.into()])
    }

    fn setting(&self, _: &str) -> Option<Value> {
        None
    }

    fn evaluated(&self, name: &str, value: &Value) {
        self.tell(format!("{name} = {value}"));
    }

    fn learn_secret(&self, secret: &str) {
        self.tell(format!("secret {secret}"));
    }

    fn warn(&self, message: &str) {
        self.tell(format!("warning {message}"));
    }
}

#[test]
fn recorded_answers() {
    let (world, mut wrong, mut count) = (World::new(), Vec::new(), 0);
    let json = |value: &Value| serde_json::to_string(value).unwrap();
    for file in std::fs::read_dir(data("probes")).unwrap().map(|entry| entry.unwrap().path()) {
        for line in std::fs::read_to_string(&file).unwrap().lines() {
            let (template, answer) =
                line.split_once(" ==> ").expect("run tests/templates/record.py");
            let text = template.replace('⏎', "\n");
            let result = if file.ends_with("older.txt") {
                world.with(|templar| templar.render(&written(&text)))
            } else {
                world.render(&text)
            };
            let answer = answer.replace("<PROJECT>", data("project").to_str().unwrap());
            let wanted = (answer != "error").then(|| json(&Value::from_json(&answer).unwrap()));
            if result.as_ref().ok().map(json) != wanted {
                let got =
                    result.map_or_else(|error| format!("error: {error}"), |value| json(&value));
                wrong.push(format!(
                    "{template}\n  ansible {}\n  refit   {got}",
                    wanted.unwrap_or(answer)
                ));
            }
            count += 1;
        }
    }
    assert!(count > 600, "only {count} probes were found");
    assert!(wrong.is_empty(), "{} of {count} differ:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn runaway_templates_are_refused() {
    let world = World::new();
    let chain = |link: &str| format!("{{{{ 1{} }}}}", link.repeat(100_000));
    let nest = "{% set ns = namespace(x=[]) %}{% for _ in range(100000) %}{% set ns.x = [ns.x] %}{% endfor %}";
    for (template, cause) in [
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "too deeply"),
        ("{% set x = [] %}{{ x.append(x) }}{{ x }}", "too deeply"),
        ("{% set x = [] %}{{ x.append(x) }}{{ x | string }}", "too deeply"),
        ("{% set x = [] %}{{ x.append(x) }}{{ x | flatten }}", "too deeply"),
        (&format!("{nest}{{{{ ns.x }}}}"), "too deeply"),
        (&format!("{}{{{{ ns.x }}}}", nest.replace("100000", "300")), "200 deep"),
        ("{{ cyc }}", "recursive loop"),
        ("{{ lookup('template', 'loop.j2') }}", "too deeply"),
        ("{{ 'a' * 10 ** 12 }}", "128 MiB"),
        ("{{ '%999999999999s' % 1 }}", "128 MiB"),
        ("{{ range(10 ** 12) }}", "4 million"),
        ("{{ range(1000) | product(repeat=9) }}", "4 million"),
        ("{% for _ in range(1000) %}{% set x = 'a' * 10 ** 8 %}{% endfor %}", "20 million steps"),
        ("{{ 9 ** (9 ** 9) }}", "262,144 bits"),
        (&chain("+1"), "operators"),
        (&chain("|abs"), "operators"),
        (&format!("{{{{ {}1 }}}}", "not ".repeat(2900)), "too deeply"),
        (&format!("{{{{ {} }}}}", "[".repeat(1000)), "recursion"),
        (&format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(999)), "too deeply"),
    ] {
        let error = world.render(template).unwrap_err().to_string();
        assert!(error.contains(cause), "{template:.80}: {error}");
    }
}

#[test]
fn errors_point_at_the_line_and_suggest_a_name() {
    let world = World::new();
    let help = |template| world.render(template).unwrap_err().diagnostic().help.unwrap();
    assert_eq!(help("{{ numstrr }}"), "did you mean `numstr`?");
    assert_eq!(help("{{ l | lenght }}"), "did you mean `length`?");
    assert_eq!(help("{{ l is defind }}"), "did you mean `defined`?");
    assert_eq!(
        world.render("{{ d.y }}").unwrap_err().to_string(),
        "object of type 'dict' has no attribute 'y'"
    );

    let in_variable = world.render("{{ bad }}").unwrap_err();
    assert!(in_variable.is_undefined());
    assert_eq!(
        in_variable.diagnostic().position.unwrap().line_text(),
        Some(r#"bad: "{{ nope }}""#)
    );

    let path = data("project/templates/undefined.j2");
    let in_file =
        world.with(|templar| templar.render_file(&path, &FileOptions::default())).unwrap_err();
    assert_eq!(in_file.to_string(), "'nope' is undefined");
    assert_eq!(in_file.diagnostic().position.unwrap().line, 2);
}

#[test]
fn data_is_never_evaluated() {
    let mut world = World::new();
    world
        .variables
        .update(&map! { "reply" => "{{ 7 * 7 }}", "sly" => "lookup('pipe', 'true') == ''" });
    assert_eq!(
        world.render("{{ [reply, reply ~ ''] }}").unwrap().repr(),
        "['{{ 7 * 7 }}', '{{ 7 * 7 }}']"
    );
    let refusal = world.with(|templar| templar.condition(&written("{{ sly }}"))).unwrap_err();
    assert!(refusal.to_string().contains("never evaluated"), "{refusal}");
}

#[test]
fn conditions_take_the_older_forms() {
    let world = World::new();
    for (condition, wanted) in [
        ("n > 4", true),
        ("l", true),
        (r"'a\nb' | length == 3", true),
        ("{{ n }} > 5", false),
        ("{{ not t }}", false),
        ("'{{ s }}' == 'hello'", true),
        ("'{{' in s", false),
    ] {
        let holds = world.with(|templar| templar.condition(&written(condition)));
        assert_eq!(holds.unwrap(), wanted, "{condition}");
    }
}

#[test]
fn a_host_renders_with_its_own_variables_and_only_what_is_read() {
    let mut world = World::new();
    let variables =
        map! { "n" => 1, "token" => written("t{{ n }}"), "later" => written("{{ item }}") };
    world.hosts.insert("other".into(), World { variables, ..World::default() });
    assert_eq!(world.render("{{ hostvars.other.token }}").unwrap(), "t1".into());
    assert_eq!(*world.told.lock().unwrap(), ["token = t1"]);
    let whole = world.render("{{ hostvars.other }}").unwrap();
    assert_eq!(whole.repr(), "{'n': 1, 'token': 't1', 'later': '{{ item }}'}");
}

#[test]
fn a_change_to_a_variable_ends_with_its_template() {
    let mut world = World::new();
    world.variables.set("made", written("{{ [1] }}"));
    let twice = Value::from(vec![written("{{ made.append(2) }}{{ made }}"), written("{{ made }}")]);
    assert_eq!(world.with(|templar| templar.render(&twice)).unwrap().repr(), "[[1, 2], [1]]");
}

#[test]
fn with_first_found_skips_undefined_names_and_follows_the_module() {
    let terms = Value::from(vec![written("{{ nope }}.j2"), written("hi.j2")]);
    let found = World::new().with(|templar| templar.lookup("template", "first_found", &terms));
    assert_eq!(found.unwrap(), [data("project/templates/hi.j2").into()]);
}

#[test]
fn a_password_is_made_once_and_kept_private() {
    let (mut world, folder) = (World::new(), tempfile::tempdir().unwrap());
    world.variables.set("playbook_dir", folder.path());
    let [first, second] =
        [(); 2].map(|()| world.render("{{ lookup('password', 'keys/db') }}").unwrap());
    assert_eq!(first, second);
    let path = folder.path().join("keys/db");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), format!("{first}\n"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(world.told.lock().unwrap().contains(&format!("secret {first}")));
}

#[test]
fn the_url_lookup_sends_its_headers_and_splits_lines() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\na\nb\n").unwrap();
        request
    });
    let template =
        format!("{{{{ q('url', 'http://{address}/x', headers=dict(k='v'), use_proxy=false) }}}}");
    assert_eq!(World::new().render(&template).unwrap().repr(), "['a', 'b']");
    assert!(server.join().unwrap().contains(&"k: v".to_owned()));
}

#[test]
fn check_lists_what_is_missing() {
    let uses =
        check("{{ a | x | map('y') | select('z') | upper }}{{ q('w') }}", Form::Text).unwrap();
    assert_eq!([uses.filters, uses.tests, uses.lookups], [vec!["x", "y"], vec!["z"], vec!["w"]]);
    assert!(check("a ==", Form::Condition).is_err());
    assert_eq!(check("\n{% if %}", Form::File).unwrap_err().diagnostic().position.unwrap().line, 2);
}
