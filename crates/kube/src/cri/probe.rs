//! An empty pod, which shows that a runtime can start one.

use std::io::{Read, Write};

use super::{Cri, CriError};
use crate::grpc;
use crate::grpc::protobuf::{field, fields, number};

const NETWORK_OF_THE_NODE: u64 = 2;

impl<S: Read + Write> Cri<S> {
    /// Gives its id. The kubelet removes it if nobody else does, as a pod that it does not know.
    pub fn run_empty_pod(self, uses_systemd_cgroups: bool) -> Result<String, CriError> {
        let uid = format!("refit-{:016x}", fastrand::u64(..));
        let metadata =
            [field(1, b"refit-probe"), field(2, uid.as_bytes()), field(3, b"kube-system")];
        let cgroup: &[u8] = if uses_systemd_cgroups { b"/system.slice" } else { b"" };
        let security = field(1, &number(1, NETWORK_OF_THE_NODE));
        let linux = [field(1, cgroup), field(2, &security)];
        let pod = [field(1, &metadata.concat()), field(8, &linux.concat())];
        let method = "/runtime.v1.RuntimeService/RunPodSandbox";
        let answer = grpc::call(self.0, method, &field(1, &pod.concat()))?;
        Ok(String::from_utf8_lossy(&fields(&answer, 1)?.concat()).into_owned())
    }

    /// Stops it first, if it runs.
    pub fn remove_pod(self, id: &str) -> Result<(), CriError> {
        let method = "/runtime.v1.RuntimeService/RemovePodSandbox";
        grpc::call(self.0, method, &field(1, id.as_bytes()))?;
        Ok(())
    }
}
