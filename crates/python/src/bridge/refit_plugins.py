"""Calls filters, tests and lookups."""

from collections.abc import Mapping
from typing import Any

import refit_versions as versions
import refit_wire
import refit_worker
from ansible.plugins import loader
from refit_channel import Channel
from refit_variables import Variables, from_answer, templar_for

compiled: dict[tuple[str, int], Any] = {}


def exists(_: Channel, request: dict[str, Any]) -> bool:
    kind, name = request["kind"], request["name"]
    if not name.replace(".", "_").isidentifier():
        return False
    if kind == "lookup":
        return bool(loader.lookup_loader.has_plugin(name))
    try:
        return getattr(loader, f"{kind}_loader").get(name) is not None
    except KeyError:
        return False


def call(channel: Channel, request: dict[str, Any]) -> Any:
    """A template makes the call, so that Ansible gives the plugin all that it would."""
    arguments, kept = request["arguments"], []

    def argument(index: int) -> Any:
        given = arguments[index]
        return given.get("undefined") or from_answer(channel, (index,), given)

    variables = Variables(channel)
    _, templar = templar_for(channel, variables)
    environment = versions.environment_of(templar)
    reuse_next_compilation(environment)
    variables.update(
        # Functions carry the values in and out, because a template would render and convert them.
        refit_argument=argument,
        refit_keep=lambda value: kept.append(settled(value)),
        # The user's variables may hide the usual names.
        refit_query=environment.globals["query"],
        refit_undef=environment.globals["undef"],
    )
    templar.template(versions.trusted("{{ refit_keep(" + expression(request) + ") }}"))
    return kept[0]


def reuse_next_compilation(environment: Any) -> None:
    """Compiling the call is most of its cost, and `map` makes the same call for each item."""

    def compile_once(source: str, *rest: Any, **named: Any) -> Any:
        del environment.compile
        # A folder that was entered since may have another plugin of the same name.
        key = (source, len(refit_worker.entered))
        if key not in compiled:
            compiled[key] = environment.compile(source, *rest, **named)
        return compiled[key]

    environment.compile = compile_once


def expression(request: dict[str, Any]) -> str:
    words = []
    for index, given in enumerate(request["arguments"]):
        word = f"refit_argument({index})"
        if "undefined" in given:
            word = f"refit_undef({word})"
        words.append(word)
    keywords = request["keywords"]
    count = len(words) - len(keywords)
    named = ", ".join(f"{key!r}: {word}" for key, word in zip(keywords, words[count:], strict=True))
    words[count:] = ["**{" + named + "}"] if named else []
    if request["kind"] == "lookup":
        return f"refit_query({', '.join([repr(request['name']), *words])})"
    operator = "|" if request["kind"] == "filter" else "is"
    return f"{words[0]} {operator} {request['name']}({', '.join(words[1:])})"


def settled(value: Any) -> Any:
    """Reads all of a result while its template is running, since parts may be lazy or undefined."""
    if isinstance(value, Mapping):
        return {key: settled(item) for key, item in value.items()}
    if refit_wire.is_list(value):
        return [settled(item) for item in value]
    return value
