"""Keeps the bytecode of Ansible's zipped modules, whose compilation is most of a task's time."""

import marshal
import os
import zipimport
import zlib
from typing import Any

compile_source = vars(zipimport)["_compile_source"]


def compile_once(name: str, source: bytes) -> Any:
    path = f"{os.environ['MATRIX_BYTECODE']}/{zlib.crc32(source)}-{len(source)}"
    try:
        with open(path, "rb") as kept:
            return marshal.loads(kept.read())
    except FileNotFoundError:
        code = compile_source(name, source)
        with open(f"{path}.{os.getpid()}", "wb") as fresh:
            fresh.write(marshal.dumps(code))
        os.rename(fresh.name, path)
        return code


vars(zipimport)["_compile_source"] = compile_once
