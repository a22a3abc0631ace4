//! `refit check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use refit_config::Config;
use refit_engine::{Run, Settings, Survey, Surveyed};
use refit_record::Format;
use refit_value::Value;
use refit_value::map;
use refit_value::source::{Diagnostic, Position, Problem};
use serde_json::json;

use super::flags::{InventoryFlags, LaunchFlags, SiteFlags, VariableFlags, VaultFlags};
use super::launch::{Launch, Launcher, Refusal};
use super::plain;

#[derive(clap::Args)]
pub struct Args {
    /// Playbook files, role folders, or names of bundled playbooks
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    inventory: InventoryFlags,
    #[command(flatten)]
    vault: VaultFlags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let mut config = Config::load()?;
        config.inventory_unparsed_warning = false;
        config.inventory.clear();
        let Self { paths, format, variables, inventory, vault } = self;
        let site = SiteFlags { variables, inventory, vault, ..SiteFlags::default() };
        let flags = LaunchFlags { site, ..LaunchFlags::default() };
        Launcher::new(flags)
            .launch(config, Settings::default(), |launch| check(launch, &paths, format))
    }
}

fn check(launch: &Launch, paths: &[PathBuf], format: Format) -> Result<u8, Refusal> {
    let surveyed = thread::scope(|scope| {
        // Python starts while the files are read, instead of at the first module of a collection.
        scope.spawn(|| launch.run.modules.ansible().import_path());
        survey(&launch.run, paths)
    });
    let report = match format {
        Format::Text => launch.mask(&text(&surveyed)),
        Format::Json => json(&surveyed, launch),
    };
    plain::print(report.as_bytes())?;
    Ok(surveyed.findings.iter().any(|finding| finding.problem != Problem::Warning).into())
}

fn survey(run: &Arc<Run>, paths: &[PathBuf]) -> Surveyed {
    let (library, mut survey) = (run.library(), Survey::new(run));
    for path in paths {
        survey.playbook(if path.is_dir() {
            let role = std::path::absolute(path).unwrap_or_else(|_| path.clone());
            library.inline_playbook(&playbook_for(&role), role.parent().unwrap_or(&role))
        } else {
            library.playbook(path)
        });
    }
    let (mut surveyed, ansible) = (survey.finish(), run.modules.ansible());
    if ansible.has_own_plugins("vars")
        && let Err(error) = ansible.check_installed()
    {
        surveyed
            .findings
            .push(Diagnostic::missing(format!("the vars plugins need Python: {error}")));
    }
    surveyed
}

/// A playbook that enters a role through each of its task files.
fn playbook_for(role: &Path) -> Value {
    let entries =
        role.join("tasks").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_yaml =
        |path: &PathBuf| path.extension().is_some_and(|end| end == "yml" || end == "yaml");
    let mut files: Vec<_> =
        entries.filter(is_yaml).filter_map(|path| Some(PathBuf::from(path.file_name()?))).collect();
    files.sort();
    let import = |file: Option<PathBuf>| map! { "import_role" => map! { "name" => role, "tasks_from" => file } };
    let tasks: Value =
        std::iter::once(None).chain(files.into_iter().map(Some)).map(import).collect();
    vec![map! { "hosts" => "all", "tasks" => tasks }].into()
}

fn kind(finding: &Diagnostic) -> &'static str {
    match finding.problem {
        Problem::Syntax | Problem::Invalid | Problem::Usage => "error",
        Problem::Missing | Problem::MissingModule => "missing",
        Problem::Unsupported => "unsupported",
        Problem::Warning => "warning",
    }
}

fn text(Surveyed { findings, native_tasks, python_tasks, unfollowed, .. }: &Surveyed) -> String {
    let mut lines: Vec<_> =
        findings.iter().map(|finding| format!("{}: {finding:#}\n", kind(finding))).collect();
    lines.extend(
        unfollowed
            .iter()
            .map(|at| format!("not followed: {at}: only a run can tell what it includes\n")),
    );
    let count = |wanted| {
        format!("{} {wanted}", findings.iter().filter(|finding| kind(finding) == wanted).count())
    };
    lines.push(format!(
        "findings: {}",
        ["error", "missing", "unsupported", "warning"].map(count).join(", ")
    ));
    let total = native_tasks + python_tasks;
    let percent = (native_tasks * 100).checked_div(total).unwrap_or(100);
    let unseen = match unfollowed.len() {
        0 => String::new(),
        1 => "; 1 include was not followed".to_owned(),
        count => format!("; {count} includes were not followed"),
    };
    lines.push(format!(
        "tasks: {native_tasks} of {total} run natively ({percent}%), {python_tasks} need Python{unseen}\n"
    ));
    lines.join("\n")
}

fn json(
    Surveyed { findings, native_tasks, python_tasks, unfollowed, .. }: &Surveyed,
    launch: &Launch,
) -> String {
    let finding = |finding: &Diagnostic| {
        let position = finding.position.as_ref();
        json!({
            "kind": kind(finding),
            "message": launch.mask(&finding.message),
            "file": position.map(|at| at.path().to_string_lossy()),
            "line": position.map(|at| at.line),
            "column": position.map(|at| at.column),
            "help": finding.help.as_ref().map(|help| launch.mask(help)),
            "included_from": finding.included_from.iter().map(ToString::to_string).collect::<Vec<_>>(),
        })
    };
    let findings: Vec<_> = findings.iter().map(finding).collect();
    let place = |at: &Position| json!({ "file": at.path().to_string_lossy(), "line": at.line });
    let report = json!({
        "findings": findings,
        "tasks": { "native": native_tasks, "python": python_tasks },
        "unfollowed_includes": unfollowed.iter().map(place).collect::<Vec<_>>(),
    });
    format!("{report:#}\n")
}
