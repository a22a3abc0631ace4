//! `refit cluster`.

mod ages;
mod fleet;
mod kept;
mod next;
mod report;
mod unfinished;

use std::process::ExitCode;
use std::sync::Arc;

use next::Next;
use refit_engine::{Run, Settings, connect, evaluate};
use refit_kube::selector::Selection;
use refit_kube::status::Status;
use refit_kube::{ADMIN_KUBECONFIG, Machine, Nodes, Survey};
use refit_module::FromParam;
use refit_record::Format;
use refit_record::words::harmless;
use refit_value::Value;
use refit_value::source::Diagnostic;

use super::flags::{Site, SiteFlags};
use super::{invocation, plain};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a cluster's nodes, certificates, backups and unfinished work, even with the API server down
    Status {
        /// For a fleet's overview, one inventory for each cluster. Any `-i` is added to each
        #[arg(value_name = "INVENTORY")]
        clusters: Vec<String>,
        #[command(flatten)]
        args: StatusArgs,
    },
}

#[derive(clap::Args)]
pub struct StatusArgs {
    /// How to print the status
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    site: SiteFlags,
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let Self::Status { clusters, args } = self;
        let site = args.open()?;
        if !clusters.is_empty() {
            return fleet::show(&site, &clusters, &args);
        }
        let run = site
            .again(Arc::new(plain::Warnings))
            .load(&args.site.inventory, Settings::default())?;
        fleet::warn_if_merged(&site, &args.site.inventory.inventory);
        let status = status(&run)?;
        let next = Next::of(&status, &invocation::of_site(&args.site));
        let text = match args.format {
            Format::Text => report::describe(&status, &next),
            Format::Json => format!("{:#}\n", report::json(&status, &next)),
        };
        plain::print(harmless(&text).as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

impl StatusArgs {
    pub fn set_up(&self) -> Result<Arc<Run>, Diagnostic> {
        self.open()?.load(&self.site.inventory, Settings::default())
    }

    fn open(&self) -> Result<Site, Diagnostic> {
        if self.site.inventory.limit.is_some() {
            return Err(Diagnostic::invalid(
                "the status is of the whole cluster, and takes no --limit",
            ));
        }
        let mut config = plain::load_config()?;
        config.r#become = true;
        self.site.open(config, Arc::new(plain::Warnings))
    }
}

fn status(run: &Arc<Run>) -> Result<Status, Diagnostic> {
    let status = ask(run);
    run.connections.close();
    status
}

fn ask(run: &Arc<Run>) -> Result<Status, Diagnostic> {
    let survey = survey(run)?;
    let skip =
        evaluate(run, &survey.machines[0].name, "skip_external_etcd | default(false) | bool")?;
    Ok(Status::of(&survey, &unmanaged(run, &survey)?, skip.is_truthy()))
}

pub fn survey(run: &Arc<Run>) -> Result<Survey, Diagnostic> {
    let machines = |expression| -> Result<Vec<_>, Diagnostic> {
        (evaluate(run, "localhost", expression)?.one_or_many().iter().map(Value::to_string))
            .map(|name| Ok(Machine { host: connect(run, &name)?, name }))
            .collect()
    };
    let control_planes = machines("groups.kube_control_plane | default([])")?;
    let Some(first) = control_planes.first() else {
        return Err(Diagnostic::invalid(
            "the inventory has no host in the group kube_control_plane",
        ));
    };
    let kubeconfig = evaluate(
        run,
        &first.name,
        &format!("kubernetes_kubeconfig | default('{ADMIN_KUBECONFIG}')"),
    )?;
    Ok(Survey::take(
        control_planes,
        machines("groups.kube_node | default([])")?,
        kubeconfig.to_string(),
    ))
}

fn unmanaged(run: &Arc<Run>, survey: &Survey) -> Result<Selection, Diagnostic> {
    let given = evaluate(run, &survey.machines[0].name, "unmanaged_nodes | default([])")?;
    Nodes::from_param(&given).map(|nodes| nodes.0).ok_or_else(|| {
        Diagnostic::invalid(format!("unmanaged_nodes must be {}, not {given}", Nodes::KIND))
    })
}
