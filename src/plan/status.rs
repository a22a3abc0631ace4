//! `refit plan status`.

use std::path::PathBuf;
use std::process::ExitCode;

use refit_kube::plan::Manifests;
use refit_kube::plan::status::{self, NodeStatus, PlanStatus};
use refit_record::Format;
use refit_value::source::Diagnostic;

use crate::cluster::{StatusArgs, survey};
use crate::plain::{self, table};

const HEADINGS: [&str; 5] = ["HOST", "NODE", "STATE", "CORDONED", "DETAIL"];

#[derive(clap::Args)]
pub struct Args {
    /// The Plans' files, as for apply. Without any, every Plan that has left a mark on a Node
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    cluster: StatusArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let run = self.cluster.set_up()?;
        let manifests = match &self.files[..] {
            [] => Manifests::default(),
            files => Manifests::read(files, &run.files)?,
        };
        let plans = survey(&run).and_then(|survey| {
            status::of_plans(&survey, &manifests, &**run.files.sink())
                .map_err(|error| Diagnostic::invalid(error.to_string()))
        });
        run.connections.close();
        let text = match (self.cluster.format, plans?) {
            (Format::Json, plans) => format!("{:#}\n", serde_json::json!({"plans": plans})),
            (Format::Text, plans) if plans.is_empty() => "No Plan has run on any node.\n".into(),
            (Format::Text, plans) => plans.iter().map(describe).collect::<Vec<_>>().join("\n"),
        };
        plain::print(text.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(plan: &PlanStatus) -> String {
    let known = plan.version.as_ref().zip(plan.hash.as_ref());
    let known = known.map(|(version, hash)| format!(": version {version}, hash {hash}"));
    let rows = [HEADINGS.map(String::from)].into_iter().chain(plan.nodes.iter().map(row));
    format!(
        "Plan {}{}\n{}\n",
        plan.name,
        known.unwrap_or_default(),
        table(rows.collect()).join("\n")
    )
}

fn row(node: &NodeStatus) -> [String; HEADINGS.len()] {
    let cordoned = if node.is_cordoned { "yes" } else { "no" };
    [node.host.as_deref().unwrap_or("-"), &node.node, node.state, cordoned, &node.detail]
        .map(String::from)
}
