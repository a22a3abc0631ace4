use std::cell::Cell;
use std::time::Duration;

use refit_host::Job;
use refit_module::{
    Cause, Context, Detaching, Effect, Failure, FromParam, Module, ModuleResult, Outcome, Params,
    Ticket, Traits,
};
use refit_value::{Map, Value, map};

const SETUP: &str = "ansible.legacy.setup";
const ONLY_FOR_SETUP: [&str; 3] = ["gather_subset", "gather_timeout", "filter"];
/// A job needs a limit, even where the task gives none.
const LONGEST_JOB: Duration = Duration::from_hours(24);
const POLL: Duration = Duration::from_millis(50);

/// Runs `setup`, or the modules in `ansible_facts_modules`, which get all other parameters.
#[derive(Params)]
pub struct GatherFacts {
    /// Whether the modules run at once, each for at most `gather_timeout`. Several do by default.
    parallel: Option<bool>,
    #[param(rest)]
    arguments: Map,
}

refit_module::register!(GatherFacts);

enum Started {
    Done(Box<ModuleResult>),
    /// The `ansible_job_id` of a module that runs on the node.
    Job(String),
}

impl Module for GatherFacts {
    const NAMES: &[&str] = &["ansible.builtin.gather_facts"];
    const DETACHING: Detaching = Detaching::Refused;
    const TRAITS: Traits = Traits { gathers_facts: true, ..Traits::DEFAULT };

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let modules = self.fact_modules(cx)?;
        let parallel = variable(cx, "ansible_facts_parallel", "a boolean")?;
        let parallel = parallel.or(self.parallel).unwrap_or(modules.len() > 1);
        let start = |name: &String| {
            self.start(name, parallel, cx).unwrap_or_else(|it| Started::Done(Box::new(Err(it))))
        };
        let started: Vec<_> = modules.iter().map(start).collect();
        // Every job is collected, even after a failure, so that the node keeps none.
        let results: Vec<_> = started.into_iter().map(|it| it.finish(cx)).collect();

        let (mut facts, mut skipped, mut failed) = (Map::new(), Vec::new(), Vec::new());
        for (name, result) in modules.iter().zip(results) {
            let outcome = match result {
                Err(failure @ Failure { cause: Cause::Failed, .. }) => {
                    failed.push((name.as_str(), failure));
                    continue;
                }
                result => result?,
            };
            skipped.extend(outcome.skipped.then_some(name.as_str()));
            if let Some(Effect::Facts(found)) = &outcome.effect {
                refit_template::combine_append_rp(&mut facts, found);
            }
        }
        if !failed.is_empty() {
            return Err(all_failures(failed));
        }
        if !skipped.is_empty() && skipped.len() == modules.len() {
            return Ok(Outcome::skipped(format!("these were skipped: {}", skipped.join(", "))));
        }
        // `gathering = smart` goes by this one.
        facts.set("_ansible_facts_gathered", true);
        Ok(Outcome::unchanged().with_facts(facts))
    }
}

impl GatherFacts {
    /// `smart` stands for `setup`, or for the module of the host's network OS, after the others.
    fn fact_modules(&self, cx: &Context<'_>) -> Result<Vec<String>, Failure> {
        let names = variable(cx, "ansible_facts_modules", "a list of modules")?;
        let mut names: Vec<String> = names.unwrap_or_else(|| cx.config.facts_modules.clone());
        if names.extract_if(.., |name| name == "smart").count() == 0 {
            return Ok(names);
        }
        let has_setup = names.iter().any(|name| is_setup(name));
        let Some(os) = self.network_os(cx)? else {
            names.extend((!has_setup).then(|| SETUP.into()));
            return Ok(names);
        };
        let ansible = cx.engine.modules().ansible();
        let module: Option<String> =
            ansible.request("modules.network_facts", map! { "os" => &os }).map_err(|error| {
                Failure::new(format!("the facts of the network OS {os} need Python: {error}"))
            })?;
        names.extend(module);
        if names.is_empty() {
            return Err(Failure::new(format!(
                "no module gathers the facts of the network OS {os}; name one in \
                 `ansible_facts_modules`"
            )));
        }
        if has_setup {
            cx.warn(format!("`setup` describes the machine that runs it, which may be no {os}"));
        }
        Ok(names)
    }

    fn network_os(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        let mut os = self.arguments.get("network_os").cloned();
        for name in ["ansible_network_os", "ansible_facts.network_os"] {
            if os.is_none() {
                os = cx.variable(name)?;
            }
        }
        Ok(os.filter(Value::is_truthy).map(|os| os.to_string()))
    }

    fn start(&self, name: &str, parallel: bool, cx: &Context<'_>) -> Result<Started, Failure> {
        let mut given = self.arguments.clone();
        given.retain(|_, value| !value.is_null());
        let limit = given.get("gather_timeout").and_then(Duration::from_param);
        let limit = limit.filter(|limit| !limit.is_zero() && !is_setup(name));
        if !is_setup(name) {
            for key in ONLY_FOR_SETUP.into_iter().filter(|key| given.take(key).is_some()) {
                cx.warn(format!("`{key}` is not passed on to {name}"));
            }
        }
        let (module, mut arguments) = cx.engine.module(name)?;
        arguments.update(&given);
        if !parallel || module.detaching() != Detaching::OnNode {
            return Ok(Started::Done(Box::new(module.call(arguments, cx))));
        }
        let as_job = Context {
            detached: Some(cx.time_left(limit).unwrap_or(LONGEST_JOB)),
            templar: cx.engine.templar(),
            changed: Cell::new(false),
            ..*cx
        };
        let outcome = module.call(arguments, &as_job)?;
        Ok(match outcome.values.get("ansible_job_id") {
            Some(jid) => Started::Job(jid.to_string()),
            None => Started::Done(Box::new(Ok(outcome))),
        })
    }
}

impl Started {
    fn finish(self, cx: &Context<'_>) -> ModuleResult {
        let jid = match self {
            Self::Done(result) => return *result,
            Self::Job(jid) => jid,
        };
        let (host, id) = (cx.host()?, Ticket::job_id(&jid));
        while let Job::Running = host.job(&id, &mut |_, _| {})? {
            cx.sleep(POLL)?;
        }
        let result = cx.call_module("ansible.builtin.async_status", &map! { "jid" => jid });
        host.acknowledge(&id);
        result
    }
}

/// Each module's result is in `failed_modules`.
fn all_failures(failed: Vec<(&str, Failure)>) -> Failure {
    let (mut causes, mut results) = (Vec::new(), Map::new());
    for (name, Failure { message, values, .. }) in failed {
        let message = values.get("msg").map_or(message, Value::to_string);
        causes.push(format!("{name}: {message}"));
        results.set(name, (*values).with("failed", true).with("msg", message));
    }
    Failure::new(causes.join("; ")).with("failed_modules", results)
}

fn is_setup(name: &str) -> bool {
    ["setup", "ansible.builtin.setup", SETUP].contains(&name)
}

fn variable<T: FromParam>(cx: &Context<'_>, name: &str, kind: &str) -> Result<Option<T>, Failure> {
    let refusal = || Failure::new(format!("`{name}` must be {kind}"));
    cx.variable(name)?.map(|value| T::from_param(&value).ok_or_else(refusal)).transpose()
}
