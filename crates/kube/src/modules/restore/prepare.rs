use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::params::own_machine;
use crate::Machine;
use crate::backup::Shelves;
use crate::modules::cluster::params::Backups;
use crate::modules::images::{ANSWER_TIME, connect};
use crate::modules::settings::given;
use crate::restore::{Part, Tool, Work};

/// Notes on the node that this run restores it. For an etcd member it also builds the new data
/// beside the old, and stops nothing. Returns whether etcd's revision is `bumped`.
#[derive(Params)]
pub struct RestorePrepare {
    /// The node's part.
    part: Part,
    #[param(flatten)]
    backups: Backups,
    /// The CRI socket.
    socket: String,
    /// The path of an etcdutl on the node, in place of the one in etcd's image or on the PATH.
    etcd_tool: Option<String>,
}

refit_module::register!(RestorePrepare);

impl Module for RestorePrepare {
    const NAMES: &[&str] = &["refit.k8s.restore_prepare"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (machine, etcd) = (own_machine(cx)?, self.part.etcd());
        let files = self.part.control_plane.as_ref().map(|own| &own.files);
        let mut holders = Vec::new();
        for copy in files.into_iter().chain(etcd.map(|(_, snapshot)| snapshot)) {
            let Some(name) = copy.machine.clone() else { continue };
            holders.push(Machine { host: cx.connect(&name)?, name });
        }
        let installed = given(self.etcd_tool.as_ref());
        let stacked = etcd.map(|(member, _)| member).filter(|member| member.unit.is_none());
        let image = match (stacked, installed) {
            (Some(member), None) => Some(self.image_id(cx, &member.image)?),
            _ => None,
        };
        let shelves = Shelves {
            machines: &holders.iter().collect::<Vec<_>>(),
            folder: &self.backups.folder(),
            password: self.backups.password(),
        };
        let in_image = image.as_ref().map(|image| Tool::InImage { socket: &self.socket, image });
        let tool = installed.map(Tool::Installed).or(in_image).unwrap_or(Tool::OnPath);
        let bumped = cx.change(|| {
            Work { machine: &machine, part: &self.part }.prepare(shelves, tool, |command| {
                cx.run(command)?.or_fail("the snapshot cannot be restored").map(drop)
            })
        })?;
        Ok(Outcome::new(true).with("bumped", bumped))
    }
}

impl RestorePrepare {
    /// containerd may spell an image's name otherwise than the manifest, but always knows its id.
    fn image_id(&self, cx: &Context<'_>, image: &str) -> Result<String, Failure> {
        let found = connect(cx, &self.socket, ANSWER_TIME)?.image_id(image);
        let found = found.map_err(|error| Failure::new(format!("{}: {error}", self.socket)))?;
        found.ok_or_else(|| Failure::new(format!("{image} has not been pulled")))
    }
}
