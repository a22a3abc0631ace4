"""Has Ansible pack a module for a node."""

import base64
import functools
import gc
import hashlib
import importlib.machinery
import importlib.util
import io
import json
import marshal
import os
import re
import shlex
import sys
import warnings
import zipfile
import zlib
from typing import Any

import ansible
from ansible import constants
from ansible.executor.module_common import modify_module
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar
from refit_channel import Channel

INSTALLED = os.path.dirname(os.path.dirname(ansible.__file__))

# Ansible writes these two for each payload, in place of the installed ones.
PACKAGES = ("ansible/__init__.py", "ansible/module_utils/__init__.py")

# What 2.19 and later give their wrapper. One that needs more is sent whole.
KNOWN_KEYWORDS = {
    *("ansible_module", "date_time", "extensions", "module_fqn", "params", "profile"),
    *("rlimit_nofile", "secrets", "zip_data"),
}

CHANGES_IMPORT_PATH = re.compile(rb"sys\.path(\.insert|\.append|\.extend|\[.*\] *=| *\+?=)|sitedir")

# The flag of bytecode that is used without a look at its source.
UNCHECKED = (1).to_bytes(4, "little") + bytes(8)


def payload(_: Channel, request: dict[str, Any]) -> dict[str, Any] | None:
    """The files of a module that uses Ansible's shared code, which serve for any arguments."""
    wrapper, files = unpacked(request["name"], request["path"])
    name = re.search(r"(?:\(mod_name|^module_fqn)='([^']+)'", wrapper, re.MULTILINE)
    keywords = dict(re.findall(r"^(\w+)=(.*),$", wrapper, re.MULTILINE))
    if not (files and name and keywords.keys() <= KNOWN_KEYWORDS):
        return None
    if constants.config.get_config_value("PYTHON_MODULE_RLIMIT_NOFILE"):
        return None
    # The node knows a module by its last part.
    own = name[1].replace(".", "/") + ".py"
    paths = sorted(files, key=lambda path: path == own)
    core = {path for path in paths if is_core(path, files[path])}
    known = set(request["known"])
    return {
        "parts": [part(path, files[path], path in core, known) for path in paths],
        "call": json.dumps([name[1], loader_options(keywords)]),
        "needs_new_python": any(
            CHANGES_IMPORT_PATH.search(files[it]) for it in files.keys() - core
        ),
    }


@functools.lru_cache(maxsize=2)
def unpacked(name: str, path: str) -> tuple[str, dict[str, bytes]]:
    """What Ansible would send for a module, and the files in it. A script or a binary has none."""
    # Ansible parses every file, and the collector would walk those trees again and again.
    gc.disable()
    try:
        wrapper = build({"name": name, "path": path}, {})[0].decode(errors="replace")
    finally:
        gc.enable()
    archive = re.search(r"(?:ZIPDATA = |^zip_data=)'([\w+/=]+)'", wrapper, re.MULTILINE)
    if not archive:
        return wrapper, {}
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(archive[1]))) as opened:
        return wrapper, {it: opened.read(it) for it in opened.namelist() if not it.endswith("/")}


def loader_options(keywords: dict[str, str]) -> dict[str, Any] | None:
    if not keywords:
        return None
    options: dict[str, Any] = {"profile": keywords["profile"].strip("'"), "extensions": {}}
    return options | ({"secrets": []} if "secrets" in keywords else {})


def is_core(path: str, content: bytes) -> bool:
    """Whether it is ansible-core's own shared code, and not the user's file in its place."""
    installed = os.path.join(INSTALLED, path)
    if path in PACKAGES:
        return True
    if not (path.startswith("ansible/module_utils/") and os.path.isfile(installed)):
        return False
    with open(installed, "rb") as file:
        return file.read() == content


def part(path: str, content: bytes, core: bool, known: set[int]) -> dict[str, Any]:
    """A file, with its bytecode for a node that has this version of Python."""
    digest = hashlib.sha256(path.encode() + b"\0" + content).digest()
    number = int.from_bytes(digest[:8], "little") >> 1
    if number in known:
        return {"id": number, "text": ""}
    compiled = bytecode(path, content, is_installed=core and path not in PACKAGES)
    tag = sys.implementation.cache_tag
    # An empty package does nothing when it is imported, whoever wrote it.
    may_stay = core or (path.endswith("/__init__.py") and not content)
    line = json.dumps([path, may_stay, encode(content), tag, compiled and encode(compiled)])
    return {"id": number, "text": line + "\n"}


def bytecode(path: str, content: bytes, is_installed: bool) -> bytes | None:
    if not path.endswith(".py") or sys.flags.optimize:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if is_installed:
            loader = importlib.machinery.SourceFileLoader("core", os.path.join(INSTALLED, path))
            code = loader.get_code("core")
        else:
            try:
                code = compile(content, path, "exec", dont_inherit=True)
            except (SyntaxError, ValueError):
                return None
    return importlib.util.MAGIC_NUMBER + UNCHECKED + marshal.dumps(code)


def encode(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 3)).decode()


def program(_: Channel, request: dict[str, Any]) -> dict[str, Any]:
    """Any other module, for one task."""
    arguments = request["arguments"]
    content, style = build(request, arguments)
    return {
        "content": base64.b64encode(content).decode(),
        "is_binary": style == "binary",
        "arguments": arguments_file(style, arguments),
    }


def build(request: dict[str, Any], arguments: dict[str, Any]) -> tuple[bytes, str]:
    # refit names the interpreter when it runs the module, so Ansible need not discover one.
    variables = {"ansible_python_interpreter": "/usr/bin/python3"}
    built = modify_module(
        module_name=request["name"],
        module_path=request["path"],
        module_args=arguments,
        templar=Templar(loader=DataLoader(), variables=variables),
        task_vars=variables,
        module_compression="ZIP_STORED",
    )
    is_tuple = isinstance(built, tuple)
    content, style, shebang = (
        built if is_tuple else (built.b_module_data, built.module_style, built.shebang)
    )
    if not shebang and style != "binary":
        raise ValueError(f"{request['path']} has no #! line")
    return content, style


def arguments_file(style: str, arguments: dict[str, Any]) -> str | None:
    if style == "new":
        return None
    if style == "old":
        return " ".join(f"{name}={shlex.quote(str(value))}" for name, value in arguments.items())
    return json.dumps(arguments, default=str)
