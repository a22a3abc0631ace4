"""The connection that an action plugin gets. refit does its work, over the host's open session."""

import contextlib
import os
import pwd
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase
from ansible.plugins.loader import become_loader
from refit_channel import Channel


class Connection(ConnectionBase):  # type: ignore[misc]
    # refit gives each command to a shell itself, so Ansible need not wrap it in one.
    allow_executable = False
    has_tty = False

    def __init__(self, channel: Channel, play_context: Any, options: dict[str, Any]) -> None:
        self._shell_type = options.get("shell_type")
        super().__init__(play_context)
        self.channel = channel
        self._options = dict(options)
        self._load_name = self.ansible_name = options["transport"]
        self.ansible_aliases = [self._load_name, f"ansible.builtin.{self._load_name}"]
        self.docker_cmd = options.get("docker_executable")
        self._connected = True
        # The temporary folders that refit has made.
        self.folders: list[str] = []
        # The next command has been through the become plugin.
        self.escalates = False
        if self._load_name == "local":
            with contextlib.suppress(KeyError):
                self.default_user = pwd.getpwuid(os.geteuid()).pw_name

    def on_node(self, work: str, **fields: Any) -> Any:
        answer = self.channel.ask("node", work=work, **fields)
        if "unreachable" in answer:
            raise AnsibleConnectionFailure(answer["unreachable"])
        return answer["value"]

    def escalate(self, method: str, **options: Any) -> None:
        plugin = become_loader.get(method)
        plugin.set_options(direct={name: it for name, it in options.items() if it is not None})
        plugin.build_become_command = self.escalated
        self.set_become_plugin(plugin)
        self._play_context.set_become_plugin(method)

    def escalated(self, cmd: str, shell: Any) -> str:
        """refit has a session that runs as that account, so the command stays as it is."""
        self.escalates = True
        return cmd

    @property
    def transport(self) -> str:
        return str(self._load_name)

    def get_option(self, option: str, hostvars: Any = None) -> Any:
        return self._options[option]

    def get_options(self, hostvars: Any = None) -> dict[str, Any]:
        return dict(self._options)

    def has_option(self, option: str) -> bool:
        return option in self._options

    def set_option(self, option: str, value: Any) -> None:
        self._options[option] = value

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        # A shell that the plugin chose for one command arrives through the shell plugin.
        usual = self._play_context.executable
        shell, self._shell.executable = getattr(self._shell, "executable", usual), usual
        become, self.escalates = self.escalates, False
        rc, stdout, stderr = self.on_node(
            "command", shell=shell, script=text(cmd), input=in_data or b"", become=become
        )
        return rc, stdout, stderr

    def put_file(self, in_path: str, out_path: str) -> None:
        self.on_node("put", local=text(in_path), path=text(out_path))

    def fetch_file(self, in_path: str, out_path: str) -> None:
        self.on_node("fetch", path=text(in_path), local=text(out_path))

    def reset(self) -> None:
        self.on_node("reset")

    def _connect(self) -> "Connection":
        return self

    def close(self) -> None:
        """The session belongs to refit, and later tasks use it."""


def text(given: object) -> str:
    return given.decode(errors="surrogateescape") if isinstance(given, bytes) else str(given)
