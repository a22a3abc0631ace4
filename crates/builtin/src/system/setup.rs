use std::time::Duration;

use refit_host::{Command, Inspect};
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};
use refit_template::ini::{self, Dialect, Ini};
use refit_template::regex::compile_glob;
use refit_value::{Map, Value};

use super::facts::{self, Snapshot, Wishes};
use crate::files::shared::NodeFile;
use crate::files::shared::path::{base_name, join};

/// Gathers facts about the node.
#[derive(Params)]
pub struct Setup {
    /// The groups to gather, such as `min`, `network`, `hardware` and `virtual`. `!` leaves one out.
    #[param(default = "all")]
    gather_subset: Vec<String>,
    /// Return only the facts whose name matches one of these shell patterns.
    filter: Vec<String>,
    /// The folder of `.fact` files, which become `ansible_local`.
    #[param(default = "/etc/ansible/facts.d")]
    fact_path: String,
    /// The longest wait for programs on the node.
    #[param(default = 10)]
    gather_timeout: Duration,
}

refit_module::register!(Setup);

impl Module for Setup {
    const NAMES: &[&str] = &["ansible.builtin.setup"];
    const TRAITS: Traits = Traits { gathers_facts: true, ..Traits::DEFAULT };

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let collectors =
            facts::select(&self.gather_subset).map_err(|e| Failure::new(e.to_string()))?;
        let local = collectors.iter().any(|collector| collector.name() == facts::LOCAL);
        let local =
            local.then(|| cx.path(&self.fact_path)).transpose()?.map(|path| join(&path, "*.fact"));
        let interpreter = chosen_interpreter(cx)?;
        let discovers = interpreter.is_none()
            && cx.engine.target_variable("discovered_interpreter_python")?.is_none();
        let mut needs: Vec<_> = collectors.iter().map(|collector| collector.needs).collect();
        if discovers && !collectors.iter().any(|collector| collector.name() == "python") {
            needs.insert(0, facts::PYTHON);
        }
        let wishes = Wishes {
            extra_glob: local.as_deref(),
            interpreter: interpreter.as_deref(),
            timeout: self.gather_timeout,
        };
        let node = Snapshot::take(cx, &needs, &wishes)?;
        if node.timed_out {
            cx.warn("gathering facts took longer than `gather_timeout`, so some are missing");
        }
        let mut found: Map = collectors.iter().flat_map(|it| (it.collect)(&node)).collect();
        if let Some(pattern) = &local {
            found.set("local", local_facts(cx, node.glob(pattern).map(str::to_owned).collect())?);
        }
        let found = found.into_iter().map(|(name, value)| (format!("ansible_{name}"), value));
        let about =
            [("gather_subset", self.gather_subset.clone().into()), ("module_setup", true.into())];
        let filters: Vec<_> =
            self.filter.iter().map(|glob| compile_glob(glob)).collect::<Result<_, _>>()?;
        let is_wanted = |name: &str| {
            let names = [name, name.trim_start_matches("ansible_")];
            filters.is_empty()
                || filters
                    .iter()
                    .any(|it| names.iter().any(|name| it.is_match(name).unwrap_or(false)))
        };
        let reported = facts::reported(cx, &node)?.into_iter();
        let all = (found.chain(reported.map(|(name, value)| (name.to_string(), value))))
            .chain(about.map(|(name, value)| (name.to_owned(), value)));
        let mut all: Map = all.filter(|(name, _)| is_wanted(name)).collect();
        if let Some(path) = facts::interpreter(&node).filter(|_| discovers) {
            all.set("discovered_interpreter_python", path);
        }
        Ok(Outcome::unchanged().with_facts(all))
    }
}

/// Nothing where Ansible would look for one.
fn chosen_interpreter(cx: &Context<'_>) -> Result<Option<String>, Failure> {
    let variable = cx.engine.target_variable("ansible_python_interpreter")?;
    let chosen = variable.map_or_else(|| cx.config.interpreter_python.clone(), |it| it.to_string());
    Ok(Some(chosen).filter(|chosen| !chosen.starts_with("auto")))
}

/// Each file holds JSON or INI, or is a program that prints it.
fn local_facts(cx: &Context<'_>, paths: Vec<String>) -> Result<Map, Failure> {
    let mut facts = Map::new();
    if paths.is_empty() {
        return Ok(facts);
    }
    for file in NodeFile::inspect_all(cx, paths, Inspect { follow: true, checksum: None })? {
        let path = &file.path;
        let text = if !file.exists() {
            Err(Failure::new(format!("Could not stat fact ({path}): it leads nowhere")))
        } else if file.metadata.as_ref().is_some_and(|it| it.mode & 0o100 != 0) {
            let failure = format!("Failure executing fact script ({path})");
            cx.query(Command::new([path]))
                .and_then(|ran| ran.or_fail(&failure))
                .map(|ran| ran.stdout)
        } else {
            cx.host()?
                .read(path)
                .map(|bytes| String::from_utf8_lossy(&bytes).into())
                .map_err(Failure::from)
        };
        let value = text.map_err(|failure| failure.message).and_then(|text| {
            Value::from_json(&text).or_else(|_| parse_ini(&text)).map_err(|error| {
                let form = match error {
                    ini::Error::LonePercent
                    | ini::Error::UnknownReference(_)
                    | ini::Error::TooDeep => "ini",
                    _ => "JSON or ini",
                };
                format!("error loading facts as {form} - please check content: {path} ({error})")
            })
        });
        let value = value.inspect_err(|problem| cx.warn(problem)).unwrap_or_else(Value::from);
        facts.set(base_name(path).trim_end_matches(".fact"), value);
    }
    Ok(facts)
}

fn parse_ini(text: &str) -> Result<Value, ini::Error> {
    let ini = Ini::parse(text, Dialect::default())?;
    let mut sections = Map::new();
    for name in ini.section_names() {
        let (section, mut entries) = (ini.section(name).unwrap_or_default(), Map::new());
        for (key, value) in &section {
            entries.set(key, ini.interpolate(&section, value.as_deref().unwrap_or_default())?);
        }
        sections.set(name, entries);
    }
    Ok(sections.into())
}
