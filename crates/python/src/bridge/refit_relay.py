"""Makes a connection plugin carry a session, as `docker exec -i` does.

A plugin can only run a command to its end. So `relay.sh` keeps the session running on the host,
and each piece of its input or output is one command. One process sends and another receives, each
with a connection of its own. They outlive the worker, and even refit, until the host is clean.
"""

import base64
import contextlib
import os
import re
import secrets
import select
import shlex
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

import refit_connection_plugins as plugins
import refit_errors
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display
from refit_channel import Channel

# The exit code for a failure to connect, as that of ssh.
UNREACHABLE = 255
# In seconds.
BETWEEN_SIGNS_OF_LIFE = 15
TIME_TO_CLEAN_UP = 20
LARGEST_PIECE = 4 << 20

# Prints the folder that it made, and whether the plugin passes input on.
PREPARE = (
    "for r_t in base64 dd head mkfifo sleep tr; do command -v $r_t >/dev/null || "
    '{{ echo "the host lacks $r_t" >&2; exit 127; }}; done; '
    'for r_d in /tmp /var/tmp /dev/shm "$HOME"; do r_d=$r_d/{name}; '
    'mkdir -m 700 "$r_d" 2>/dev/null && {{ echo "$r_d"; {probe}; exit; }}; done; '
    'echo "the account can write to no temporary folder" >&2; exit 1'
)


class Ended(BaseException):
    """refit wants no more of the session. It must pass a plugin's `except Exception`."""


class Host:
    """The commands of one connection."""

    def __init__(self, settings: dict[str, Any], folder: str = "") -> None:
        self.connection = plugins.load_for_posix(settings)
        self.folder = folder
        self.takes_input = False

    def run(self, script: str, data: bytes | None = None) -> bytes:
        """Gives what the script printed, without what a login or the plugin added."""
        fence = secrets.token_hex(8)
        # The quotes keep the fence out of a command that is echoed.
        script = f'echo {fence}"":; ({script}); echo {fence}"":$?:'
        code, stdout, stderr = plugins.run(self.connection, shell(script), data)
        answer = re.search(f"{fence}:(.*){fence}:([0-9]+):".encode(), stdout, re.DOTALL)
        if answer and answer[2] == b"0":
            return answer[1]
        reason = stderr.decode(errors="replace").strip()
        if answer:
            raise AnsibleError(reason or "the session has ended on the host")
        # With any other code, it is the plugin's client that failed.
        kind = AnsibleError if code in (0, 126, 127) else AnsibleConnectionFailure
        raise kind(reason or f"/bin/sh gave no answer, and the exit code was {code}")

    def feed(self, script: str, data: bytes) -> None:
        """Runs the script with the data, in base64, as its input. It is on no command line."""
        text = base64.encodebytes(data)
        if self.takes_input:
            self.run(f"head -c {len(text)} | {script}", text)
            return
        path = f"{self.folder}/piece"
        with tempfile.NamedTemporaryFile() as file:
            file.write(text)
            file.flush()
            self.connection.put_file(file.name, path)
        self.run(f"exec <{shlex.quote(path)} && rm -f {shlex.quote(path)} && {script}")

    def function(self, name: str) -> str:
        return f"/bin/sh {shlex.quote(self.folder)}/relay {name}"

    def install(self, program: str) -> None:
        """Ansible gives no input unless it is told to, so a plugin's claim to take it is tried."""
        name, word = f"refit-relay-{secrets.token_hex(8)}", secrets.token_hex(8)
        offer = f"{word}\n".encode() if self.connection.has_pipelining else None
        probe = f"head -c {len(offer)}" if offer else ":"
        printed = self.run(PREPARE.format(name=name, probe=probe), offer)
        self.folder, *heard = os.fsdecode(printed).strip().splitlines()
        self.takes_input = heard == [word]
        self.feed(f"base64 -d >{shlex.quote(self.folder)}/relay", os.fsencode(program))

    def has_session(self) -> bool:
        return b"yes" in self.run(f"if {self.function('stay')}; then echo yes; fi")


class Relay:
    def __init__(self, request: dict[str, Any]) -> None:
        self.settings = request["settings"]
        self.mark = secrets.token_hex(16)
        session = shlex.quote(request["line"])
        self.program = f"r_session={session}\nr_mark={self.mark}\n{request['script']}"
        modes = {"input": os.O_RDONLY, "lifeline": os.O_RDONLY}
        self.pipes = {
            name: os.open(path, modes.get(name, os.O_WRONLY))
            for name, path in request["pipes"].items()
        }
        self.host: Host | None = None
        self.holder: threading.Thread | None = None

    def serve(self) -> NoReturn:
        """Forks before it connects, since a plugin may keep its sockets in a global."""
        (folder_in, folder_out), (code_in, code_out) = os.pipe(), os.pipe()
        if os.fork() == 0:
            self.close("input", "lifeline", "status")
            os.close(folder_out)
            if folder := os.fsdecode(os.read(folder_in, 1 << 16)):
                write(code_out, bytes([self.attempt(lambda: self.receive(folder))]))
            os._exit(0)
        self.close("output")
        os.close(code_out)
        code = UNREACHABLE
        with contextlib.suppress(Ended):
            signal.signal(signal.SIGTERM, end)
            threading.Thread(target=self.watch_refit, daemon=True).start()
            code = self.attempt(lambda: self.send(folder_out, code_in))
            signal.signal(signal.SIGTERM, lambda *_: None)
        os.close(folder_out)
        self.close("input")
        threading.Timer(TIME_TO_CLEAN_UP, kill_group).start()
        self.clean_up()
        # The receiver closes its connection too.
        select.select([code_in], [], [], 1)
        write(self.pipes["status"], bytes([code]))
        kill_group()

    def close(self, *names: str) -> None:
        for name in names:
            os.close(self.pipes.pop(name))

    def watch_refit(self) -> None:
        os.read(self.pipes["lifeline"], 1)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        # A plugin may be deaf to signals.
        time.sleep(TIME_TO_CLEAN_UP)
        kill_group()

    def attempt(self, work: Callable[[], int]) -> int:
        try:
            return work()
        except (Exception, SystemExit) as error:  # noqa: BLE001 - from any plugin
            write(
                self.pipes["errors"], f"{refit_errors.describe(error)}\n".encode(errors="replace")
            )
            return UNREACHABLE if isinstance(error, AnsibleConnectionFailure) else 1

    def send(self, to_receiver: int, from_receiver: int) -> int:
        self.host = host = Host(self.settings)
        host.install(self.program)
        host.run(host.function("detach"))
        if not host.has_session():
            self.hold(host)
        write(to_receiver, os.fsencode(host.folder))
        source = self.pipes["input"]
        while True:
            ready, _, _ = select.select([source, from_receiver], [], [], BETWEEN_SIGNS_OF_LIFE)
            if from_receiver in ready:
                return next(iter(os.read(from_receiver, 1)), UNREACHABLE)
            if not ready:
                host.run(host.function("stay"))
            elif data := read_waiting(source):
                self.pass_on(host, data, from_receiver)
            else:
                return 0

    def pass_on(self, host: Host, data: bytes, from_receiver: int) -> None:
        try:
            host.feed(host.function("send"), data)
        except AnsibleError:
            # If the session has ended, its own last words and exit code say more.
            if not select.select([from_receiver], [], [], 2)[0]:
                raise

    def hold(self, host: Host) -> None:
        """Where nothing outlives its command, as with buildah, the session is one long command."""

        def run() -> int:
            holder = Host(self.settings, host.folder)
            holder.run(holder.function("hold"))
            plugins.close(holder.connection)
            return 0

        self.holder = thread = threading.Thread(target=self.attempt, args=[run], daemon=True)
        thread.start()
        while not host.has_session():
            thread.join(0.05)
            if not thread.is_alive():
                raise AnsibleError("no process stays on the host from one command to the next")

    def receive(self, folder: str) -> int:
        host = Host(self.settings, folder)
        record = re.compile(f"{self.mark}(.)([^;]*);".encode())
        try:
            while data := base64.b64decode(host.run(host.function("receive"))):
                first, *rest = record.split(data)
                write(self.pipes["output"], first)
                for kind, content, output in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
                    if kind == b"x":
                        return int(content or UNREACHABLE)
                    write(self.pipes["errors"], base64.b64decode(content))
                    write(self.pipes["output"], output)
        finally:
            plugins.close(host.connection)
        raise AnsibleConnectionFailure("the session has ended on the host")

    def clean_up(self) -> None:
        """If this fails, the session ends by itself when it has heard nothing for a while."""
        if not (host := self.host):
            return
        if host.folder:
            with contextlib.suppress(Exception, SystemExit):
                host.run(f"{host.function('finish')}; rm -rf {shlex.quote(host.folder)}")
        if self.holder:
            self.holder.join()
        plugins.close(host.connection)


def start(channel: Channel, request: dict[str, Any]) -> None:
    """Returns once a relay has the ends of the pipes that the request names."""
    relay = Relay(request)
    try:
        os.waitpid(os.fork() or detach(channel, relay), 0)
    finally:
        relay.close(*relay.pipes)


def detach(channel: Channel, relay: Relay) -> NoReturn:
    try:
        os.setsid()
        if os.fork() == 0:
            os.setsid()
            leave_worker(channel)
            relay.serve()
    finally:
        os._exit(0)


def leave_worker(channel: Channel) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 1)
    os.dup2(nothing, 2)
    os.dup2(nothing, channel.link.fileno(), inheritable=False)
    Display().display = lambda *_, **__: None


def shell(script: str) -> str:
    return f"/bin/sh -c {shlex.quote(script)}"


def read_waiting(pipe: int) -> bytes:
    """Each piece costs a command, so after a large read this waits a moment for more."""
    data = bytearray(os.read(pipe, LARGEST_PIECE))
    while 4096 < len(data) < LARGEST_PIECE and select.select([pipe], [], [], 0.002)[0]:
        if not (more := os.read(pipe, LARGEST_PIECE)):
            break
        data += more
    return bytes(data)


def write(pipe: int, data: bytes) -> None:
    """Drops the data if the other end has gone."""
    with contextlib.suppress(BrokenPipeError):
        while data:
            data = data[os.write(pipe, data) :]


def end(*_: object) -> NoReturn:
    raise Ended


def kill_group() -> NoReturn:
    """Ends this process, the receiver, and the clients that their plugins have started."""
    os.killpg(0, signal.SIGKILL)
    os._exit(1)
