"""A connection plugin whose host is this machine. It notes each command in `commands`."""

import os
import shutil
import subprocess
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: nearby
short_description: Runs commands on this machine
description: Runs commands on this machine.
author: refit
options:
  place:
    description: What the host's commands find in PLACE. With `nowhere` there is no host.
    vars: [{name: inventory_hostname}, {name: ansible_nearby_place}]
  password:
    description: The host wants one of 14 characters.
    default: ""
    vars: [{name: ansible_password}]
  client:
    description: The words before the shell.
    type: list
    default: []
    vars: [{name: ansible_nearby_client}]
  passes_input:
    description: Whether it is true that the plugin has pipelining.
    type: bool
    default: true
    vars: [{name: ansible_nearby_passes_input}]
"""


class Connection(ConnectionBase):  # type: ignore[misc]
    transport = "nearby"
    has_pipelining = True
    default_user = "root"
    count = 0

    def _connect(self) -> "Connection":
        password = self.get_option("password")
        if self.get_option("place") == "nowhere" or len(password) != 14:
            raise AnsibleConnectionFailure(f"no way in with {password}")
        return self

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, Any, Any]:
        self._connect()
        self.count += 1
        with open("commands", "a") as commands:
            print(cmd, file=commands)
        ran = subprocess.run(
            [*self.get_option("client"), "/bin/sh", "-c", cmd],
            input=(self.get_option("passes_input") and in_data) or b"",
            env={**os.environ, "PLACE": self.get_option("place"), "COUNT": str(self.count)},
            capture_output=True,
            check=False,
        )
        # Some plugins give text, which would spoil any other bytes.
        return ran.returncode, ran.stdout.decode(errors="replace"), ran.stderr

    def put_file(self, in_path: str, out_path: str) -> None:
        shutil.copyfile(in_path, out_path)

    def fetch_file(self, in_path: str, out_path: str) -> None:
        shutil.copyfile(in_path, out_path)

    def close(self) -> None:
        pass
