//! The containers of pods, and how they ended.

use std::io::{Read, Write};
use std::time::Duration;

use super::{Cri, CriError};
use crate::grpc::protobuf::{field, fields, integer, number};
use crate::grpc::{self, GrpcError};
use crate::program::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Exited,
    /// Created, or unknown.
    Other,
}

pub struct Container {
    pub id: String,
    pub name: String,
    pub pod: String,
    pub pod_uid: String,
    pub state: State,
    /// In nanoseconds, by the node's clock.
    pub created: u64,
}

pub struct Ending {
    pub code: u64,
    /// Such as `Error`, `OOMKilled` or `StartError`.
    pub reason: String,
    /// Why the runtime could not start it.
    pub message: String,
    pub image: String,
    /// The path of its log on the node.
    pub log: String,
}

impl<S: Read + Write> Cri<S> {
    /// Running or not.
    pub fn containers(self, namespace: &str) -> Result<Vec<Container>, CriError> {
        let label = [field(1, b"io.kubernetes.pod.namespace"), field(2, namespace.as_bytes())];
        let filter = field(1, &field(4, &label.concat()));
        let answer = grpc::call(self.0, "/runtime.v1.RuntimeService/ListContainers", &filter)?;
        Ok(fields(&answer, 1)?.into_iter().map(container).collect::<Result<_, _>>()?)
    }

    /// Sends TERM, and KILL after `grace`. Returns once the container has ended.
    pub fn stop_container(self, id: &str, grace: Duration) -> Result<(), CriError> {
        let request = [field(1, id.as_bytes()), number(2, grace.as_secs())].concat();
        grpc::call(self.0, "/runtime.v1.RuntimeService/StopContainer", &request)?;
        Ok(())
    }

    pub fn remove_container(self, id: &str) -> Result<(), CriError> {
        let request = field(1, id.as_bytes());
        grpc::call(self.0, "/runtime.v1.RuntimeService/RemoveContainer", &request)?;
        Ok(())
    }

    pub fn ending(self, id: &str) -> Result<Ending, CriError> {
        let request = field(1, id.as_bytes());
        let answer = grpc::call(self.0, "/runtime.v1.RuntimeService/ContainerStatus", &request)?;
        let status = fields(&answer, 1)?.concat();
        Ok(Ending {
            code: integer(&status, 7)?,
            reason: string(&status, 10)?,
            message: string(&status, 11)?,
            image: string(&fields(&status, 8)?.concat(), 1)?,
            log: string(&status, 15)?,
        })
    }
}

fn container(message: &[u8]) -> Result<Container, GrpcError> {
    let label = |name: &str| -> Result<String, GrpcError> {
        for entry in fields(message, 8)? {
            if string(entry, 1)? == name {
                return string(entry, 2);
            }
        }
        Ok(String::new())
    };
    Ok(Container {
        id: string(message, 1)?,
        name: string(&fields(message, 3)?.concat(), 1)?,
        pod: label("io.kubernetes.pod.name")?,
        pod_uid: label("io.kubernetes.pod.uid")?,
        state: match integer(message, 6)? {
            1 => State::Running,
            2 => State::Exited,
            _ => State::Other,
        },
        created: integer(message, 7)?,
    })
}

fn string(message: &[u8], number: usize) -> Result<String, GrpcError> {
    Ok(text(&fields(message, number)?.concat()))
}
