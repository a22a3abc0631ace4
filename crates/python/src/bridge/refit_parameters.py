"""The parameters of Ansible's own modules."""

from typing import Any

from ansible.plugins.loader import fragment_loader, module_loader
from ansible.utils.plugin_docs import get_docstring
from refit_channel import Channel


def documented(_: Channel, request: dict[str, Any]) -> list[str]:
    """The names and aliases in a module's documentation."""
    module = module_loader.find_plugin_with_context(request["name"])
    if not module.resolved:
        return []
    documentation = get_docstring(
        module.plugin_resolved_path,
        fragment_loader,
        collection_name=module.plugin_resolved_collection,
        plugin_type="module",
    )[0]
    options = (documentation or {}).get("options") or {}
    return [it for name, option in options.items() for it in (name, *option.get("aliases", ()))]
