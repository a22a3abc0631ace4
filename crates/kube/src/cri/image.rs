//! What it takes to run an image outside a pod.

use std::io::{Read, Write};

use serde_json::Value;

use super::{Cri, CriError, image_request};
use crate::grpc;
use crate::grpc::protobuf::{field, fields};
use crate::registry::Login;

pub struct ImageConfig {
    /// containerd knows the image by this name too, whatever it was pulled as.
    pub id: String,
    pub entrypoint: Vec<String>,
    pub cmd: Vec<String>,
    pub user: String,
    pub env: Vec<String>,
    /// containerd's name for its unpacked files.
    pub chain_id: String,
}

impl<S: Read + Write> Cri<S> {
    pub fn image_config(self, image: &str) -> Result<Option<ImageConfig>, CriError> {
        const VERBOSE: [u8; 2] = [0x10, 1];
        let request = [&image_request(image)[..], &VERBOSE].concat();
        let answer = grpc::call(self.0, "/runtime.v1.ImageService/ImageStatus", &request)?;
        let [found] = fields(&answer, 1)?[..] else { return Ok(None) };
        let id = String::from_utf8_lossy(&fields(found, 1)?.concat()).into_owned();
        for entry in fields(&answer, 2)? {
            let info: Value =
                serde_json::from_slice(&fields(entry, 2)?.concat()).unwrap_or_default();
            let Some(config) = info.pointer("/imageSpec/config") else { continue };
            let words = |name| serde_json::from_value(config[name].clone()).unwrap_or_default();
            let user = config["User"].as_str().unwrap_or_default().to_owned();
            return Ok(Some(ImageConfig {
                id,
                entrypoint: words("Entrypoint"),
                cmd: words("Cmd"),
                user,
                env: words("Env"),
                chain_id: info["chainID"].as_str().unwrap_or_default().to_owned(),
            }));
        }
        Err(CriError::Protocol("an image without its configuration"))
    }

    /// Without a login, the runtime uses its own.
    pub fn pull_as(self, image: &str, login: Option<&Login>) -> Result<(), CriError> {
        let auth = login.map(|Login { username, password }| {
            field(2, &[field(1, username.as_bytes()), field(2, password.as_bytes())].concat())
        });
        let request = [image_request(image), auth.unwrap_or_default()].concat();
        grpc::call(self.0, "/runtime.v1.ImageService/PullImage", &request)?;
        Ok(())
    }
}
