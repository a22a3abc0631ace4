//! The agent and the shell fallback give the same answers to every request of the `Host` interface.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use refit_event::Stream;
use refit_host::{
    Algorithm, Attributes, Command, Connections, ErrorKind, FileKind, Host, HostError, Inspect,
    Job, Request, Route, Shortfall, Ssh, Target, Timestamp, shielded,
};

use super::{forbid_execution, is_running};
use crate::support::sshd::{Sshd, wait_until};

const NONE: Attributes =
    Attributes { mode: None, uid: None, gid: None, accessed: None, modified: None };

#[test]
fn through_the_agent() {
    check(&Sshd::start(), "using the agent");
}

#[test]
fn through_dash() {
    check_shell(&Sshd::start(), "dash");
}

#[test]
fn through_bash() {
    check_shell(&Sshd::start(), "bash");
}

#[test]
fn through_busybox_alone() {
    let sshd = Sshd::with_config("SetEnv PATH=/run/tools");
    sshd.exec(
        "command -v busybox || { echo 'this test needs BusyBox: apt-get install busybox' >&2; exit 1; }
         mkdir /run/tools && busybox --install -s /run/tools",
    );
    check_shell(&sshd, "busybox");
}

#[test]
fn the_agent_keeps_the_end_of_a_flood_that_nobody_follows_and_says_so() {
    let (sshd, connections) = (Sshd::start(), Connections::new(|_, _| {}));
    let host = connections.host(&root(&sshd));
    let flood =
        Command { id: Some("id".into()), ..Command::shell("head -c 40000000 /dev/zero; echo end") };
    host.start(&flood).unwrap();
    wait_until("the flood ends", || matches!(host.job("id", &mut |_, _| {}), Ok(Job::Finished(_))));
    let mut kept = [Vec::new(), Vec::new()];
    let mut keep = |stream, bytes: &[u8]| kept[usize::from(stream == Stream::Stderr)].extend(bytes);
    assert_eq!(host.run(&flood, &mut keep).unwrap().shortfall, Some(Shortfall::NotKept));
    let [stdout, stderr] = kept;
    let missing = 40_000_004 - stdout.len();
    assert!(stdout.ends_with(b"end\n") && (6_000_000..8_000_000).contains(&missing), "{missing}");
    assert!(
        String::from_utf8(stderr).unwrap().contains(&format!("no longer holds {missing} bytes"))
    );
    assert!(matches!(host.capture(&flood), Err(HostError::PartialOutput(_))));
}

#[test]
#[ignore = "it moves several gigabytes"]
fn the_shell_fallback_carries_a_large_snapshot() {
    let (sshd, connections) = (Sshd::start(), Connections::new(|_, _| {}));
    forbid_execution(&sshd);
    stream(&*connections.host(&root(&sshd)), 4200);
}

fn root(sshd: &Sshd) -> Target {
    let ssh = Ssh {
        port: Some(sshd.port),
        user: Some("root".into()),
        private_key: Some(sshd.key().display().to_string()),
        args: sshd.ssh_args().split(' ').map(Into::into).collect(),
        ..Ssh::new("127.0.0.1")
    };
    Target { route: Route::Ssh(Box::new(ssh)), ..Target::default() }
}

fn check_shell(sshd: &Sshd, shell: &str) {
    forbid_execution(sshd);
    sshd.exec(&format!("mount --bind $(command -v {shell}) /bin/sh"));
    check(sshd, "using the shell fallback");
}

fn check(sshd: &Sshd, expected_note: &str) {
    let notes = Arc::new(Mutex::new(String::new()));
    let shared = Arc::clone(&notes);
    let connections = Connections::new(move |_, note| shared.lock().push_str(note));
    let host = connections.host(&root(sshd));
    assert_eq!(
        host.expand_home("~/root").unwrap(),
        format!("{}/root", sshd.home("root").display())
    );
    assert!(notes.lock().starts_with(expected_note), "{}", notes.lock());

    writing(&*host);
    links_and_folders(&*host);
    failures(&*host);
    the_system(&*host, sshd);
    stream(&*host, 20);
    commands(&*host);
    lasting_commands(&*host, sshd);
    interruptions(&connections, &*host);
}

fn writing(host: &dyn Host) {
    let (path, bytes) = ("-a 'b' $c\n.conf", (0..=255).collect::<Vec<u8>>());
    let modified = Some(Timestamp { seconds: 1_000_000, nanoseconds: 0 });
    host.write(
        path,
        "old",
        Attributes { mode: Some(0o4750), uid: Some(61001), gid: Some(61003), ..NONE },
    )
    .unwrap();
    host.write(path, bytes.clone(), Attributes { modified, ..NONE }).unwrap();
    assert_eq!(host.read(path).unwrap(), bytes);
    host.copy(path, "copy", NONE).unwrap();
    for path in [path, "copy"] {
        let found = host
            .inspect(path, Inspect { follow: false, checksum: Some(Algorithm::Sha1) })
            .unwrap()
            .unwrap();
        assert_eq!(
            (found.kind, found.mode, found.size, Some(found.modified)),
            (FileKind::File, 0o4750, 256, modified)
        );
        assert_eq!((found.owner.as_deref(), found.group.as_deref()), (Some("ops"), Some("app")));
        assert_eq!(found.checksum.unwrap(), "4916d6bdb7f78e6803698cab32d1586ea457dfc8");
    }

    let large = bytes[..251].repeat(36_000);
    let staged = host.stage_from("large.tar", &mut &large[..]).unwrap();
    assert_eq!(
        (staged.rsplit('.').next(), host.stat(&staged).unwrap().unwrap().mode),
        (Some("tar"), 0o600)
    );
    host.commit(&staged, "large.tar", NONE).unwrap();
    assert!(host.read("large.tar").unwrap() == large);
    assert_eq!(
        host.stat("large.tar").unwrap().unwrap().mode,
        0o666 & !host.session().unwrap().umask
    );
}

fn links_and_folders(host: &dyn Host) {
    assert_eq!(
        host.make_directory("d/e", Attributes { mode: Some(0o710), ..NONE }).unwrap(),
        ["d", "d/e"]
    );
    host.write("d/e/.f", [], NONE).unwrap();
    host.link("nowhere", "d/link", false).unwrap();
    host.link("e", "d/link", false).unwrap();
    host.link("e/", "d/link", false).unwrap();
    host.link("d/e/.f", "d/hard", true).unwrap();
    host.rename("d/hard", "d/g h").unwrap();
    let listed = host.list("d", 9, Inspect::default()).unwrap();
    let paths: Vec<_> = listed.iter().map(|entry| &*entry.path).collect();
    assert_eq!(paths, ["e", "e/.f", "g h", "link"]);
    assert_eq!((listed[0].metadata.mode, listed[2].metadata.links), (0o710, 2));
    assert_eq!(listed[3].metadata.link_target.as_deref(), Some("e/"));
    assert_eq!(host.glob("d/[!l]*").unwrap(), ["d/e", "d/g h"]);
    assert_eq!(host.glob("d/*/.*").unwrap(), ["d/e/.f", "d/link/.f"]);
    assert_eq!(host.real_path("d/link/x/y").unwrap(), host.expand_home("~/d/e/x/y").unwrap());

    host.remove("d/link/", true).unwrap();
    assert!(host.stat("d/e/.f").unwrap().is_some());
    assert_eq!(host.remove("d", false).unwrap_err().kind(), Some(ErrorKind::DirectoryNotEmpty));
    assert_eq!(host.write("d", "x", NONE).unwrap_err().kind(), Some(ErrorKind::IsADirectory));
    host.remove("d", true).unwrap();
    host.remove("d", true).unwrap();
    assert!(host.lstat("d").unwrap().is_none());
    assert!(host.glob(".refit-*").unwrap().is_empty());
}

fn failures(host: &dyn Host) {
    let write = |path: &str| Request::Write {
        path: path.into(),
        data: b"echo no".to_vec(),
        attributes: NONE,
    };
    let answers = host.ask([
        Request::Read { path: "absent".into(), offset: 0 },
        write("absent/x"),
        write("later"),
    ]);
    let kinds = answers.unwrap().map(|answer| answer.0.unwrap_err().kind);
    assert_eq!(kinds, [ErrorKind::NotFound, ErrorKind::NotFound, ErrorKind::Skipped]);

    let refusal = |command| host.capture(&command).unwrap_err().to_string();
    assert_eq!(refusal(Command::new(["absent"])), "absent: No such file or directory");
    assert_eq!(refusal(Command::new(["/etc/passwd"])), "/etc/passwd: Permission denied");
    assert_eq!(
        refusal(Command { cwd: Some("/absent".into()), ..Command::new(["id"]) }),
        "/absent: No such file or directory"
    );
}

fn the_system(host: &dyn Host, sshd: &Sshd) {
    assert_eq!(host.account("61001").unwrap().unwrap().name, "ops");
    assert_eq!(host.group("app").unwrap().unwrap().gid, 61003);
    assert!(host.account("nobody-has-this-name").unwrap().is_none());
    let requests = [
        Request::ReadGlob { pattern: "/proc/sys/kernel/ostyp?".into() },
        Request::Space { path: "/run".into() },
        Request::Probe { command: Command::new(["id", "-u"]) },
        Request::Temporary {
            parent: Some("/run".into()),
            prefix: "a".into(),
            suffix: "z".into(),
            directory: true,
        },
    ];
    let [files, space, probed, temporary] = host.ask(requests).unwrap();
    assert_eq!(files.files().unwrap()[0].data, b"Linux\n");
    assert!(space.space().unwrap().blocks > 0);
    assert_eq!(probed.captured().unwrap().stdout, b"0\n");
    assert_eq!(host.stat(&temporary.path().unwrap()).unwrap().unwrap().mode, 0o700);

    let socket = host.connect("127.0.0.1", sshd.port, Duration::from_mins(1)).unwrap();
    assert!(BufReader::new(socket).lines().next().unwrap().unwrap().starts_with("SSH-2.0"));
}

/// Sends a mebibyte of every kind of byte to a server, which sends it back so many times and closes.
fn stream(host: &dyn Host, mebibytes: usize) {
    let piece: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    thread::spawn(move || {
        // nc tries the port first.
        for mut client in server.incoming().flatten() {
            let mut piece = vec![0; 1 << 20];
            if client.read_exact(&mut piece).is_ok() {
                return (0..mebibytes).try_for_each(|_| client.write_all(&piece));
            }
        }
        Ok::<_, io::Error>(())
    });
    let mut socket = host.connect("127.0.0.1", port, Duration::from_mins(1)).unwrap();
    socket.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    socket.write_all(&piece).unwrap();
    let mut received = vec![0; piece.len()];
    for _ in 0..mebibytes {
        socket.read_exact(&mut received).unwrap();
        assert!(received == piece);
    }
    assert_eq!(socket.read(&mut received).unwrap(), 0);
}

fn commands(host: &dyn Host) {
    let command = Command {
        stdin: b"-\0%s\\n\xff".to_vec(),
        env: vec![("A".into(), "'\n$x".into())],
        cwd: Some("/usr".into()),
        ..Command::shell(r#"cat; echo "$A $PWD" >&2; exit 7"#)
    };
    let ran = host.capture(&command).unwrap();
    assert_eq!((ran.exit.rc(), ran.stdout, &*ran.stderr), (7, command.stdin, &b"'\n$x /usr\n"[..]));
}

fn lasting_commands(host: &dyn Host, sshd: &Sshd) {
    let stubborn = Command::shell("trap '' TERM; echo before; sleep 7771 & sleep 7772");
    let ran = host.capture(&Command { timeout: Some(Duration::from_secs(3)), ..stubborn }).unwrap();
    assert_eq!((ran.exit.timed_out, &*ran.stdout), (true, &b"before\n"[..]));
    wait_until("the command is gone", || !is_running(sshd, "sleep 777"));

    let script = "echo once >>count; echo first; until [ -e go ]; do sleep 0.1; done; echo last";
    let command = Command {
        id: Some("id".into()),
        timeout: Some(Duration::from_secs(7773)),
        ..Command::shell(script)
    };
    thread::scope(|scope| {
        let running = scope.spawn(|| host.capture(&command).unwrap());
        wait_until("the command runs", || host.stat("count").unwrap().is_some());
        host.reset();
        assert!(matches!(host.job("id", &mut |_, _| {}), Ok(Job::Running)));
        host.write("go", [], NONE).unwrap();
        assert_eq!(running.join().unwrap().stdout, b"first\nlast\n");
    });
    host.reset();
    assert_eq!(host.capture(&command).unwrap().stdout, b"first\nlast\n");
    assert_eq!(host.read("count").unwrap(), b"once\n");
    assert!(!is_running(sshd, "sleep 7773"));
    host.acknowledge("id");
    assert!(matches!(host.job("id", &mut |_, _| {}), Ok(Job::Absent)));
}

fn interruptions(connections: &Connections, host: &dyn Host) {
    let (mut received, mut was_cut) = (Vec::new(), false);
    let flood = host.run(&Command::shell("yes | head -c 50000000"), &mut |_, bytes| {
        received.extend_from_slice(bytes);
        if !std::mem::replace(&mut was_cut, true) {
            host.reset();
        }
    });
    assert!(flood.unwrap().success() && received == b"y\n".repeat(25_000_000));

    let endless = Command::shell("echo started; sleep 7774");
    let run = |command| host.run(command, &mut |_, _| connections.terminate_commands());
    assert!(matches!(run(&endless), Err(HostError::Interrupted)));
    let spared = Command::shell("echo started; sleep 1");
    assert!(shielded(|| run(&spared)).unwrap().success());
}
