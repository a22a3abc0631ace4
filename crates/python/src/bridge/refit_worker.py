"""Serves refit's requests. The operation `FILE.function` is in `refit_FILE.py`."""

import functools
import importlib
import os
import random
import re
import signal
import socket
from typing import Any

import refit_variables
from ansible import context
from ansible.plugins import loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display
from refit_channel import Channel

WARNING = re.compile(r"\[(?:(?:DEPRECATION )?WARNING|ERROR)\]: (.*?)(?:\nOrigin: .*)?", re.DOTALL)

entered: list[str] = []
with_collections: list[str] = []
under_way: list[str] = []

UMASK = os.umask(0o077)
os.umask(UMASK)


def enter(folder: str) -> None:
    """Makes the plugins beside a playbook or in a role available."""
    entered.append(folder)
    loader.add_all_plugin_dirs(folder)
    if os.path.isdir(os.path.join(folder, "collections")):
        with_collections.append(folder)
        AnsibleCollectionConfig.playbook_paths = with_collections


def handle(channel: Channel, message: dict[str, Any]) -> Any:
    if flags := message.get("flags"):
        context.CLIARGS = CLIArgs(flags)
        Display().verbosity = flags["verbosity"]
    for folder in message["folders"]:
        enter(folder)
    file, function = message["op"].split(".")
    return getattr(importlib.import_module(f"refit_{file}"), function)(channel, message["request"])


def handle_in_pool(channel: Channel, message: dict[str, Any]) -> Any:
    """Ansible forks for each task, so plugins change the environment and never change it back."""
    channel.at_end(functools.partial(restore, environment_now(), os.getcwd()))
    # A nested request leaves the plugin that waits for it as it is.
    if not under_way:
        channel.at_end(start_afresh)
    under_way.append(message["op"])
    channel.at_end(under_way.pop)
    return handle(channel, message)


def environment_now() -> dict[bytes, bytes]:
    # `os.environ.copy()` decodes every entry, which takes longer than most filters.
    return dict(os.environ._data)  # type: ignore[attr-defined]


def restore(environment: dict[bytes, bytes], folder: str) -> None:
    os.chdir(folder)
    if environment_now() != environment:
        os.environb.clear()
        os.environb.update(environment)


def start_afresh() -> None:
    os.umask(UMASK)
    signal.alarm(0)
    # Each task's result has its own warnings. refit shows each only once.
    Display()._warns.clear()
    # After a plugin's `random.seed(name)`, the next one would draw the same for every host.
    random.seed()


def relay_display(channel: Channel) -> None:
    def display(msg: str, *_: object, log_only: bool = False, **__: object) -> None:
        if warning := WARNING.fullmatch(msg.strip()):
            is_plain = warning[0].startswith("[WARNING]")
            channel.remark("warnings" if is_plain else "notices", warning[1])
        elif not log_only:
            channel.remark("notes", msg.strip("\n"))

    Display().display = display
    # refit lays the text out.
    Display().columns = 1_000_000


def serve(link: socket.socket, is_pooled: bool) -> None:
    channel = Channel(link, handle_in_pool if is_pooled else handle)
    refit_variables.open_vaults_through(channel)
    refit_variables.render_secrets_through(channel)
    if is_pooled:
        relay_display(channel)
    channel.serve()
