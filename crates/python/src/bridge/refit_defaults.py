"""What the names in `module_defaults` stand for."""

from typing import Any

from ansible import constants
from ansible.plugins.loader import action_loader, module_loader
from ansible.utils.collection_loader._collection_finder import _get_collection_metadata
from ansible.utils.display import Display
from refit_channel import Channel


def owner(_: Channel, request: dict[str, Any]) -> str | None:
    return owner_of(request["name"])


def owner_of(name: str) -> str | None:
    """Names with one owner share their defaults. It is the action that the name leads to, or the
    module if there is none or the module only borrows one through `action_plugin`."""
    module, action = (
        loader.find_plugin_with_context(name, ignore_deprecated=True)
        for loader in (module_loader, action_loader)
    )
    is_borrowed = module.resolved and module.action_plugin
    found = action if action.resolved and not is_borrowed else module
    return str(found.resolved_fqcn) if found.resolved else None


def group(_: Channel, request: dict[str, Any]) -> list[str]:
    """The members that a `group/...` entry reaches, and their owners."""
    members: list[str] = []
    groups = [qualified(request["name"], "ansible.builtin")]
    for current in groups:
        collection, _dot, name = current.rpartition(".")
        try:
            defined = _get_collection_metadata(collection).get("action_groups") or {}
        except ValueError:
            defined = {}
        entries = defined.get(name, defined.get(current))
        # A group may extend those of collections that are not installed.
        if entries is None and current == groups[0]:
            raise LookupError("no installed collection has that group")
        members += [qualified(it, collection) for it in entries or [] if isinstance(it, str)]
        for other in extended(current, [it for it in entries or [] if not isinstance(it, str)]):
            if qualified(other, collection) not in groups:
                groups.append(qualified(other, collection))
    return members + [found for found in map(owner_of, members) if found]


def extended(group: str, entries: list[Any]) -> list[str]:
    """The groups that the last `metadata` among a group's entries names."""
    names: list[str] = []
    for entry in entries:
        match entry:
            case {"metadata": {"extend_group": str(name)}}:
                names = [name]
            case {"metadata": {"extend_group": list(listed)}}:
                names = [it for it in listed if isinstance(it, str)]
            case {"metadata": dict()}:
                names = []
    plain = [{"extend_group": names}, *({"extend_group": it} for it in names), {}]
    is_valid = not entries or any(entries == [{"metadata": it}] for it in plain)
    if not is_valid and constants.VALIDATE_ACTION_GROUP_METADATA:
        Display().warning(
            f"the action group {group} may have only names, and one `metadata` with the names in "
            f"`extend_group`, but it has {entries}"
        )
    return names


def qualified(name: str, collection: str) -> str:
    return name if name.count(".") > 1 else f"{collection}.{name}"
