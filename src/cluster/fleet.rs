//! The overview of several clusters, each with an inventory of its own.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::process::ExitCode;
use std::sync::Arc;

use refit_engine::{Ending, Settings, evaluate};
use refit_event::{Event, Sink};
use refit_host::{parallel, quote};
use refit_kube::status::Status;
use refit_record::Format;
use refit_record::words::harmless;
use refit_value::source::Diagnostic;
use serde_json::{Value, json};

use super::next::Next;
use super::{StatusArgs, ages, report, status};
use crate::flags::{InventoryFlags, Site};
use crate::invocation;
use crate::plain::{self, Warnings, table};

const HEADINGS: [&str; 7] = ["CLUSTER", "VERSION", "API", "READY", "ETCD", "CERTS END", "BACKUP"];
/// Each has a connection to every one of its hosts.
const CLUSTERS_AT_ONCE: usize = 4;

type Asked = Result<(Status, Next), Diagnostic>;

/// As for one cluster, being down is no error. An inventory that cannot be used is, once all is shown.
pub fn show(
    site: &Site,
    inventories: &[String],
    args: &StatusArgs,
) -> Result<ExitCode, Diagnostic> {
    let answers = parallel::map(inventories, CLUSTERS_AT_ONCE, |inventory| -> Asked {
        let mut flags = args.site.clone();
        flags.inventory.inventory.push(inventory.clone());
        let run = site.again(Arc::new(Warnings)).load(&flags.inventory, Settings::default())?;
        let status = status(&run)?;
        let next = Next::of(&status, &invocation::of_site(&flags));
        Ok((status, next))
    });
    let clusters: Vec<_> = inventories.iter().zip(&answers).collect();
    let text = match args.format {
        Format::Text => describe(&clusters),
        Format::Json => format!("{:#}\n", json(&clusters)),
    };
    plain::print(harmless(&text).as_bytes())?;
    let error = answers.iter().find_map(|asked| asked.as_ref().err());
    Ok(error.map_or(ExitCode::SUCCESS, |error| Ending::exit_code_for(error).into()))
}

fn fault(error: &Diagnostic) -> String {
    Warnings.mask(&format!("{error:#}"))
}

fn json(clusters: &[(&String, &Asked)]) -> Value {
    let entry = |(inventory, asked): &(&String, &Asked)| {
        let status = asked.as_ref().ok().map(|(status, next)| report::json(status, next));
        json!({"inventory": inventory, "error": asked.as_ref().err().map(fault), "status": status})
    };
    json!({"clusters": clusters.iter().map(entry).collect::<Value>()})
}

fn describe(clusters: &[(&String, &Asked)]) -> String {
    let rows = clusters.iter().map(|(inventory, asked)| match asked {
        Ok((status, _)) => row(inventory, status),
        Err(_) => [inventory, "?", "?", "?", "?", "?", "?"].map(String::from),
    });
    let mut lines = table([HEADINGS.map(String::from)].into_iter().chain(rows).collect());
    for (inventory, asked) in clusters {
        let remarks = asked.as_ref().map_or_else(|it| vec![("Error:", fault(it))], remarks);
        lines.extend((!remarks.is_empty()).then(|| format!("\n{inventory}")));
        for (title, text) in remarks {
            lines.push(format!("  {title:9}{}", text.replace('\n', "\n           ")));
        }
    }
    lines.join("\n") + "\n"
}

fn remarks((status, next): &(Status, Next)) -> Vec<(&'static str, String)> {
    if next.is_idle() {
        return Vec::new();
    }
    let cause = status.last_run.as_ref().and_then(|last| last.cause.as_ref());
    let steps: Vec<_> = next.command.iter().chain(&next.advice).map(String::as_str).collect();
    let remarks = [
        ("API:", status.api_fault.clone().unwrap_or_default()),
        ("Trouble:", next.troubles.join("\n")),
        ("Run:", cause.map(|cause| cause.headline.clone()).unwrap_or_default()),
        ("Next:", steps.join("\n")),
    ];
    remarks.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

fn row(inventory: &str, status: &Status) -> [String; HEADINGS.len()] {
    let (nodes, api_answers) = (&status.nodes, status.api_fault.is_none());
    let versions: BTreeSet<_> = (nodes.iter())
        .flat_map(|it| it.control_plane.iter().copied().chain(it.running_kubelet.or(it.kubelet)))
        .collect();
    let ready = nodes.iter().filter(|node| node.is_ready == Some(true)).count();
    let voters = || status.etcd.members.iter().filter(|member| !member.is_learner);
    let healthy = voters().filter(|member| member.fault.is_none()).count();
    let has_answered = nodes.iter().any(|node| node.is_control_plane && node.fault.is_none());
    let cells = [
        Some(inventory.to_owned()),
        (!versions.is_empty()).then(|| report::joined(&Vec::from_iter(versions), ", ")),
        Some(if api_answers { "up" } else { "down" }.to_owned()),
        api_answers.then(|| format!("{ready}/{}", nodes.len())),
        voters().next().map(|_| format!("{healthy}/{}", voters().count())),
        status.first_certificate_end().filter(|_| has_answered).map(ages::relative),
        has_answered.then(|| status.newest_backup.as_ref().map_or("none".into(), ages::backup)),
    ];
    cells.map(|cell| cell.unwrap_or_else(|| "?".to_owned()))
}

/// Several `-i` are one cluster, as everywhere. Given two clusters whose hosts have the same names,
/// that would hide one of them.
pub fn warn_if_merged(site: &Site, sources: &[String]) {
    let has_control_planes = |source: &&String| {
        // A script or a pipe is not asked twice.
        let is_plain = |it: std::fs::Metadata| it.is_file() && it.permissions().mode() & 0o111 == 0;
        let flags = InventoryFlags { inventory: vec![(*source).clone()], limit: None };
        let load = || site.again(Arc::new(Repeated)).load(&flags, Settings::default());
        std::fs::metadata(source).is_ok_and(|it| it.is_dir() || is_plain(it))
            && (load().and_then(|it| evaluate(&it, "localhost", "groups.kube_control_plane")))
                .is_ok_and(|hosts| hosts.as_list().is_some_and(|hosts| !hosts.is_empty()))
    };
    let clusters = sources.iter().filter(|_| sources.len() > 1).filter(has_control_planes);
    let clusters: Vec<_> = clusters.map(|source| quote(source)).collect();
    if clusters.len() > 1 {
        let warning =
            Diagnostic::warning("several -i name control planes, and are read as one cluster");
        let command = format!("{} cluster status {}", invocation::program(), clusters.join(" "));
        Warnings.emit(Event::Diagnostic(&warning.help(format!("for a fleet: {command}"))));
    }
}

/// For sources whose warnings have been shown.
struct Repeated;

impl Sink for Repeated {
    fn emit(&self, _: Event<'_>) {}

    fn learn_secrets(&self, secrets: Vec<String>) {
        Warnings.learn_secrets(secrets);
    }

    fn mask(&self, text: &str) -> String {
        Warnings.mask(text)
    }
}
