"""Has an inventory plugin read a source, on top of what refit has read before."""

from typing import Any

from ansible.inventory.data import InventoryData
from ansible.inventory.group import Group
from ansible.inventory.manager import InventoryManager
from ansible.plugins.loader import inventory_loader
from ansible.utils.vars import load_extra_vars
from refit_channel import Channel
from refit_errors import describe
from refit_variables import Loader
from refit_versions import from_the_cloud
from refit_wire import as_written


class Failed(BaseException):
    """Carries a plugin's exception past the manager, which would make a warning of it."""


class OnePlugin(InventoryManager):  # type: ignore[misc]
    """Offers a source to one plugin only, since refit has chosen it."""

    def __init__(self, files: Loader, plugin: Any, data: InventoryData) -> None:
        super().__init__(loader=files, parse=False)
        self._inventory = data
        self.plugin = plugin
        parse_source = plugin.parse

        def guarded(*positional: Any, **named: Any) -> None:
            try:
                parse_source(*positional, **named)
            except Exception as error:
                raise Failed(describe(error)) from error

        plugin.parse = guarded

    def _fetch_inventory_plugins(self) -> list[Any]:
        return [self.plugin]


def parse(channel: Channel, request: dict[str, Any]) -> dict[str, Any]:
    plugin, source = inventory_loader.get(request["plugin"]), request["source"]
    if plugin is None:
        return {}
    if not plugin.verify_file(source):
        return {"declined": True}
    data = restore(request["inventory"])
    data.processed_sources = list(request["earlier"])
    manager = OnePlugin(loader_for(channel, request), plugin, data)
    reply: dict[str, Any]
    try:
        if manager.parse_source(source, cache=request["use_cache"]):
            reply = {"inventory": snapshot(data, plugin, source)}
        else:
            reply = {"failed": "see the warning"}
    except Failed as failure:
        reply = {"failed": str(failure)}
    options = getattr(plugin, "_options", {})
    texts = {name: value for name, value in options.items() if isinstance(value, str)}
    return {**reply, "options": texts}


def loader_for(channel: Channel, request: dict[str, Any]) -> Loader:
    """Plugins get the extra variables from this function of Ansible's, which remembers them."""
    load_extra_vars.extra_vars = request["extra_vars"]
    return Loader(channel)


def restore(saved: dict[str, Any]) -> InventoryData:
    data = InventoryData()
    for entry in saved["groups"]:
        name = entry["name"]
        if name not in data.groups:
            # Given to the constructor, a name such as `k8s-nodes` would be warned of.
            data.groups[name] = Group("unnamed")
        group = data.groups[name]
        group.name, group.vars, group.priority = name, entry["vars"], entry["priority"]
    for entry in saved["groups"]:
        for child in entry["children"]:
            data.groups[entry["name"]].add_child_group(data.groups[child])
    add_hosts(data, saved)
    return data


def add_hosts(data: InventoryData, saved: dict[str, Any]) -> None:
    for entry in saved["hosts"]:
        data.hosts[data.add_host(entry["name"])].vars = entry["vars"]
    for entry in saved["groups"]:
        for host in entry["hosts"]:
            data.groups[entry["name"]].add_host(data.hosts[host])


def snapshot(data: InventoryData, plugin: Any, source: str) -> dict[str, Any]:
    def variables(entity: Any) -> Any:
        return as_written(from_the_cloud(entity.vars, plugin, source))

    return {
        "hosts": [{"name": name, "vars": variables(host)} for name, host in data.hosts.items()],
        "groups": [
            {
                "name": name,
                "vars": variables(group),
                "priority": group.priority,
                "hosts": [host.name for host in group.hosts if host.name in data.hosts],
                "children": [it.name for it in group.child_groups if it.name in data.groups],
            }
            for name, group in data.groups.items()
        ],
    }
