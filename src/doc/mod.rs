//! `refit doc`.

mod module;

use std::collections::HashSet;
use std::env;
use std::path::Path;
use std::process::ExitCode;

use refit_config::Config;
use refit_engine::{Settings, Survey, Surveyed};
use refit_playbook::{Catalogue, PlaybookEntry};
use refit_python::Error;
use refit_record::Format;
use refit_value::Value;
use refit_value::map;
use refit_value::source::{Diagnostic, did_you_mean};
use serde_json::json;

use self::module::{Page, PythonModules};
use super::launch::{Launch, Launcher};
use super::plain;

const WIDTH: usize = 100;
/// Where the descriptions begin in a playbook's table of variables.
const COLUMN: usize = 36;

#[derive(clap::Args)]
pub struct Args {
    /// A module, a collection, a role or a playbook. Without it, the names are listed
    name: Option<String>,
    /// How to print a module, a collection or the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// What is printed. Roles and playbooks have only text.
struct Document {
    lines: Vec<String>,
    data: Option<serde_json::Value>,
}

impl From<Page> for Document {
    fn from(page: Page) -> Self {
        Self { lines: page.lines(), data: Some(json!(page)) }
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let mut config = Config::load()?;
        config.inventory_unparsed_warning = false;
        config.inventory.clear();
        Launcher::default().launch(config, Settings::default(), |launch| {
            // The plugins of a playbook in the current folder.
            Catalogue::enter(&launch.run.modules, &env::current_dir().unwrap_or_default());
            let document =
                self.name.map_or_else(|| Ok(index(launch)), |name| document(&name, launch))?;
            let only_text =
                || Diagnostic::invalid("a role or a playbook is described only as text");
            let text = match self.format {
                Format::Text => document.lines.join("\n"),
                Format::Json => format!("{:#}", document.data.ok_or_else(only_text)?),
            };
            plain::print(launch.mask(&(text + "\n")).as_bytes())?;
            Ok(0)
        })
    }
}

fn index(launch: &Launch) -> Document {
    let modules: Vec<_> = refit_module::all().map(|module| module.name().to_owned()).collect();
    let (playbooks, roles) = (bundled(launch, "playbooks"), bundled(launch, "roles"));
    let PythonModules { python_modules, collections } =
        PythonModules::find(launch.run.modules.ansible()).unwrap_or_else(|error| {
            plain::note(&format!("warning: cannot list the Python modules: {error}"));
            PythonModules::default()
        });
    let counted = collections.iter().map(|(name, modules)| format!("{name} ({})", modules.len()));
    let sections = [
        ("Playbooks", &playbooks),
        ("Roles", &roles),
        ("Modules", &modules),
        ("Python modules", &python_modules),
        ("Collections, whose modules `refit doc COLLECTION` lists", &counted.collect()),
    ];
    let filled = sections.into_iter().filter(|(_, names)| !names.is_empty());
    let lines = filled.flat_map(|(title, names)| section(title, names)).collect();
    let data = json!({
        "playbooks": playbooks,
        "roles": roles,
        "modules": modules,
        "python_modules": python_modules,
        "collections": collections,
    });
    Document { lines, data: Some(data) }
}

fn section(title: &str, names: &[String]) -> Vec<String> {
    std::iter::once(format!("{title}:"))
        .chain(names.iter().map(|name| format!("  {name}")))
        .collect()
}

fn bundled(launch: &Launch, part: &str) -> Vec<String> {
    let entries = launch.run.settings.bundled.join(part).read_dir().into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path()).filter(|path| path.is_dir() == (part == "roles"));
    let mut names: Vec<_> =
        paths.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect();
    names.sort();
    names
}

fn document(name: &str, launch: &Launch) -> Result<Document, Diagnostic> {
    let ansible = launch.run.modules.ansible();
    // As in a task, the user's own module hides a native one.
    if let Some(module) = refit_module::find(name).filter(|_| ansible.own_module(name).is_none()) {
        return Ok(Page::of_native(module).into());
    }
    if let Some(lines) = playbook_or_role(name, launch)? {
        return Ok(Document { lines, data: None });
    }
    let failed = |error| match error {
        Error::NotInstalled => {
            unknown(name, launch, "Python modules are described once ansible-core is installed")
        }
        other => Diagnostic::invalid(format!("cannot describe `{name}`: {other}")),
    };
    if let Some(page) = Page::of_python(name, ansible).map_err(failed)? {
        return Ok(page.into());
    }
    let modules = PythonModules::find(ansible).map_err(failed)?.collections.remove(name);
    let modules = modules.ok_or_else(|| unknown(name, launch, "`refit doc` lists them"))?;
    Ok(Document { lines: section("Modules", &modules), data: Some(json!({ "modules": modules })) })
}

fn playbook_or_role(name: &str, launch: &Launch) -> Result<Option<Vec<String>>, Diagnostic> {
    let library = launch.run.library();
    let playbook = library.playbook(Path::new(name));
    if !playbook.value.is_empty() {
        let mut lines = vec![format!("playbook {name}")];
        let bundled = launch.run.settings.bundled.join(format!("playbooks/{name}.yml"));
        lines.extend(opening_comment(if Path::new(name).is_file() {
            Path::new(name)
        } else {
            &bundled
        }));
        let mut survey = Survey::new(&launch.run);
        survey.playbook(playbook);
        lines.extend(variables(&survey.finish(), launch)?);
        return Ok(Some(lines));
    }
    if Path::new(name).is_file() {
        return playbook.errors().next().cloned().map_or(Ok(None), Err);
    }
    let play = map! { "hosts" => "all", "roles" => vec![name] };
    let loaded = library.inline_playbook(&vec![play].into(), Path::new("."));
    let role = PlaybookEntry::plays(&loaded.value).into_iter().find_map(|play| {
        play.roles.iter().find(|role| role.parent.is_none()).map(|role| role.path.clone())
    });
    role.map(|role| role_page(&role, launch)).transpose()
}

fn unknown(name: &str, launch: &Launch, advice: &str) -> Diagnostic {
    let modules = refit_module::all().flat_map(|module| [module.name(), module.short_name()]);
    let known = [bundled(launch, "playbooks"), bundled(launch, "roles")].concat();
    let help = did_you_mean(name, known.into_iter().chain(modules.map(str::to_owned)));
    Diagnostic::invalid(format!("no module, role or playbook is named `{name}`"))
        .help(help.unwrap_or_else(|| advice.into()))
}

/// What a role says of its variables.
struct Role {
    name: String,
    /// By entry point.
    specs: Option<Value>,
    defaults: Value,
}

impl Role {
    fn read(folder: &Path, launch: &Launch) -> Result<Self, Diagnostic> {
        let read = |stem: &str| {
            let files = ["yml", "yaml"].map(|end| folder.join(stem).with_extension(end));
            let file = files.iter().find(|file| file.is_file());
            file.map_or(Ok(Value::Null), |file| launch.run.files.variables(file).map(Value::from))
        };
        let (own_file, meta) = (read("meta/argument_specs")?, read("meta/main")?);
        Ok(Self {
            name: folder.file_name().unwrap_or_default().display().to_string(),
            specs: own_file.get("argument_specs").or_else(|| meta.get("argument_specs")).cloned(),
            defaults: read("defaults/main")?,
        })
    }
}

/// A table of the variables of a playbook's roles. Each stands under the first role that takes it.
fn variables(surveyed: &Surveyed, launch: &Launch) -> Result<Vec<String>, Diagnostic> {
    let (mut lines, mut seen, mut assigned) = (Vec::new(), HashSet::new(), Vec::new());
    for folder in &surveyed.roles {
        let role = Role::read(folder, launch)?;
        let mut all: Vec<_> = entries(role.specs.as_ref())
            .flat_map(|(_, spec)| entries(spec.get("options")))
            .collect();
        let undescribed = Value::Null;
        if role.specs.is_none() {
            all.extend(entries(Some(&role.defaults)).map(|(name, _)| (name, &undescribed)));
        }
        all.retain(|(name, _)| seen.insert((*name).to_owned()));
        let (own, open): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|(name, _)| surveyed.assigned.contains(*name));
        assigned.extend(own.into_iter().map(|(name, _)| name.to_owned()));
        lines.extend((!open.is_empty()).then(|| format!("\nrole {}", role.name)));
        lines.extend(open.into_iter().map(|(name, option)| row(name, option, &role.defaults)));
    }
    if !assigned.is_empty() {
        let note = format!("The playbook itself sets {}.", assigned.join(", "));
        lines.push(format!("\n{}", wrap(&note, 0)));
    }
    if !lines.is_empty() {
        lines.push("\n`refit doc ROLE` gives the types and the whole descriptions.".into());
    }
    Ok(lines)
}

/// The name, a default that is worth showing, and the description, or its first sentence if it is long.
fn row(name: &str, option: &Value, defaults: &Value) -> String {
    let is_plain = |text: &String| {
        !["\"\"", "[]", "{}", "null"].contains(&text.as_str()) && !text.contains("{{")
    };
    let default = option.get("default").or_else(|| defaults.get(name)).map(json).filter(is_plain);
    let head = match default {
        _ if option.get("required").is_some_and(Value::is_truthy) => format!("  {name} (required)"),
        Some(value) => format!("  {name}: {value}"),
        None => format!("  {name}"),
    };
    let description = text(option, "description").unwrap_or_default();
    let first = description.split_inclusive(". ").next().unwrap_or_default().trim_end();
    let said = if description.len() <= WIDTH - COLUMN { description.as_str() } else { first };
    let (head, margin) = (format!("{head:width$}  ", width = COLUMN - 2), " ".repeat(COLUMN));
    let layout = textwrap::Options::new(WIDTH).initial_indent(&head).subsequent_indent(&margin);
    if said.is_empty() { head.trim_end().to_owned() } else { textwrap::fill(said, layout) }
}

fn role_page(folder: &Path, launch: &Launch) -> Result<Vec<String>, Diagnostic> {
    let Role { name, specs, defaults } = Role::read(folder, launch)?;
    let mut lines = vec![format!("role {name}")];
    if specs.is_none() {
        lines.push("  It has no argument spec.".into());
        let listed =
            entries(Some(&defaults)).map(|(name, value)| format!("  {name} ({})", default(value)));
        lines.extend(listed);
    }
    let mut described = Vec::new();
    for (entry, spec) in entries(specs.as_ref()) {
        lines.extend((entry != "main").then(|| format!("\n  tasks_from: {entry}")));
        let prose = ["short_description", "description"].iter().filter_map(|key| text(spec, key));
        lines.extend(prose.map(|text| wrap(&text, 2)));
        let (repeated, new): (Vec<_>, Vec<_>) =
            entries(spec.get("options")).partition(|option| described.contains(option));
        if !repeated.is_empty() {
            let names: Vec<_> = repeated.iter().map(|(name, _)| *name).collect();
            lines.push(wrap(&format!("As above: {}.", names.join(", ")), 2));
        }
        for (name, spec) in &new {
            option(name, spec, &defaults, 2, &mut lines);
        }
        described.extend(new);
    }
    Ok(lines)
}

fn option(name: &str, spec: &Value, defaults: &Value, indent: usize, lines: &mut Vec<String>) {
    let mut traits = vec![spec.get("type").map_or_else(|| "str".into(), Value::to_string)];
    traits.extend(spec.get("elements").map(|kind| format!("of {kind}")));
    traits.extend(spec.get("required").filter(|it| it.is_truthy()).map(|_| "required".into()));
    traits.extend(spec.get("choices").map(|choices| format!("one of {}", json(choices))));
    traits.extend(spec.get("default").or_else(|| defaults.get(name)).map(default));
    lines.push(format!("\n{:indent$}{name} ({})", "", traits.join("; ")));
    lines.extend(text(spec, "description").map(|text| wrap(&text, indent + 4)));
    for (name, inner) in entries(spec.get("options")) {
        option(name, inner, &Value::Null, indent + 4, lines);
    }
}

fn entries(map: Option<&Value>) -> impl Iterator<Item = (&str, &Value)> {
    map.and_then(Value::as_map).into_iter().flat_map(refit_value::Map::named)
}

fn text(spec: &Value, key: &str) -> Option<String> {
    let parts: Vec<_> = spec.get(key)?.one_or_many().iter().filter_map(Value::as_str).collect();
    Some(parts.join(" "))
}

fn opening_comment(file: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let lines = text.lines().skip_while(|line| *line == "---");
    lines
        .map_while(|line| Some(format!(" {}", line.strip_prefix('#')?).trim_end().to_owned()))
        .collect()
}

fn default(value: &Value) -> String {
    format!("default {}", json(value))
}

fn json(value: &Value) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn wrap(text: &str, indent: usize) -> String {
    let (words, margin) =
        (text.split_whitespace().collect::<Vec<_>>().join(" "), " ".repeat(indent));
    textwrap::fill(
        &words,
        textwrap::Options::new(WIDTH).initial_indent(&margin).subsequent_indent(&margin),
    )
}
