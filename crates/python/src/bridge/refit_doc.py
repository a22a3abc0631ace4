"""Lists the modules that Ansible can find, and reads their documentation for `refit doc`."""

import re
from pathlib import Path
from typing import Any

from ansible import release
from ansible.plugins.loader import action_loader, fragment_loader, module_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.plugin_docs import get_docstring
from refit_channel import Channel

# In the words of the native modules' pages.
TYPES = {
    "str": "text",
    "path": "a path",
    "bool": "a boolean",
    "int": "an integer",
    "float": "a number",
    "dict": "a dict",
    "list": "a list",
    "raw": "any value",
}
MARKUP = re.compile(r"\b(RV|[BCEILMOPRUV])\(((?:[^)\\]|\\.)+)\)")
NOT_MODULES = {".pyc", ".md", ".txt", ".rst", ".yml", ".yaml", ".ini", ".ps1", ".bak", ".swp"}


def names(_: Channel, request: dict[str, Any]) -> dict[str, Any]:
    core = Path(release.__file__).parent
    builtin = {f"ansible.builtin.{name}" for name in modules_in(core / "modules")}
    folders = [Path(path) for kind in (module_loader, action_loader) for path in kind._get_paths()]
    own = {name for at in folders if not at.is_relative_to(core) for name in modules_in(at)}
    collections = {}
    # The first copy of a collection wins.
    paths = map(Path, reversed(AnsibleCollectionConfig.collection_paths))
    for folder in (it for path in paths for it in path.glob("ansible_collections/[!._]*/[!._]*")):
        collection = f"{folder.parent.name}.{folder.name}"
        roots = [folder / "plugins" / kind for kind in ("modules", "action")]
        members = {
            ".".join([collection, *inside.relative_to(root).parts, name])
            for root in roots
            for inside in root.glob("**/")
            for name in modules_in(inside)
        }
        if members and not folder.is_relative_to(core):
            collections[collection] = sorted(members)
    return {"python_modules": sorted(own) + sorted(builtin), "collections": collections}


def modules_in(folder: Path) -> list[str]:
    files = (file for file in folder.glob("[!._]*") if file.suffix not in NOT_MODULES)
    return [file.stem for file in files if file.is_file()]


def page(_: Channel, request: dict[str, Any]) -> dict[str, Any] | None:
    name = request["name"]
    module, action = (it.find_plugin_with_context(name) for it in (module_loader, action_loader))
    found = [context for context in (module, action) if context.resolved]
    if not found:
        return None
    doc = next(filter(None, map(documentation, found)), {})
    notes = paragraphs(doc.get("notes"))
    if doc.get("requirements"):
        notes.append(f"It needs: {', '.join(paragraphs(doc['requirements']))}.")
    if isinstance(deprecated := doc.get("deprecated"), dict):
        advice = [deprecated.get(key) for key in ("why", "alternative", "alternatives")]
        notes.append(" ".join(["Deprecated.", *(it for part in advice for it in paragraphs(part))]))
    if (doc.get("attributes") or {}).get("check_mode", {}).get("support") == "none":
        notes.append("Check mode skips it.")
    kind = "an action plugin" if action.resolved or module.action_plugin else "a module"
    notes.append(f"It runs through ansible-core, as {kind}.")
    description = paragraphs(doc.get("short_description")) + paragraphs(doc.get("description"))
    return {
        "names": list(dict.fromkeys([found[0].resolved_fqcn or name, name])),
        "description": description or ["It has no documentation."],
        "parameters": parameters(doc.get("options")),
        "notes": notes,
    }


def documentation(found: Any) -> dict[str, Any]:
    """It is in the source, or in a YAML file beside it. Neither is run."""
    source = Path(found.plugin_resolved_path)
    for file in (source.with_suffix(end) for end in (".py", ".yml", ".yaml")):
        if file.is_file():
            collection = found.plugin_resolved_collection
            doc, *_others = get_docstring(
                str(file), fragment_loader, collection_name=collection, plugin_type="module"
            )
            if doc:
                return dict(doc)
    return {}


def parameters(options: Any) -> list[dict[str, Any]]:
    return [
        {
            "name": "free form" if name == "free_form" else str(name),
            "type": type_of(option),
            "required": bool(option.get("required")),
            "default": option.get("default"),
            "aliases": paragraphs(option.get("aliases")),
            "masked": bool(option.get("no_log")),
            "description": paragraphs(option.get("description")),
            "parameters": parameters(option.get("suboptions")),
        }
        for name, written in (options or {}).items()
        for option in [written or {}]
    ]


def type_of(option: dict[str, Any]) -> str:
    def words(kind: str) -> str:
        return TYPES.get(kind, kind)

    kind, item = option.get("type", "str"), option.get("elements")
    choices = option.get("choices") and "one of: " + ", ".join(map(str, option["choices"]))
    if kind == "list" and (choices or item):
        return f"a list, each item {choices or words(str(item))}"
    return str(choices or words(kind))


def paragraphs(text: Any) -> list[str]:
    parts = text if isinstance(text, list) else [text]
    return [MARKUP.sub(plain, str(part)) for part in parts if part]


def plain(markup: re.Match[str]) -> str:
    kind, text = markup[1], markup[2]
    if kind in ("O", "RV", "V", "E"):
        text = re.sub(r"^(ignore:|[\w.]+#\w+:)|\\(?=.)", "", text)
    if kind in ("L", "R"):
        title, _comma, target = text.rpartition(",")
        return f"{title} ({target.strip()})" if kind == "L" else title
    return (
        text if kind in ("B", "I", "U") else f"`{text.partition('#')[0] if kind == 'P' else text}`"
    )
