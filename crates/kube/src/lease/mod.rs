//! One run at a time: a Lease in the cluster, renewed in the background.

mod contest;
mod process;

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use chrono::{SecondsFormat, Utc};
pub use contest::{describe, is_in_force};
use parking_lot::Mutex;
use process::Process;
pub use process::operator;
use serde_json::json;

use super::kubectl::Kubectl;
use super::objects::Lease;
use super::{Api, Cluster, KubeError, Observer, Refusal, Unobserved};

const COLLECTION: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
pub(super) const PATH: &str =
    "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/refit-upgrade";
const PROCESS_ANNOTATION: &str = "refit/process";
const DURATION: Duration = Duration::from_secs(30);
const RENEWAL: Duration = Duration::from_secs(5);
const RELEASE_PATIENCE: Duration = Duration::from_secs(10);

pub fn current(api: Api<'_>) -> Result<Option<Lease>, KubeError> {
    Ok(api.get::<Lease>(PATH)?.filter(|lease| !lease.spec.holder_identity.is_empty()))
}

/// The Lease, for as long as this value lives.
pub struct Held {
    claim: Arc<Claim>,
    renewer: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

struct Claim {
    kubectl: Arc<Kubectl>,
    identity: String,
    acquired: String,
    /// When it was last renewed, or how it was lost.
    standing: Mutex<Result<Instant, String>>,
}

impl Held {
    pub fn take(cluster: &Cluster, observer: &dyn Observer) -> Result<Self, KubeError> {
        let api = cluster.api(observer);
        let claim = Arc::new(Claim {
            kubectl: cluster.kubectl.clone(),
            // Containers share user names and process ids, hence the random part.
            identity: format!(
                "{} pid {} #{:04x}",
                operator(),
                std::process::id(),
                fastrand::u16(..)
            ),
            acquired: now(),
            standing: Mutex::new(Ok(Instant::now())),
        });
        loop {
            let found = api.get::<Lease>(PATH)?;
            if let Some(lease) = &found
                && !["", &claim.identity].contains(&lease.spec.holder_identity.as_str())
            {
                contest::outlast(api, lease)?;
                observer.say(&format!("taking the Lease over from {}", describe(lease)));
            }
            if claim.write(api, found.as_ref())? {
                break;
            }
        }
        let (stop, stopped) = mpsc::channel();
        let renewed = claim.clone();
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                // An API that is away costs nothing yet: `confirm` decides before the next step.
                if let Err(KubeError::Unavailable(_)) = renewed.renew(renewed.api(Duration::ZERO)) {
                    renewed.kubectl.outage.note(RENEWAL);
                }
            }
        });
        Ok(Self { claim, renewer: Some((stop, thread)) })
    }

    /// To be called before each step that changes something.
    pub fn confirm(&self, api: Api<'_>) -> Result<(), KubeError> {
        let standing = self.claim.standing.lock().clone();
        match standing {
            Ok(renewed) if renewed.elapsed() < RENEWAL * 2 => Ok(()),
            _ => self.claim.renew(api),
        }
    }
}

impl Drop for Held {
    /// A Lease that cannot be deleted expires.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.renewer.take() {
            drop(stop);
            drop(thread.join());
        }
        let api = self.claim.api(RELEASE_PATIENCE);
        if self.claim.renew(api).is_ok() {
            drop(api.delete(PATH));
        }
    }
}

impl Claim {
    fn api(&self, patience: Duration) -> Api<'_> {
        Api { kubectl: &self.kubectl, observer: &Unobserved, patience }
    }

    fn renew(&self, api: Api<'_>) -> Result<(), KubeError> {
        loop {
            self.standing.lock().clone().map_err(KubeError::LeaseLost)?;
            let loss = match api.get::<Lease>(PATH)? {
                None => "somebody deleted it".to_owned(),
                Some(lease) if lease.spec.holder_identity != self.identity => {
                    format!("it is now held by {}", describe(&lease))
                }
                Some(lease) if self.write(api, Some(&lease))? => return Ok(()),
                Some(_) => continue,
            };
            *self.standing.lock() = Err(loss);
        }
    }

    /// Tells whether the Lease was still as it had been read.
    fn write(&self, api: Api<'_>, read: Option<&Lease>) -> Result<bool, KubeError> {
        let lease = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {
                "name": "refit-upgrade",
                "resourceVersion": read.map(|lease| &lease.metadata.resource_version),
                "annotations": {PROCESS_ANNOTATION: json!(Process::this()).to_string()},
            },
            "spec": {
                "holderIdentity": self.identity,
                "leaseDurationSeconds": DURATION.as_secs(),
                "acquireTime": self.acquired,
                "renewTime": now(),
            },
        });
        let sent = Instant::now();
        let written =
            if read.is_some() { api.replace(PATH, &lease) } else { api.create(COLLECTION, &lease) };
        match written {
            Err(error) if error.refusal() == Some(Refusal::Conflict) => Ok(false),
            Err(error) => Err(error),
            Ok(()) => {
                if let Ok(renewed) = &mut *self.standing.lock() {
                    *renewed = sent;
                }
                Ok(true)
            }
        }
    }
}

fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true)
}
