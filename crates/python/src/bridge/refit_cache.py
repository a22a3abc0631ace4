"""Reads and writes the facts of hosts through the configured cache plugin."""

from typing import Any

from ansible import constants
from ansible.plugins.loader import cache_loader
from refit_channel import Channel


def opened() -> Any:
    """Anew for each request: a plugin remembers what it read, and another worker may have written."""
    plugin = cache_loader.get(constants.CACHE_PLUGIN)
    if plugin is None:
        raise LookupError("it is not installed")
    return plugin


def facts_in(cache: Any, host: str) -> Any:
    try:
        return cache.get(host) if cache.contains(host) else None
    except KeyError:  # It has just expired.
        return None


def read(_: Channel, request: dict[str, Any]) -> Any:
    return facts_in(opened(), request["host"])


def add(_: Channel, request: dict[str, Any]) -> None:
    cache, host = opened(), request["host"]
    cache.set(host, {**(facts_in(cache, host) or {}), **request["facts"]})


def clear(_: Channel, request: dict[str, Any]) -> None:
    cache = opened()
    for host in request["hosts"]:
        if cache.contains(host):
            cache.delete(host)
