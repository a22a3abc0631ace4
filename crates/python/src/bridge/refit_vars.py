"""Finds the vars plugins, and asks them about hosts and groups."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.inventory.data import InventoryData
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.loader import vars_loader
from ansible.utils.display import Display
from refit_channel import Channel
from refit_errors import describe
from refit_inventory import add_hosts, loader_for, restore
from refit_versions import call_vars_plugin
from refit_wire import as_written

# A file in `vars_plugins/` that has none of these is a helper.
MEANT_AS_PLUGIN = re.compile(rb"BaseVarsPlugin|class VarsModule|def get_(host_|group_)?vars\b")


def find(_: Channel, __: dict[str, Any]) -> list[dict[str, Any]]:
    """In order of precedence: the user's own that need no enabling, then those that are enabled.

    Ansible skips a plugin that it cannot find or import. Here that is an error, or a play would go
    on with its defaults.
    """
    found = {}
    for path in vars_loader.all(path_only=True):
        try:
            plugin = vars_loader.get(Path(path).stem)
        except AttributeError as error:
            if error.name != vars_loader.class_name:
                raise
            if MEANT_AS_PLUGIN.search(Path(path).read_bytes()):
                raise TypeError(f"{path} has no class {error.name}") from None
            Display().warning(f"{path} is skipped: it has no class {error.name}")
            continue
        if plugin is None:
            raise TypeError(f"{path} is not a complete vars plugin")
        if not getattr(plugin, "REQUIRES_ENABLED", False):
            found[plugin.ansible_name] = plugin
    for name in filter(None, constants.VARIABLE_PLUGINS_ENABLED):
        plugin = vars_loader.get(name)
        if plugin is None:
            return [{"name": name, "missing": True}]
        found.setdefault(plugin.ansible_name, plugin)
    return [{"name": name, "stage": stage_of(plugin)} for name, plugin in found.items()]


def stage_of(plugin: Any) -> str | None:
    try:
        return plugin.get_option("stage") or None
    except (AttributeError, KeyError):
        return None


def ask(channel: Channel, request: dict[str, Any]) -> list[dict[str, Any]]:
    """For each query, the variables from each folder and plugin, or why there are none."""
    data = restore(request["inventory"])
    fetch_hosts_when_read(channel, data)
    plugins = {name: vars_loader.get(name) for name in request["plugins"]}
    files = loader_for(channel, request)

    def answer(query: dict[str, Any]) -> dict[str, Any]:
        if "host" in query:
            entities = [data.get_host(query["host"]) or Host(query["host"])]
        else:
            entities = [data.groups[name] for name in query["groups"]]
        layers = []
        for folder in request["vars_folders"]:
            for name, plugin in plugins.items():
                try:
                    layers.append(checked(call_vars_plugin(plugin, files, folder, entities)))
                except (Exception, SystemExit) as error:  # noqa: BLE001 - from any plugin
                    about, cause = ", ".join(it.name for it in entities), describe(error)
                    return {"failed": f"the vars plugin `{name}` failed for {about}: {cause}"}
        return {"layers": layers}

    return [answer(query) for query in request["queries"]]


def fetch_hosts_when_read(channel: Channel, data: InventoryData) -> None:
    """A request has only the hosts that it asks about, since few plugins look at a group's others."""

    def fetch(asked: Group) -> Any:
        whole = channel.ask("inventory")
        for group in data.groups.values():
            group.__class__, group.hosts = Group, []
        add_hosts(data, whole)
        return asked.hosts

    partial = type("Group", (Group,), {"hosts": property(fetch)})
    for group in data.groups.values():
        # Ansible's own caches of `hosts`.
        group._hosts = group._hosts_cache = None
        group.__class__ = partial


def checked(variables: Any) -> Any:
    if not isinstance(variables, Mapping):
        raise TypeError(f"it must return a dict, not {type(variables).__name__}")
    # A plugin may fill the same dict again for the next host.
    return as_written(variables)
