"""Serves refit's requests until its input closes."""

import os
from typing import Any

import refit_modules
import refit_plugins
from ansible.plugins import loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from refit_channel import Channel

OPERATIONS = {
    "locate": refit_modules.locate,
    "action_group": refit_modules.action_group,
    "inspect": refit_modules.inspect,
    "pack": refit_modules.pack,
    "exists": refit_plugins.exists,
    "call": refit_plugins.call,
}

with_collections: list[str] = []


def enter(folder: str) -> None:
    """Makes the plugins beside a playbook or in a role available."""
    loader.add_all_plugin_dirs(folder)
    if os.path.isdir(os.path.join(folder, "collections")):
        with_collections.append(folder)
        AnsibleCollectionConfig.playbook_paths = with_collections


def handle(channel: Channel, request: dict[str, Any]) -> Any:
    for folder in request["folders"]:
        enter(folder)
    return OPERATIONS[request["op"]](channel, request)


def main() -> None:
    channel = Channel(handle)
    loader.init_plugin_loader()
    channel.ask({"value": "ready"})
