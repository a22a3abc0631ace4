"""Writes one-layer images straight into a docker-registry's storage folder."""

import hashlib
import io
import json
import tarfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

MEDIA_TYPE = "application/vnd.oci.image."
PLATFORM = {"architecture": "amd64", "os": "linux"}

Json = dict[str, object]


@dataclass
class Image:
    """Executable files by path, symbolic links by path, and what a container runs."""

    files: dict[str, bytes]
    links: dict[str, str] = field(default_factory=dict)
    entrypoint: list[str] | None = None

    def layer(self) -> bytes:
        """Returns the files as a tar archive, uncompressed so that pulls are quick."""
        folders = {
            str(parent)
            for path in (*self.files, *self.links)
            for parent in PurePosixPath(path).parents[:-1]
        }
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for path in sorted({*folders, *self.files, *self.links}):
                content = self.files.get(path, b"")
                entry = tarfile.TarInfo(path.lstrip("/"))
                entry.mode, entry.size = 0o755, len(content)
                if path in self.links:
                    entry.type, entry.linkname = tarfile.SYMTYPE, self.links[path]
                elif path in folders:
                    entry.type = tarfile.DIRTYPE
                archive.addfile(entry, io.BytesIO(content))
        return buffer.getvalue()


class Repository:
    """One repository of the registry whose storage is under `root`."""

    def __init__(self, root: Path, name: str) -> None:
        self.blobs = root / "docker/registry/v2/blobs/sha256"
        self.folder = root / "docker/registry/v2/repositories" / name

    def add(self, tag: str, image: Image) -> None:
        """Stores the image under an index, as upstream's images are."""
        layer = self._blob("layer.v1.tar", image.layer(), "_layers")
        config: Json = {
            **PLATFORM,
            "config": {
                "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"],
                "Entrypoint": image.entrypoint,
                # Tags that share their files are still different images.
                "Labels": {"org.opencontainers.image.version": tag},
            },
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
        }
        stored = self._blob("config.v1+json", json.dumps(config).encode(), "_layers")
        manifest = self._manifest("manifest", {"config": stored, "layers": [layer]})
        index = self._manifest("index", {"manifests": [{**manifest, "platform": PLATFORM}]})
        current = self.folder / "_manifests/tags" / tag / "current/link"
        write(current, str(index["digest"]).encode())

    def _manifest(self, kind: str, body: Json) -> Json:
        kind += ".v1+json"
        document = {"schemaVersion": 2, "mediaType": MEDIA_TYPE + kind, **body}
        return self._blob(kind, json.dumps(document).encode(), "_manifests/revisions")

    def _blob(self, kind: str, content: bytes, links: str) -> Json:
        checksum = hashlib.sha256(content).hexdigest()
        digest = f"sha256:{checksum}"
        write(self.blobs / checksum[:2] / checksum / "data", content)
        write(self.folder / links / "sha256" / checksum / "link", digest.encode())
        return {"mediaType": MEDIA_TYPE + kind, "digest": digest, "size": len(content)}


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
