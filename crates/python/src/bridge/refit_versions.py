"""What differs between the versions of ansible-core."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ansible import release, template
from ansible.parsing import vault
from ansible.plugins.loader import connection_loader
from ansible.vars.hostvars import HostVarsVars

VERSION = tuple(int(part) for part in release.__version__.split(".")[:2])

# From 2.19 on, text is data unless it is marked. Before, it was the other way round.
TRUST_IS_MARKED = VERSION >= (2, 19)

if TRUST_IS_MARKED:
    from ansible._internal._templating import _jinja_bits
    from ansible._internal._templating._utils import TemplateContext

    VAULT_STRING = vault.EncryptedString
else:
    from ansible.parsing.yaml.objects import AnsibleVaultEncryptedUnicode
    from ansible.utils.unsafe_proxy import wrap_var

    VAULT_STRING = AnsibleVaultEncryptedUnicode


class KeptByRefit(vault.VaultSecret):  # type: ignore[misc]
    """Stands for the run's vault passwords, which stay in refit."""


VAULT_SECRETS = [("refit", KeptByRefit())]

if TRUST_IS_MARKED:
    vault.VaultSecretsContext.initialize(vault.VaultSecretsContext(VAULT_SECRETS))


def as_data(text: str) -> Any:
    """Keeps Ansible from rendering what refit has rendered, or what a host returned."""
    return text if TRUST_IS_MARKED else wrap_var(text)


def trusted(text: str) -> Any:
    return template.trust_as_template(text) if TRUST_IS_MARKED else text


def is_trusted(text: str) -> bool:
    if TRUST_IS_MARKED:
        return bool(template.is_trusted_as_template(text))
    return not hasattr(text, "__UNSAFE__")


def vault_string(ciphertext: str) -> Any:
    if TRUST_IS_MARKED:
        return VAULT_STRING(ciphertext=ciphertext)
    value = VAULT_STRING(ciphertext)
    value.vault = vault.VaultLib(VAULT_SECRETS)
    return value


def vault_text(value: Any) -> str:
    return str(value._ciphertext if TRUST_IS_MARKED else value._ciphertext.decode())


def watch_secrets() -> Callable[[], Iterable[str]]:
    """Gives a function that returns what plugins have registered as secret since its last call."""
    if VERSION < (2, 22):
        return list
    from ansible.module_utils._internal._secrets import _secret_masker

    flush: Callable[[], Iterable[str]] = _secret_masker.track_new_secrets().flush
    return flush


def environment_of(templar: Any) -> Any:
    return templar._engine.environment if TRUST_IS_MARKED else templar.environment


def variables_of_host(variables: Mapping[str, Any], loader: Any) -> Any:
    """What `hostvars[name]` is."""
    if TRUST_IS_MARKED:
        return HostVarsVars(variables, loader=loader, host=variables.get("inventory_hostname"))
    return HostVarsVars(variables, loader=loader)


class Rendered(Mapping[str, Any]):
    """Variables as a template of 2.19 or later reads them: an error waits until it is used."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = variables
        self.engine = TemplateContext.current().templar

    def __getitem__(self, name: str) -> Any:
        try:
            value = self.variables[name]
        except KeyError:
            raise
        except Exception as error:  # noqa: BLE001 - deferred, not dropped
            return _jinja_bits.defer_template_error(error, name, is_expression=False)
        return self.engine.template(value)

    def __contains__(self, name: object) -> bool:
        return name in self.variables

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    def __bool__(self) -> bool:
        return True


def accept_as_variables(kind: type) -> None:
    """From 2.19 on, a template copies its variables, and takes them only from a plain dict."""
    if not TRUST_IS_MARKED:
        return
    layers_of_others = _jinja_bits._flatten_and_lazify_vars

    def layers(variables: Any) -> Any:
        if isinstance(variables, Rendered):
            return [variables]
        is_lazy = isinstance(variables, kind)
        return [Rendered(variables)] if is_lazy else layers_of_others(variables)

    _jinja_bits._flatten_and_lazify_vars = layers


def from_the_cloud(value: Any, plugin: Any, source: str) -> Any:
    """Before 2.19, whatever an inventory plugin sets is a template, though others may write a tag.

    So, as from 2.19 on, only the text of the source itself is taken as the user's.
    """
    names = {getattr(kind, "NAME", None) for kind in type(plugin).__mro__}
    reads_only_the_user = names & {"generator", "ini", "script", "toml", "yaml"}
    if TRUST_IS_MARKED or reads_only_the_user or getattr(plugin, "trusted_by_default", False):
        return value

    def marked(item: Any) -> Any:
        if isinstance(item, Mapping):
            return {key: marked(inner) for key, inner in item.items()}
        if isinstance(item, (list, tuple, set)):
            return [marked(inner) for inner in item]
        is_data = isinstance(item, str) and getattr(item, "ansible_pos", [None])[0] != source
        return as_data(item) if is_data else item

    return marked(value)


def call_vars_plugin(plugin: Any, loader: Any, folder: str, entities: list[Any]) -> Any:
    """Until 2.20, a plugin could have these two methods in place of `get_vars`."""
    is_old_style = hasattr(plugin, "get_host_vars") or hasattr(plugin, "get_group_vars")
    if is_old_style and VERSION < (2, 20):
        from ansible.vars.plugins import get_plugin_vars

        return get_plugin_vars(loader, plugin, folder, entities)
    return plugin.get_vars(loader, folder, entities)


def load_connection(name: str, play_context: Any, **more: str) -> Any:
    """Plugins that are older than 2.19 name the second argument as they like."""
    if VERSION < (2, 19):
        return connection_loader.get(name, play_context, io.StringIO(), **more)
    return connection_loader.get(name, play_context, new_stdin=None, **more)
