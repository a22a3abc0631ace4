//! Where the runtime keeps its images' files.

use std::io::{Read, Write};

use super::{Cri, CriError};
use crate::grpc::protobuf::{field, fields};
use crate::grpc::{self, Code, GrpcError};
use crate::program::text;

const SNAPSHOTS: &str = "/containerd.services.snapshots.v1.Snapshots";
const NAMESPACE: [(&str, &str); 1] = [("containerd-namespace", "k8s.io")];

impl<S: Read + Write> Cri<S> {
    /// The folder of the images. containerd names it after its snapshotter.
    pub fn image_store(self) -> Result<String, CriError> {
        let answer = grpc::call(self.0, "/runtime.v1.ImageService/ImageFsInfo", &[])?;
        let usage = fields(&answer, 1)?.first().copied().unwrap_or_default();
        Ok(text(&fields(&fields(usage, 2)?.concat(), 1)?.concat()))
    }

    /// Has containerd make a view of an image, and gives its layers, the top one first. Nothing if
    /// they are not plain folders. Since no lease holds the view, containerd collects a forgotten one.
    pub fn view(
        self,
        snapshotter: &str,
        view: &str,
        chain_id: &str,
    ) -> Result<Option<Vec<String>>, CriError> {
        let request = [named(snapshotter, view), field(3, chain_id.as_bytes())].concat();
        let answer = grpc::call_with(self.0, &format!("{SNAPSHOTS}/View"), &NAMESPACE, &request)?;
        let [mount] = fields(&answer, 1)?[..] else { return Ok(None) };
        let options: Vec<_> = fields(mount, 4)?.into_iter().map(text).collect();
        Ok(match text(&fields(mount, 1)?.concat()).as_str() {
            "bind" => Some(vec![text(&fields(mount, 2)?.concat())]),
            "overlay" => (options.iter().find_map(|option| option.strip_prefix("lowerdir=")))
                .map(|layers| layers.split(':').map(str::to_owned).collect()),
            _ => None,
        })
    }

    pub fn remove_view(self, snapshotter: &str, view: &str) -> Result<(), CriError> {
        let method = format!("{SNAPSHOTS}/Remove");
        match grpc::call_with(self.0, &method, &NAMESPACE, &named(snapshotter, view)) {
            Ok(_) | Err(GrpcError::Refused { code: Code::NotFound, .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

fn named(snapshotter: &str, view: &str) -> Vec<u8> {
    [field(1, snapshotter.as_bytes()), field(2, view.as_bytes())].concat()
}
