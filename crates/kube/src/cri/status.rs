//! What a running container runtime says of itself.

use std::io::{Read, Write};

use serde_json::Value;

use super::{Cri, CriError};
use crate::grpc;
use crate::grpc::protobuf::{fields, integer};

pub struct Status {
    /// The conditions that are not met, such as `NetworkReady`, with their messages.
    pub unready: Vec<String>,
    /// containerd's settings for CRI. Those of 1.x include the registry logins.
    pub configuration: Value,
}

impl<S: Read + Write> Cri<S> {
    /// The runtime's name and version.
    pub fn version(self) -> Result<(String, String), CriError> {
        let answer = grpc::call(self.0, "/runtime.v1.RuntimeService/Version", &[])?;
        Ok((text(&answer, 2)?, text(&answer, 3)?))
    }

    pub fn status(self) -> Result<Status, CriError> {
        const VERBOSE: [u8; 2] = [0x08, 1];
        let answer = grpc::call(self.0, "/runtime.v1.RuntimeService/Status", &VERBOSE)?;
        let mut status = Status { unready: Vec::new(), configuration: Value::Null };
        for condition in fields(&fields(&answer, 1)?.concat(), 1)? {
            let name = text(condition, 1)?;
            if name.ends_with("Ready") && integer(condition, 2)? == 0 {
                status.unready.push(format!("it is not {name}: {}", text(condition, 4)?));
            }
        }
        for entry in fields(&answer, 2)? {
            if text(entry, 1)? == "config" {
                status.configuration = serde_json::from_str(&text(entry, 2)?).unwrap_or_default();
            }
        }
        Ok(status)
    }
}

fn text(message: &[u8], number: usize) -> Result<String, CriError> {
    Ok(String::from_utf8_lossy(&fields(message, number)?.concat()).into_owned())
}
