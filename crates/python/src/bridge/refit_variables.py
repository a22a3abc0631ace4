"""Variables, files and templates for a plugin, which refit supplies as they are needed."""

import functools
from collections.abc import Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, Self

import refit_versions as versions
from ansible.errors import AnsibleUndefinedVariable
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib
from ansible.template import Templar
from ansible.vars.hostvars import HostVars
from jinja2 import pass_context
from jinja2.defaults import DEFAULT_NAMESPACE
from refit_channel import Channel

# Leads from the task's variables, or from an argument's position, to what is inside.
Path = tuple[str | int, ...]

ABSENT = object()


if TYPE_CHECKING:
    LazyDict = MutableMapping
else:

    class LazyDict(MutableMapping, dict):
        """Ansible insists on a dict. Its methods all go through the subclass's own."""


class Variables(LazyDict[str, Any]):
    """A task's or a host's variables.

    refit renders a variable when it is read by name. A plugin that copies them all gets them
    unrendered, as it would from Ansible, because rendering may run lookups.
    """

    def __init__(
        self, channel: Channel, known: Mapping[str, Any] | None = None, path: Path = ()
    ) -> None:
        self.channel = channel
        self.path = path
        self.known = dict(known or {})
        # The very objects that iteration gave out, which is how a copy is told from a lookup.
        self.listed: dict[str, str] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self.known:
            is_copied = self.listed.get(name) is name
            answer = self.channel.ask("variable", path=self.path, name=name, raw=is_copied)
            value = from_answer(self.channel, (*self.path, name), answer)
            if is_copied and value is not ABSENT:
                return value
            self.known[name] = value
        if self.known[name] is ABSENT:
            raise KeyError(name)
        return self.known[name]

    def __contains__(self, name: object) -> bool:
        if name in self.known:
            return self.known[name] is not ABSENT
        return bool(self.channel.ask("has", path=self.path, name=name))

    def __setitem__(self, name: str, value: Any) -> None:
        self.known[name] = value

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self.known[name] = ABSENT

    def __iter__(self) -> Iterator[str]:
        if not self.listed:
            self.listed = {name: name for name in self.channel.ask("names", path=self.path)}
        names = {**self.listed, **self.known}
        return (name for name in names if self.known.get(name) is not ABSENT)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and len(other) == len(self) and super().__eq__(other)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __or__(self, other: Any) -> "Variables":
        return Variables(self.channel, {**self.known, **other}, self.path)

    def __ror__(self, other: Any) -> "Variables":
        return self | {name: other[name] for name in other if name not in self}

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def copy(self) -> "Variables":
        return Variables(self.channel, self.known, self.path)

    __copy__ = copy

    def __deepcopy__(self, _: object) -> "Variables":
        return self.copy()


versions.accept_as_variables(Variables)


class Hosts:
    """The inventory and the variable manager, as far as Ansible's `HostVars` needs them."""

    def __init__(self, channel: Channel, path: Path) -> None:
        self.channel = channel
        self.path = path
        self.known: dict[str, Variables | None] = {}

    @functools.cached_property
    def hosts(self) -> dict[str, None]:
        return dict.fromkeys(self.channel.ask("names", path=self.path))

    @property
    def localhost(self) -> Variables | None:
        return self.get_host("localhost")

    def get_host(self, name: str) -> Variables | None:
        if name not in self.known:
            exists = self.channel.ask("has", path=self.path, name=name)
            self.known[name] = Variables(self.channel, path=(*self.path, name)) if exists else None
        return self.known[name]

    def get_vars(self, host: Variables, **_: object) -> Variables:
        return host


def from_answer(channel: Channel, path: Path, answer: dict[str, Any]) -> Any:
    """refit sends a value, or says which kind of lazy mapping stands for it."""
    match answer.get("lazy"):
        case "hosts":
            hosts = Hosts(channel, path)
            return HostVars(hosts, hosts, Loader(channel))
        case "host":
            return versions.variables_of_host(Variables(channel, path=path), Loader(channel))
        case "vars":
            return Variables(channel, path=path)
    return answer.get("value", ABSENT)


class Loader(DataLoader):  # type: ignore[misc]
    """Tells refit which files are read, because a resumed run compares them."""

    def __init__(self, channel: Channel, basedir: str = ".") -> None:
        super().__init__()
        self.channel = channel
        self.set_basedir(basedir)
        self.set_vault_secrets(versions.VAULT_SECRETS)

    def _get_file_contents(self, file_name: str) -> Any:
        contents = super()._get_file_contents(file_name)
        self.channel.ask("read", path=self.path_dwim(file_name))
        return contents

    def get_real_file(self, file_path: str, decrypt: bool = True) -> Any:
        real_path = super().get_real_file(file_path, decrypt)
        self.channel.at_end(self.cleanup_all_tmp_files)
        self.channel.ask("read", path=self.path_dwim(file_path))
        return real_path


def templar_for(channel: Channel, variables: Variables) -> tuple[Loader, Any]:
    loader = Loader(channel, variables.get("playbook_dir", "."))
    return loader, Templar(loader=loader, variables=variables)


def render_secrets_through(channel: Channel) -> None:
    """In variables that are copied unrendered, a secret's template is a call of this function."""

    def secret(context: Any, path: Path, name: str) -> Any:
        # 2.18 marks a result as data only if a variable was, not if a function's value is.
        context.unsafe = True
        variables = Variables(channel, path=tuple(path))
        try:
            return templar_for(channel, variables)[1].template(variables[name])
        except AnsibleUndefinedVariable as error:
            return context.environment.undefined(hint=str(error))

    DEFAULT_NAMESPACE["refit_secret"] = pass_context(secret)


def open_vaults_through(channel: Channel) -> None:
    """refit decrypts, so that it can mask what is inside. A plugin's own passwords still work."""
    with_own_passwords = VaultLib.decrypt_and_get_vault_id

    def decrypt(vault: Any, text: str | bytes, *rest: Any, **named: Any) -> Any:
        for label, secret in vault.secrets or []:
            if isinstance(secret, versions.KeptByRefit):
                return channel.ask("decrypt", vault=text), label, secret
        return with_own_passwords(vault, text, *rest, **named)

    VaultLib.decrypt_and_get_vault_id = decrypt
