//! Says what `kubeadm upgrade` is waiting for, from the announcements on its standard output.
//! Its standard error is klog's, and no help to somebody who watches.

use crate::Observer;

pub struct Narrator<'a> {
    observer: &'a dyn Observer,
    /// The line whose end has not arrived yet.
    partial: Vec<u8>,
    /// The static pod that is being replaced.
    component: String,
    is_waiting: bool,
}

impl<'a> Narrator<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, partial: Vec::new(), component: String::new(), is_waiting: false }
    }

    /// Takes output that is cut anywhere.
    pub fn read(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.partial);
                self.follow(&String::from_utf8_lossy(&line));
            }
        }
    }

    /// Any line that is not known here ends the wait, so a kubeadm with other words says less, but
    /// nothing that is out of date.
    fn follow(&mut self, line: &str) {
        let text = line.split_once("] ").map_or(line, |(_, text)| text);
        if let Some(rest) = text.strip_prefix("Preparing for \"") {
            rest.split('"').next().unwrap_or_default().clone_into(&mut self.component);
        }
        let (says, component) = (|start| text.starts_with(start), &self.component);
        let status = if ["This can take", "This might take", "You can also"].into_iter().any(says) {
            return;
        } else if says("Waiting for the kubelet to restart") {
            Some(format!("waiting for the kubelet to restart {component}"))
        } else if says("Found ") && text.contains("Pods for label selector") {
            Some(format!("waiting for the new {component} to be ready"))
        } else if says("Waiting for etcd") || says("Waiting for previous etcd") {
            Some("waiting for etcd to be available".to_owned())
        } else if says("Running cluster health checks") {
            Some("checking that the cluster can run a Job".to_owned())
        } else if says("Pulling images") {
            Some("pulling the control plane's images".to_owned())
        } else if says("Rolling back") {
            Some(format!("rolling {component} back"))
        } else {
            None
        };
        if std::mem::replace(&mut self.is_waiting, status.is_some()) || status.is_some() {
            self.observer.status(status.as_deref());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::time::Duration;

    use super::*;
    use crate::KubeError;

    impl Observer for RefCell<Vec<String>> {
        fn say(&self, line: &str) {
            self.borrow_mut().push(line.to_owned());
        }

        fn status(&self, line: Option<&str>) {
            self.say(line.unwrap_or("nothing"));
        }

        fn sleep(&self, _: Duration) -> Result<(), KubeError> {
            Ok(())
        }
    }

    #[test]
    fn a_wait_lasts_until_kubeadm_says_something_else() {
        let printed = "\
[upgrade/staticpods] Preparing for \"etcd\" upgrade
[upgrade/staticpods] Renewing etcd-server certificate
[upgrade/staticpods] Waiting for the kubelet to restart the component
[upgrade/staticpods] This can take up to 5m0s
[apiclient] Found 1 Pods for label selector component=etcd
[upgrade/staticpods] Component \"etcd\" upgraded successfully!
[upgrade/staticpods] Preparing for \"kube-apiserver\" upgrade
[upgrade/staticpods] Waiting for the kubelet to restart the component
";
        let said = RefCell::<Vec<String>>::default();
        let mut narrator = Narrator::new(&said);
        printed.as_bytes().chunks(7).for_each(|bytes| narrator.read(bytes));
        assert_eq!(
            *said.borrow(),
            [
                "waiting for the kubelet to restart etcd",
                "waiting for the new etcd to be ready",
                "nothing",
                "waiting for the kubelet to restart kube-apiserver",
            ]
        );
    }
}
