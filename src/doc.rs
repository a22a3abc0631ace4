//! `refit doc`.

use std::path::Path;
use std::process::ExitCode;

use refit_config::Config;
use refit_engine::{Settings, Survey};
use refit_module::{Definition, Param};
use refit_playbook::{FREE_FORM, PlaybookEntry};
use refit_value::Value;
use refit_value::map;
use refit_value::source::{Diagnostic, did_you_mean};

use super::launch::{Launch, Launcher};
use super::plain;

const WIDTH: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// A module, a role or a playbook. Without it, the names are listed
    name: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let mut config = Config::load()?;
        config.inventory_unparsed_warning = false;
        config.inventory.clear();
        Launcher::default().launch(config, Settings::default(), |launch| {
            let lines = self.name.map_or_else(|| Ok(index(launch)), |name| page(&name, launch))?;
            plain::print(launch.mask(&(lines.join("\n") + "\n")).as_bytes())?;
            Ok(0)
        })
    }
}

fn index(launch: &Launch) -> Vec<String> {
    let modules = refit_module::all().map(|module| module.name().to_owned()).collect();
    let sections = [
        ("Playbooks", bundled(launch, "playbooks")),
        ("Roles", bundled(launch, "roles")),
        ("Modules", modules),
    ];
    let section = |(title, names): (&str, Vec<String>)| {
        std::iter::once(format!("{title}:"))
            .chain(names.into_iter().map(|name| format!("  {name}")))
    };
    sections.into_iter().flat_map(section).collect()
}

fn bundled(launch: &Launch, part: &str) -> Vec<String> {
    let entries = launch.run.settings.bundled.join(part).read_dir().into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path()).filter(|path| path.is_dir() == (part == "roles"));
    let mut names: Vec<_> =
        paths.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect();
    names.sort();
    names
}

fn page(name: &str, launch: &Launch) -> Result<Vec<String>, Diagnostic> {
    if let Some(module) = refit_module::find(name) {
        return Ok(module_page(module));
    }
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
        for role in survey.finish().roles {
            lines.push(String::new());
            lines.extend(role_page(&role, launch)?);
        }
        return Ok(lines);
    }
    if Path::new(name).is_file() {
        return Err(playbook.errors().next().cloned().unwrap_or_else(|| unknown(name, launch)));
    }
    let play = map! { "hosts" => "all", "roles" => vec![name] };
    let loaded = library.inline_playbook(&vec![play].into(), Path::new("."));
    let role = PlaybookEntry::plays(&loaded.value).into_iter().find_map(|play| {
        play.roles.iter().find(|role| role.parent.is_none()).map(|role| role.path.clone())
    });
    role_page(&role.ok_or_else(|| unknown(name, launch))?, launch)
}

fn unknown(name: &str, launch: &Launch) -> Diagnostic {
    let modules = refit_module::all().flat_map(|module| [module.name(), module.short_name()]);
    let known = [bundled(launch, "playbooks"), bundled(launch, "roles")].concat();
    let help = did_you_mean(name, known.into_iter().chain(modules.map(str::to_owned)))
        .unwrap_or_else(|| {
            "`refit doc` lists them, and `ansible-doc` describes Python modules".into()
        });
    Diagnostic::invalid(format!("no native module, role or playbook is named `{name}`")).help(help)
}

fn module_page(module: &Definition) -> Vec<String> {
    let signature = (module.signature)();
    let mut lines = vec![format!("module {}", module.names.join(", ")), wrap(signature.doc, 2)];
    lines.extend(signature.params.iter().flat_map(parameter));
    let refused = format!("Not implemented: {}.", signature.refused.join(", "));
    let notes = [
        (signature.is_open, "It takes parameters of any other name too."),
        (!module.supports_check, "Check mode skips it."),
        (!signature.refused.is_empty(), refused.as_str()),
    ];
    lines.extend(
        notes
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, note)| format!("\n{}", wrap(note, 2))),
    );
    lines
}

fn parameter(param: &Param) -> [String; 2] {
    let mut traits = vec![param.kind.to_string()];
    traits.extend(param.required.then(|| "required".into()));
    traits.extend(param.default.as_ref().map(default));
    traits
        .extend((!param.aliases.is_empty()).then(|| format!("also {}", param.aliases.join(", "))));
    traits.extend(param.secret.then(|| "masked".into()));
    let name = if param.name == FREE_FORM { "free form" } else { param.name };
    [format!("\n  {name} ({})", traits.join("; ")), wrap(param.doc, 6)]
}

fn role_page(role: &Path, launch: &Launch) -> Result<Vec<String>, Diagnostic> {
    let read = |stem: &str| {
        let files = ["yml", "yaml"].map(|end| role.join(stem).with_extension(end));
        let file = files.iter().find(|file| file.is_file());
        file.map_or(Ok(Value::Null), |file| launch.run.files.variables(file).map(Value::from))
    };
    let (own_file, meta, defaults) =
        (read("meta/argument_specs")?, read("meta/main")?, read("defaults/main")?);
    let specs = own_file.get("argument_specs").or_else(|| meta.get("argument_specs"));
    let mut lines = vec![format!("role {}", role.file_name().unwrap_or_default().display())];
    if specs.is_none() {
        lines.push("  It has no argument spec.".into());
        let listed =
            entries(Some(&defaults)).map(|(name, value)| format!("  {name} ({})", default(value)));
        lines.extend(listed);
    }
    for (entry, spec) in entries(specs) {
        lines.extend((entry != "main").then(|| format!("\n  tasks_from: {entry}")));
        lines.extend(
            ["short_description", "description"].iter().filter_map(|key| prose(spec, key, 2)),
        );
        options(spec, &defaults, 2, &mut lines);
    }
    Ok(lines)
}

fn options(spec: &Value, defaults: &Value, indent: usize, lines: &mut Vec<String>) {
    for (name, option) in entries(spec.get("options")) {
        let mut traits = vec![option.get("type").map_or_else(|| "str".into(), Value::to_string)];
        traits.extend(option.get("elements").map(|kind| format!("of {kind}")));
        traits
            .extend(option.get("required").filter(|it| it.is_truthy()).map(|_| "required".into()));
        traits.extend(option.get("choices").map(|choices| format!("one of {}", json(choices))));
        traits.extend(option.get("default").or_else(|| defaults.get(name)).map(default));
        lines.push(format!("\n{:indent$}{name} ({})", "", traits.join("; ")));
        lines.extend(prose(option, "description", indent + 4));
        options(option, &Value::Null, indent + 4, lines);
    }
}

fn entries(map: Option<&Value>) -> impl Iterator<Item = (&str, &Value)> {
    map.and_then(Value::as_map).into_iter().flat_map(refit_value::Map::named)
}

fn prose(spec: &Value, key: &str, indent: usize) -> Option<String> {
    let parts: Vec<_> = spec.get(key)?.one_or_many().iter().filter_map(Value::as_str).collect();
    Some(wrap(&parts.join(" "), indent))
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
