//! A Plan's container becomes a command for the node.

use refit_host::Command;

use super::script::{self, Script};
use crate::KubeError;
use crate::cri::ImageConfig;
use crate::plan::environment::Process;
use crate::plan::spec::{Container, SecretMount, Security, Step, below_host};
use crate::plan::{Identity, Resolved};

/// An image that a node's containerd has.
pub struct Image {
    pub socket: String,
    pub config: ImageConfig,
}

pub struct Job {
    /// The Plan's own command, to be shown.
    pub line: String,
    pub command: Command,
    /// The variables that a shell cannot pass on.
    pub dropped: Vec<String>,
}

impl Job {
    /// It names the command on the node, and its container.
    pub fn id(attempt: &str, step: Step) -> String {
        format!("refit-plan-{attempt}-{}", step.name())
    }

    /// Without an image, the command runs on the node itself.
    pub fn new(
        id: &str,
        resolved: &Resolved,
        container: &Container,
        pod: &Identity<'_>,
        image: Option<&Image>,
    ) -> Result<Self, KubeError> {
        let process = resolved.process(container, pod)?;
        let script = Script::new(&resolved.plan.name).then(&["begin", id]);
        let mut composer = Composer { id, resolved, container, script, dropped: Vec::new() };
        let argv = match image {
            Some(image) => composer.in_container(&process, image),
            None => composer.on_node(&process),
        };
        let script = composer.script.then(&["perform"]);
        let command = script.command(Some(id.to_owned()), resolved.plan.deadline);
        Ok(Self { line: script::line(&argv), command, dropped: composer.dropped })
    }
}

impl Image {
    /// The account that ctr has to be told of, which older ones cannot be.
    pub fn other_user<'a>(&self, security: &'a Security) -> Option<&'a str> {
        let wanted = security.user.as_deref()?;
        let is_own = wanted == self.config.user || (is_root(wanted) && is_root(&self.config.user));
        (!is_own).then_some(wanted)
    }
}

struct Composer<'a> {
    id: &'a str,
    resolved: &'a Resolved,
    container: &'a Container,
    script: Script,
    dropped: Vec<String>,
}

impl<'a> Composer<'a> {
    fn on_node(&mut self, process: &Process) -> Vec<String> {
        for secret in self.secrets() {
            if let Some(folder) = secret.path_on_node() {
                self.place(secret, folder, 0o700);
            }
        }
        let variables = process.variables.iter().map(|(name, it)| (&**name, &*it.value));
        let (passed, dropped): (Vec<_>, Vec<_>) =
            variables.partition(|(name, _)| is_shell_name(name));
        self.dropped = dropped.into_iter().map(|(name, _)| name.to_owned()).collect();
        self.script.step(passed.into_iter(), &process.command);
        process.command.clone()
    }

    fn in_container(&mut self, process: &Process, image: &Image) -> Vec<String> {
        let private = format!("/run/refit-plan-{}", self.resolved.plan.name);
        self.script.call(&["secret_folder", &private, "700"]);
        self.script.call(&["note_container", &image.socket, self.id]);
        let (hidden, shown): (Vec<_>, Vec<_>) =
            process.variables.iter().partition(|(_, variable)| variable.is_secret);
        let lines: Vec<_> =
            hidden.iter().map(|(name, it)| format!("{name}={}\n", it.value)).collect();
        self.script.write(&format!("{private}/environment"), 0o600, lines.concat().as_bytes());

        let mut ctr = ["ctr", "--address", &image.socket, "--namespace", "k8s.io", "run", "--rm"]
            .map(String::from)
            .to_vec();
        ctr.push(format!("--env-file={private}/environment"));
        ctr.extend(shown.iter().map(|(name, it)| format!("--env={name}={}", it.value)));
        let namespaces =
            ["--net-host", "--with-ns=pid:/proc/1/ns/pid", "--with-ns=ipc:/proc/1/ns/ipc"];
        ctr.extend(namespaces.map(String::from));
        ctr.extend(security_flags(&self.container.security, image));
        ctr.extend(self.mounts(&private, image));
        ctr.extend([image.config.id.clone(), self.id.to_owned()]);

        let (command, args) = match (&process.command[..], &process.args[..]) {
            ([], []) => (&image.config.entrypoint[..], &image.config.cmd[..]),
            ([], args) => (&image.config.entrypoint[..], args),
            given => given,
        };
        let argv = [command, args].concat();
        self.script.step(std::iter::empty(), &[ctr, argv.clone()].concat());
        argv
    }

    /// ctr's flags for the node's root, the volumes and the Secrets.
    fn mounts(&mut self, private: &str, image: &Image) -> Vec<String> {
        let container = self.container;
        container.volumes.iter().for_each(|it| self.script.call(&["provide_volume", &it.source]));
        let mut mounts = vec![("/".to_owned(), "/host", "rw")];
        mounts
            .extend(container.volumes.iter().map(|it| (it.source.clone(), &*it.destination, "rw")));
        // Only root can enter `private`, so a container's other account may have the modes it needs.
        let user = container.security.user.as_deref().unwrap_or(&image.config.user);
        let allowed = if is_root(user) { 0o700 } else { 0o755 };
        for (index, secret) in self.secrets().into_iter().enumerate() {
            let folder = format!("{private}/{index}");
            self.place(secret, &folder, allowed);
            // The runtime would make the mount point on the node, and leave it there.
            if let Some(point) = below_host(&secret.path) {
                self.script.call(&["make_folder", point]);
            }
            mounts.push((folder, &secret.path, "ro"));
        }
        mounts.sort_by_key(|(_, destination, _)| *destination);
        let flag = |(source, destination, access)| {
            format!("--mount=type=bind,src={source},dst={destination},options=rbind:{access}")
        };
        mounts.into_iter().map(flag).collect()
    }

    /// An optional Secret that is absent gives an empty folder, as in a pod.
    fn place(&mut self, secret: &SecretMount, folder: &str, allowed: u32) {
        self.script.call(&["secret_folder", folder, &format!("{allowed:o}")]);
        for (key, content) in self.resolved.store(&secret.source).iter().flat_map(|it| &it.data) {
            self.script.write(&format!("{folder}/{key}"), secret.mode & allowed, content);
        }
    }

    /// One that lies inside another comes after it.
    fn secrets(&self) -> Vec<&'a SecretMount> {
        let mut secrets: Vec<_> = self.resolved.plan.secrets.iter().collect();
        secrets.sort_by_key(|secret| secret.path_on_node().unwrap_or(&secret.path));
        secrets
    }
}

fn security_flags(security: &Security, image: &Image) -> Vec<String> {
    let switches = [
        (security.privileged, "--privileged"),
        (security.read_only_root, "--read-only"),
        (!security.no_new_privileges, "--allow-new-privs"),
    ];
    (switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned()))
        .chain(image.other_user(security).map(|user| format!("--user={user}")))
        .chain(security.added.iter().map(|name| format!("--cap-add={name}")))
        .chain(security.dropped.iter().map(|name| format!("--cap-drop={name}")))
        .collect()
}

fn is_root(user: &str) -> bool {
    matches!(user, "" | "0" | "0:0" | "root" | "root:root")
}

fn is_shell_name(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
