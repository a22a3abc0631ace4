use std::time::Duration;

use indexmap::IndexSet;

use super::planned::{Planned, Purpose};
use super::runtime_info::{ANSWER_TIME, connect};
use crate::kube::cri::CriError;
use crate::map;
use crate::modules::k8s::settings::given;
use crate::modules::{Context, Failure, Module, ModuleResult, Outcome, Params};

/// Pulls the images that a node lacks through its own runtime, with that runtime's mirrors,
/// certificates and logins. Returns the names `pulled` and `present`.
#[derive(Params)]
pub struct ImagePull {
    /// What `image_plan` returned.
    #[param(required)]
    images: Vec<Planned>,
    /// Whether this is a control plane. Other nodes need only pause and kube-proxy.
    control_plane: bool,
    /// Pull the additional images too.
    additional: bool,
    /// The runtime's sandbox image. It is pulled even if present, since it can be collected at any time.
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

register!(ImagePull);

impl Module for ImagePull {
    const NAMES: &[&str] = &["refit.k8s.image_pull"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let sandbox = given(self.sandbox_image.as_ref());
        let needed = self.images.iter().filter(|image| self.needs(image.purpose));
        let names: IndexSet<_> = sandbox
            .map(str::to_owned)
            .into_iter()
            .chain(needed.map(|image| image.pull_as.to_string()))
            .collect();
        let (mut pulled, mut present, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        for name in names {
            let found = connect(cx, &self.socket, ANSWER_TIME)?.has_image(&name);
            if !found.map_err(|error| Failure::new(format!("{}: {error}", self.socket)))? {
                match cx.change(|| self.pull(cx, &name, self.retries))? {
                    Some(Err(error)) => failed.push(format!("{name}: {error}")),
                    _ => pulled.push(name),
                }
                continue;
            }
            if !cx.check
                && sandbox == Some(&name)
                && let Err(error) = self.pull(cx, &name, 0)?
            {
                cx.warn(format!(
                    "{}: the sandbox image {name} is present but cannot be pulled; if it is ever \
                     collected, this node will start no pods: {error}",
                    cx.step.host
                ));
            }
            present.push(name);
        }
        let shown =
            (cx.check && !pulled.is_empty()).then(|| map! { "would_pull" => pulled.clone() });
        let values =
            map! { "changed" => !pulled.is_empty(), "pulled" => pulled, "present" => present };
        if !failed.is_empty() {
            let message = format!(
                "the runtime could not pull {} of the images:\n{}",
                failed.len(),
                failed.join("\n")
            );
            return Err(Failure::new(message).with_all(values));
        }
        Ok(Outcome { shown, ..Outcome::new(cx.changed()).with_all(values) })
    }
}

impl ImagePull {
    fn needs(&self, purpose: Purpose) -> bool {
        match purpose {
            Purpose::Node => true,
            Purpose::ControlPlane => self.control_plane,
            Purpose::Additional => self.additional,
            // It may be another node's.
            Purpose::Sandbox => false,
        }
    }

    fn pull(
        &self,
        cx: &Context<'_>,
        name: &str,
        retries: u32,
    ) -> Result<Result<(), CriError>, Failure> {
        pull_with_retries(cx, name, retries, || {
            Ok(connect(cx, &self.socket, self.timeout)?.pull(name))
        })
    }
}

/// The inner error concerns this image alone; the outer one ends the task.
pub fn pull_with_retries(
    cx: &Context<'_>,
    name: &str,
    retries: u32,
    pull: impl Fn() -> Result<Result<(), CriError>, Failure>,
) -> Result<Result<(), CriError>, Failure> {
    cx.progress(&format!("pulling {name}"));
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
