"""Calls filters, tests and lookups."""

import contextlib
import functools
import importlib
import re
import runpy
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import ansible
import refit_versions as versions
import refit_wire
import refit_worker
from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins import loader
from refit_channel import Channel
from refit_errors import describe
from refit_variables import Variables, from_answer, templar_for

compiled: dict[tuple[str, int], Any] = {}


def exists(_: Channel, request: dict[str, Any]) -> bool:
    kind, name = request["kind"], request["name"]
    if not name.replace(".", "_").isidentifier():
        return False
    if kind == "lookup":
        return bool(loader.lookup_loader.has_plugin(name))
    return is_loadable(kind, name, len(refit_worker.entered))


@functools.cache
def is_loadable(kind: str, name: str, _folders: int) -> bool:
    """Ansible skips a file of filters or tests that it cannot load. This raises the cause."""
    with contextlib.suppress(KeyError):
        if getattr(loader, f"{kind}_loader").get(name) is not None:
            return True
    short = name.rpartition(".")[2]
    for path, load in files_for(kind, name):
        if path.stem == short or re.search(rf"\b{short}\b", path.read_text(errors="replace")):
            try:
                if table := load().get(f"{kind.title()}Module"):
                    getattr(table(), f"{kind}s")()
            except Exception as error:  # noqa: BLE001 - from any plugin
                raise AnsibleError(f"cannot be loaded: {describe(error)}") from None
    return False


def files_for(kind: str, name: str) -> Iterator[tuple[Path, Callable[[], dict[str, Any]]]]:
    """The files that could have the plugin, each with a function that runs it."""
    *collection, _ = name.removeprefix("ansible.legacy.").split(".")
    if not collection:
        for folder in getattr(loader, f"{kind}_loader")._get_paths():
            for path in sorted(Path(folder).glob("[!_]*.py")):
                if not path.is_relative_to(ansible.__path__[0]):
                    yield path, functools.partial(runpy.run_path, str(path))
        return
    package = ".".join(["ansible_collections", *collection[:2], "plugins", kind, *collection[2:]])
    with contextlib.suppress(ImportError):
        for folder in importlib.import_module(package).__path__:
            for path in sorted(Path(folder).glob("[!_]*.py")):
                yield path, functools.partial(names_in, f"{package}.{path.stem}")


def names_in(module: str) -> dict[str, Any]:
    return vars(importlib.import_module(module))


def setting(_: Channel, request: dict[str, Any]) -> list[Any]:
    """The value of a setting, if Ansible has one of that name."""
    name = request["name"]
    is_known = name in constants.config.get_configuration_definitions()
    return [constants.config.get_config_value(name)] if is_known else []


def call(channel: Channel, request: dict[str, Any]) -> Any:
    """A template makes the call, so that Ansible gives the plugin all that it would."""
    arguments, kept = request["arguments"], []
    if request["kind"] != "lookup":
        # refit may have seen the plugin's file, and not have asked whether it loads.
        exists(channel, request)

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
