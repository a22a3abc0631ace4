#!/usr/bin/env python3
"""break_image.py STORAGE BUSYBOX NAME TAG: makes a tag hold a program that exits at once."""

import sys
from pathlib import Path

from storage import Image, Repository

SCRIPT = b"#!/bin/sh\necho 'this image was broken on purpose' >&2\nexit 1\n"

if __name__ == "__main__":
    root, busybox, name, tag = sys.argv[1:]
    repository = Repository(Path(root), name)
    if not (repository.folder / "_manifests/tags" / tag).is_dir():
        sys.exit(f"lab: the upstream registry has no image {name}:{tag}")
    program = f"/usr/local/bin/{name.split('/')[-1]}"
    files = {"/bin/sh": Path(busybox).read_bytes(), program: SCRIPT}
    repository.add(tag, Image(files, entrypoint=[program]))
