use std::time::{Duration, Instant};

use indexmap::IndexMap;
use refit_host::parallel;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::map;

use super::planned::{Planned, Purpose};
use super::runtime_info::{ANSWER_TIME, connect};
use crate::cause;
use crate::cri::{Connection, CriError};
use crate::modules::settings::given;

/// One image is unpacked while others are still on their way.
const PULLS_AT_ONCE: usize = 3;

/// Pulls the images that a node lacks through its own runtime, with that runtime's mirrors,
/// certificates and logins. Returns the names `pulled` and `present`, and the needed ones that are
/// `missing`. An image that is present is not asked of any registry.
#[derive(Params)]
pub struct ImagePull {
    /// What `image_plan` returned.
    #[param(required)]
    images: Vec<Planned>,
    /// Whether this is a control plane. Other nodes need none of the static pods' images.
    control_plane: bool,
    /// Pull the additional images too.
    additional: bool,
    /// The runtime's sandbox image.
    sandbox_image: Option<String>,
    /// The CRI socket.
    socket: String,
    /// How often a pull is repeated after a fault that may pass.
    #[param(default = 3)]
    retries: u32,
    /// Seconds that one pull may take.
    #[param(default = 900)]
    timeout: Duration,
}

refit_module::register!(ImagePull);

impl Module for ImagePull {
    const NAMES: &[&str] = &["refit.k8s.image_pull"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (mut pulled, mut present) = (Vec::new(), Vec::new());
        let (mut missing, mut failed) = (Vec::new(), Vec::new());
        let mut lacking = Vec::new();
        for (name, is_required) in self.wanted() {
            let found = connect(cx, &self.socket, ANSWER_TIME)?.has_image(&name);
            if found.map_err(|error| Failure::new(format!("{}: {error}", self.socket)))? {
                present.push(name);
            } else {
                lacking.push((name, is_required));
            }
        }
        let names: Vec<_> = lacking.iter().map(|(name, _)| name.as_str()).collect();
        let results = if names.is_empty() { None } else { cx.change(|| self.pull(cx, &names))? };
        let mut results = results.into_iter().flatten();
        for (name, is_required) in lacking {
            match results.next() {
                Some(Err(error)) if is_required => {
                    let error = error.to_string();
                    let answer = cause::registrys_answer(&error, &name).unwrap_or(&error);
                    failed.push(format!("{name}: {answer}"));
                    missing.push(name);
                }
                Some(Err(error)) => cx.warn(format!(
                    "{}: a pod of kube-system that moves here will need its registry, since {name} \
                     cannot be pre-pulled: {error}",
                    cx.step.host
                )),
                _ => pulled.push(name),
            }
        }
        let shown =
            (cx.check && !pulled.is_empty()).then(|| map! { "would_pull" => pulled.clone() });
        let changed = !pulled.is_empty();
        let values = map! { "pulled" => pulled, "present" => present, "missing" => missing };
        if !failed.is_empty() {
            let message = format!(
                "the runtime could not pull {} of the images: {}",
                failed.len(),
                failed.join("\n- ")
            );
            return Err(Failure::new(message).with("changed", changed).with_all(values));
        }
        Ok(Outcome { shown, ..Outcome::new(changed).with_all(values) })
    }
}

impl ImagePull {
    /// Each name once, and whether the node must have it.
    fn wanted(&self) -> IndexMap<String, bool> {
        let sandbox = given(self.sandbox_image.as_ref());
        let mut names: IndexMap<_, _> =
            sandbox.map(|name| (name.to_owned(), true)).into_iter().collect();
        for image in self.images.iter().filter(|image| self.needs(image.purpose)) {
            *names.entry(image.pull_as.to_string()).or_default() |=
                image.purpose != Purpose::System;
        }
        names
    }

    fn needs(&self, purpose: Purpose) -> bool {
        match purpose {
            Purpose::Node | Purpose::System => true,
            Purpose::ControlPlane => self.control_plane,
            Purpose::Additional => self.additional,
            // The plan has the sandbox images of all nodes, and this one may be another node's.
            Purpose::Sandbox | Purpose::StandIn => false,
        }
    }

    /// The first tries are made together, and any further ones in turn.
    fn pull(&self, cx: &Context<'_>, names: &[&str]) -> Result<Vec<Result<(), CriError>>, Failure> {
        let (host, reporter) = (cx.host()?, cx.reporter());
        let deadline = cx.deadline;
        let first_tries = parallel::map(names, PULLS_AT_ONCE, |name| {
            reporter.status(&format!("pulling {name}"));
            let left = deadline.map(|end| end.saturating_duration_since(Instant::now()));
            let patience = left.map_or(self.timeout, |left| left.min(self.timeout));
            Connection::open(&*host, &self.socket, patience).ok().map(|it| it.pull(name))
        });
        let finish = |(name, mut first_try): (&&str, Option<Result<(), CriError>>)| {
            if matches!(first_try, Some(Ok(()))) {
                return Ok(Ok(()));
            }
            pull_with_retries(cx, name, self.retries, || match first_try.take() {
                Some(failed) => Ok(failed),
                None => Ok(connect(cx, &self.socket, self.timeout)?.pull(name)),
            })
        };
        names.iter().zip(first_tries).map(finish).collect()
    }
}

/// The inner error concerns this image alone; the outer one ends the task.
pub fn pull_with_retries(
    cx: &Context<'_>,
    name: &str,
    retries: u32,
    mut pull: impl FnMut() -> Result<Result<(), CriError>, Failure>,
) -> Result<Result<(), CriError>, Failure> {
    cx.status(&format!("pulling {name}"));
    for attempt in 0..retries {
        match pull()? {
            Err(error) if !error.is_final() => {
                cx.progress(&format!("{name}: {error}; trying again"));
            }
            result => return Ok(result),
        }
        cx.sleep(Duration::from_secs(1 << attempt.min(5)))?;
    }
    pull()
}
