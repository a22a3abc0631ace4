//! A real sshd on a free loopback port, with its own `/etc`, `/run`, `/var/tmp` and processes. The rest of the file
//! system, `/tmp` included, is the machine's.
//!
//! | Account | sudo |
//! |---|---|
//! | `root` | |
//! | `ops` | without a password |
//! | `careful` | with [`PASSWORD`] |
//! | `app` | none |
//!
//! Each logs in with [`Sshd::key`] or [`PASSWORD`].

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const PASSWORD: &str = r#"s3cret "p@ss" $HOME 'word"#;

const SSHD: &str = "/usr/sbin/sshd";

pub struct Sshd {
    pub port: u16,
    namespaces: Child,
    folder: TempDir,
}

impl Sshd {
    pub fn start() -> Self {
        Self::with_config("")
    }

    /// `config` holds lines for `sshd_config`, which win over the usual ones.
    pub fn with_config(config: &str) -> Self {
        let has_parts = Path::new(SSHD).exists() && Path::new("/usr/bin/sudo").exists();
        assert!(has_parts, "this test needs sshd and sudo: apt-get install openssh-server sudo");
        assert!(
            rustix::process::geteuid().is_root(),
            "this test makes namespaces and accounts, so it needs root"
        );
        let folder = tempfile::Builder::new().prefix("refit-node-").tempdir_in("/tmp").unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(folder.path().join("private")).unwrap();
        let hash = pwhash::unix::crypt(PASSWORD, "$6$rounds=1000$refit").unwrap();
        let mut namespaces = Command::new("unshare")
            .args([
                "--mount",
                "--pid",
                "--fork",
                "--mount-proc",
                "sh",
                "-c",
                include_str!("node.sh"),
                "node.sh",
            ])
            .arg(folder.path())
            .arg(hash)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let first_line = BufReader::new(namespaces.stdout.take().unwrap()).lines().next();
        assert!(first_line.is_some(), "the node did not start; it needs mount and PID namespaces");

        let mut sshd = Self { port: 0, namespaces, folder };
        sshd.exec("for key in key host_key; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
        fs::write(sshd.path("sshd_config"), format!("{config}\n{}", sshd.usual_config())).unwrap();
        // Another test may take the port first.
        let listens = (0..10).any(|_| {
            sshd.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            sshd.listen()
        });
        assert!(listens, "sshd did not start: {}", sshd.log());
        let host_key = fs::read_to_string(sshd.path("host_key.pub")).unwrap();
        fs::write(sshd.known_hosts(), format!("[127.0.0.1]:* {host_key}")).unwrap();
        sshd
    }

    fn usual_config(&self) -> String {
        let folder = self.folder.path().display();
        format!(
            "ListenAddress 127.0.0.1\nHostKey {folder}/host_key\nAuthorizedKeysFile {folder}/key.pub\n\
             PidFile /run/sshd.pid\nStrictModes no\nUsePAM yes\nPermitRootLogin yes\nPasswordAuthentication yes\n\
             KbdInteractiveAuthentication no\nKexAlgorithms curve25519-sha256\n"
        )
    }

    /// Starts the listener, and says whether that worked.
    pub fn listen(&self) -> bool {
        let outcomes = || {
            self.log()
                .lines()
                .filter_map(|line| {
                    ["Server listening", "Cannot bind any"]
                        .iter()
                        .position(|start| line.starts_with(start))
                })
                .collect::<Vec<_>>()
        };
        let before = outcomes().len();
        self.exec(&format!("{SSHD} -f $PWD/sshd_config -E $PWD/sshd.log -p {}", self.port));
        wait_until("sshd starts", || outcomes().len() > before);
        outcomes().last() == Some(&0)
    }

    /// Runs a script on the node as root, in the node's folder, and gives its output. It must succeed.
    pub fn exec(&self, script: &str) -> String {
        let namespace = |name| format!("/proc/{}/ns/{name}", self.namespaces.id());
        let output = Command::new("nsenter")
            .args([
                format!("--mount={}", namespace("mnt")),
                format!("--pid={}", namespace("pid_for_children")),
            ])
            .args(["sh", "-c", &format!("cd {} || exit\n{script}", self.folder.path().display())])
            .stdin(Stdio::null())
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Takes every Python off the node's `PATH`.
    pub fn remove_python(&self) {
        self.exec(
            "set -e; for folder in /usr/bin /usr/local/bin; do
               mkdir -p private/upper$folder private/scratch$folder
               mount -t overlay overlay $folder \
                 -o lowerdir=$folder,upperdir=$PWD/private/upper$folder,workdir=$PWD/private/scratch$folder
               mountpoint -q $folder && rm -f $folder/python*
             done",
        );
    }

    /// In the node's folder, which every account can read.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn home(&self, account: &str) -> PathBuf {
        self.path("home").join(account)
    }

    pub fn key(&self) -> PathBuf {
        self.path("key")
    }

    pub fn known_hosts(&self) -> PathBuf {
        self.path("known_hosts")
    }

    /// Arguments for ssh that trust this node and leave out the machine's own configuration.
    pub fn ssh_args(&self) -> String {
        format!(
            "-F /dev/null -o IdentityAgent=none -o UserKnownHostsFile={}",
            self.known_hosts().display()
        )
    }

    /// The variables for a host's line in an INI inventory.
    pub fn host_vars(&self, account: &str) -> String {
        format!(
            "ansible_host=127.0.0.1 ansible_port={} ansible_user={account} ansible_ssh_private_key_file={} \
             ansible_ssh_common_args='{}'",
            self.port,
            self.key().display(),
            self.ssh_args()
        )
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("sshd.log")).unwrap_or_default()
    }

    pub fn logins(&self) -> usize {
        self.log().lines().filter(|line| line.starts_with("Accepted ")).count()
    }

    /// `PID COMMAND LINE` for each of the node's processes.
    pub fn processes(&self) -> Vec<String> {
        let list = r#"for p in /proc/[0-9]*; do printf '%s\n' "${p#/proc/} $(tr '\0\n' '  ' <$p/cmdline)"; done 2>/dev/null"#;
        self.exec(list)
            .lines()
            .filter(|line| !line.starts_with("1 "))
            .map(|line| line.trim().to_owned())
            .collect()
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        // Waiting closes the first process's input, and the namespace's processes end with it.
        let _ = self.namespaces.wait();
    }
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_mins(2), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
