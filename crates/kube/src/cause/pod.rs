//! What a pod's status says about why it is not ready.

use serde::Deserialize;

use crate::objects::{Condition, Labels, Owner, objects};

objects! {
    struct Pod {
        metadata: PodMeta,
        spec: Spec,
        status: Status,
    }
    struct PodMeta {
        name: String,
        namespace: String,
        uid: String,
        labels: Labels,
        owner_references: Vec<Owner>,
        creation_timestamp: String,
        deletion_timestamp: Option<String>,
    }
    struct Spec {
        node_name: String,
    }
    struct Status {
        phase: String,
        reason: String,
        message: String,
        conditions: Vec<Condition>,
        init_container_statuses: Vec<Container>,
        container_statuses: Vec<Container>,
    }
    struct Container {
        name: String,
        image: String,
        ready: bool,
        state: States,
        last_state: States,
    }
    struct States {
        waiting: Option<State>,
        running: Option<State>,
        terminated: Option<State>,
    }
    struct State {
        reason: String,
        message: String,
        exit_code: i32,
    }
}

pub enum Trouble<'a> {
    /// By the kubelet, as with the reason `Evicted`.
    Ended {
        reason: &'a str,
        message: &'a str,
    },
    Unschedulable(&'a str),
    Image {
        image: &'a str,
        waiting: &'a State,
    },
    /// `is_replaced` if the log is that of the container before the present one.
    Crash {
        container: &'a str,
        end: &'a State,
        is_replaced: bool,
    },
    /// Such as `CreateContainerConfigError`.
    Refused(&'a State),
    /// Only its events can tell, if anything is wrong at all.
    Unready {
        is_running: bool,
    },
}

impl Pod {
    pub fn id(&self) -> String {
        format!("{}/{}", self.metadata.namespace, self.metadata.name)
    }

    pub fn is_live(&self) -> bool {
        self.metadata.deletion_timestamp.is_none()
            && !matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    fn condition(&self, kind: &str, status: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|it| it.r#type == kind && it.status == status)
    }

    pub fn trouble(&self) -> Option<Trouble<'_>> {
        let Status { phase, reason, message, .. } = &self.status;
        if phase == "Failed" && !reason.is_empty() {
            return Some(Trouble::Ended { reason, message });
        }
        if !self.is_live() || self.condition("Ready", "True").is_some() {
            return None;
        }
        if let Some(unscheduled) = self.condition("PodScheduled", "False") {
            return Some(Trouble::Unschedulable(&unscheduled.message));
        }
        let all = self.status.init_container_statuses.iter().chain(&self.status.container_statuses);
        let is_running = self.status.container_statuses.iter().any(|it| it.state.running.is_some());
        let found = all.filter(|it| !it.ready).find_map(Container::trouble);
        Some(found.unwrap_or(Trouble::Unready { is_running }))
    }
}

impl Container {
    fn trouble(&self) -> Option<Trouble<'_>> {
        let crash = |end, is_replaced| Trouble::Crash { container: &self.name, end, is_replaced };
        let Some(waiting) = &self.state.waiting else {
            // One that runs again may have died only once, long ago.
            let end = self.state.terminated.as_ref().filter(|end| end.exit_code != 0);
            return end.map(|end| crash(end, false));
        };
        match waiting.reason.as_str() {
            "" | "ContainerCreating" | "PodInitializing" => None,
            "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => {
                Some(Trouble::Image { image: &self.image, waiting })
            }
            "CrashLoopBackOff" if self.last_state.terminated.is_some() => {
                self.last_state.terminated.as_ref().map(|end| crash(end, true))
            }
            _ => Some(Trouble::Refused(waiting)),
        }
    }
}

/// The registry's own answer, without the layers that the kubelet and the runtime wrap it in.
pub fn registrys_answer<'a>(message: &'a str, image: &str) -> Option<&'a str> {
    let after = |text: &'a str, mark: &str| Some(text.rsplit_once(mark)?.1);
    let message = match message.strip_prefix("Back-off pulling image") {
        // Before 1.32 the back-off does not repeat the error.
        Some(rest) => after(rest, "ErrImagePull: ")?,
        None => message,
    };
    let message = after(message, " desc = ").unwrap_or(message);
    let message = after(message, &format!("{image}\": ")).unwrap_or(message);
    let message = after(message, "\": dial tcp ").unwrap_or(message);
    Some(after(message, &format!("{image}: ")).unwrap_or(message)).filter(|it| !it.is_empty())
}
