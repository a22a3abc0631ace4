"""Calls filters, tests and lookups."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from ansible import template
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import loader
from refit_channel import Channel

CALLS = {
    "filter": "refit_subject | {}(*refit_rest, **refit_named)",
    "test": "refit_subject is {}(*refit_rest, **refit_named)",
}

# From 2.19 on, text is data unless it is marked. Before, it was the other way round.
TRUST_IS_MARKED = hasattr(template, "trust_as_template")


def as_data(value: Any) -> Any:
    """Keeps Ansible from rendering what refit has rendered, or what a host returned."""
    if TRUST_IS_MARKED:
        return value
    from ansible.utils.unsafe_proxy import wrap_var

    if isinstance(value, dict):
        return {as_data(key): as_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_data(item) for item in value]
    is_risky = isinstance(value, str) and ("{" in value or value.startswith("#jinja2:"))
    return wrap_var(value) if is_risky else value


class Variables(MutableMapping[str, Any], dict[str, Any]):  # type: ignore[metaclass, misc]
    """The task's variables. refit renders each when it is first read. 2.19 insists on a dict."""

    def __init__(self, channel: Channel, known: dict[str, Any]) -> None:
        self.channel = channel
        self.known = known

    def __getitem__(self, name: str) -> Any:
        if name not in self.known:
            answer = self.channel.ask({"variable": name})
            if "answer" not in answer:
                raise KeyError(name)
            self.known[name] = as_data(answer["answer"])
        return self.known[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.known[name] = value

    def __delitem__(self, name: str) -> None:
        del self.known[name]

    def __iter__(self) -> Iterator[str]:
        names = self.channel.ask({"names": True}).get("answer", [])
        return iter(dict.fromkeys([*names, *self.known]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def copy(self) -> "Variables":
        return Variables(self.channel, dict(self.known))

    def __deepcopy__(self, _: object) -> "Variables":
        return self.copy()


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
    kind, name = request["kind"], request["name"]
    positional, named = as_data(request["positional"]), as_data(request["named"])
    if kind == "lookup":
        return look_up(name, positional, named, Variables(channel, {}))
    # A template makes the call, so that the function gets the context that it asks for.
    expression = CALLS[kind].format(name)
    given = {
        "refit_subject": positional[0],
        "refit_rest": positional[1:],
        "refit_named": named,
    }
    if TRUST_IS_MARKED:
        templar = template.Templar(loader=DataLoader(), variables=given)
        return templar.evaluate_expression(template.trust_as_template(expression))
    # Rendering would turn the result into text.
    kept: list[Any] = []
    variables = Variables(channel, {**given, "refit_keep": kept.append})
    template.Templar(loader=DataLoader(), variables=variables).template(
        f"{{{{ refit_keep({expression}) }}}}"
    )
    return kept[0]


def look_up(name: str, terms: list[Any], options: dict[str, Any], variables: Any) -> list[Any]:
    files = DataLoader()
    files.set_basedir(variables.get("playbook_dir", "."))
    templar = template.Templar(loader=files, variables=variables)
    plugin = loader.lookup_loader.get(name, loader=files, templar=templar)
    found = plugin.run(terms, variables=variables, **options)
    if isinstance(found, (str, bytes, dict)):
        return [found]
    return list(found or [])
