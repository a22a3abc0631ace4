//! Getting a Plan's image onto a node.

use std::time::Duration;

use refit_host::Command;
use refit_module::{Context, Failure};

use crate::modules::images::{ANSWER_TIME, connect, pull_with_retries, socket_of};
use crate::plan::job::Image;
use crate::plan::{Container, Resolved};

const PULL_TIME: Duration = Duration::from_mins(15);
const RETRIES: u32 = 3;

/// Pulls the image if the node lacks it. A command that runs on the node itself needs none.
pub fn provide(
    cx: &Context<'_>,
    resolved: &Resolved,
    container: &Container,
    socket: Option<&String>,
) -> Result<Option<Image>, Failure> {
    let Some(reference) = resolved.image(container)? else { return Ok(None) };
    let (name, socket) = (reference.to_string(), socket_of(cx, socket)?);
    let refuse =
        |cause: String| Failure::new(format!("{}: cannot run {name}: {cause}", container.position));
    let help = cx.query(Command::shell("PATH=$PATH:/usr/local/bin:/opt/bin ctr run --help"))?;
    if !socket.contains("containerd") || !help.exit.success() {
        return Err(refuse(format!(
            "that takes containerd and its ctr, and this node's runtime is at {socket}; \
             a `chroot /host` command needs neither"
        )));
    }

    let look = || {
        connect(cx, &socket, ANSWER_TIME)?.image_config(&name).map_err(|e| refuse(e.to_string()))
    };
    if look()?.is_none() {
        let login = resolved.login(&reference);
        let pull = || Ok(connect(cx, &socket, PULL_TIME)?.pull_as(&name, login.as_ref()));
        cx.change(|| {
            pull_with_retries(cx, &name, RETRIES, pull)?.map_err(|error| refuse(error.to_string()))
        })?;
    }
    let config = look()?.ok_or_else(|| refuse("the runtime has lost it".to_owned()))?;
    let image = Image { socket: socket.clone(), config };
    if image.other_user(&container.security).is_some() && !help.stdout.contains("--user ") {
        return Err(refuse("this node's ctr is too old to honour `runAsUser`".to_owned()));
    }
    Ok(Some(image))
}
