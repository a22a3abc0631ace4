"""The files of modules and of their shared code, in a private folder that Python imports from.

They are real files so that data files open, and a module can respawn under another Python.
"""

from __future__ import annotations

import binascii
import json
import os
import sys
import zlib


class Tree:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.paths: set[str] = set()
        # The import names of ansible-core's own files, and of empty packages.
        self.inert: set[str] = set()
        # Those of all other files.
        self.foreign: set[str] = set()
        sys.path.insert(0, folder)

    def add(self, line: bytes) -> None:
        """Takes a line that the jump host's `refit_packing.part` made."""
        path, is_inert, content, cache_tag, bytecode = json.loads(line)
        if path in self.paths:
            raise FileExistsError(f"another module has a different {path}")
        self.paths.add(path)
        self.write(path, content)
        stem = os.path.splitext(path)[0]
        if bytecode and cache_tag == sys.implementation.cache_tag:
            folder, name = os.path.split(stem)
            self.write(f"{folder}/__pycache__/{name}.{cache_tag}.pyc", bytecode)
        names = self.inert if is_inert else self.foreign
        names.add(stem.replace("/__init__", "").replace("/", "."))

    def write(self, path: str, encoded: str) -> None:
        path = f"{self.folder}/{path}"
        if not os.path.isdir(os.path.dirname(path)):
            os.makedirs(os.path.dirname(path), 0o700)
        with open(path, "wb") as file:
            file.write(zlib.decompress(binascii.a2b_base64(encoded)))
