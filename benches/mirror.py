"""A gigabyte of images, from one real registry to an empty one."""

import gzip
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPResponse

from measure import GB, PLAYS, Bench, Cost, Finding, memory, require
from nodes import listening

SOURCE, DESTINATION = 5000, 5001
PLATFORMS = ["amd64", "arm64"]
LAYERS = 8
OCI = "application/vnd.oci.image"
INDEX = f"{OCI}.index.v1+json"


def image(port: int) -> str:
    return f"127.0.0.1:{port}/large:v1"


@contextmanager
def registry(bench: Bench, port: int) -> Iterator[None]:
    storage, config = bench.work / f"registry{port}", bench.work / f"registry{port}.yml"
    config.write_text(
        f"version: 0.1\nlog: {{level: error}}\nhttp: {{addr: '127.0.0.1:{port}'}}\n"
        f"storage: {{filesystem: {{rootdirectory: {storage}}}}}\n"
    )
    with listening(["docker-registry", "serve", str(config)], port):
        yield
    shutil.rmtree(storage)


def ask(port: int, method: str, path: str, kind: str, body: bytes = b"") -> HTTPResponse:
    connection = HTTPConnection("127.0.0.1", port)
    connection.request(method, path, body, {"Content-Type": kind, "Accept": kind})
    answer = connection.getresponse()
    require(answer.status < 300, f"the registry answered {answer.status} to {method} {path}")
    return answer


def describe(kind: str, content: bytes) -> dict[str, object]:
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    return {"mediaType": kind, "digest": digest, "size": len(content)}


def add_blob(kind: str, content: bytes) -> dict[str, object]:
    blob, octets = describe(f"{OCI}.{kind}", content), "application/octet-stream"
    upload = ask(SOURCE, "POST", "/v2/large/blobs/uploads/", octets).headers["Location"]
    ask(SOURCE, "PUT", f"{upload}&digest={blob['digest']}", octets, content)
    return blob


def add_manifest(kind: str, tag: str, **fields: object) -> dict[str, object]:
    content = json.dumps({"schemaVersion": 2, "mediaType": kind, **fields}).encode()
    ask(SOURCE, "PUT", f"/v2/large/manifests/{tag}", kind, content)
    return describe(kind, content)


def add_platform(architecture: str) -> dict[str, object]:
    platform = {"architecture": architecture, "os": "linux"}
    size = GB // len(PLATFORMS) // LAYERS
    # skopeo would compress a layer that does not look compressed.
    contents = (gzip.compress(os.urandom(size), compresslevel=0) for _ in range(LAYERS))
    layers = [add_blob("layer.v1.tar+gzip", content) for content in contents]
    config = add_blob("config.v1+json", json.dumps(platform).encode())
    manifest = add_manifest(f"{OCI}.manifest.v1+json", architecture, config=config, layers=layers)
    return manifest | {"platform": platform}


def mirror(bench: Bench) -> Iterator[Finding]:
    def refit() -> Cost:
        names = f"source={image(SOURCE)} destination={image(DESTINATION)}"
        return bench.refit("run", PLAYS / "mirror.yml", "-e", names)

    def skopeo() -> Cost:
        plain = ["--src-tls-verify=false", "--dest-tls-verify=false"]
        names = [f"docker://{image(port)}" for port in (SOURCE, DESTINATION)]
        return bench.time(["skopeo", "--insecure-policy", "copy", "--all", *plain, *names])

    def into_empty(copy: Callable[[], Cost]) -> Cost:
        with registry(bench, DESTINATION):
            cost = copy()
            copied = ask(DESTINATION, "HEAD", "/v2/large/manifests/v1", INDEX)
        require(copied.headers["Docker-Content-Digest"] == index["digest"], "the copy differs")
        return cost

    with registry(bench, SOURCE):
        index = add_manifest(INDEX, "v1", manifests=list(map(add_platform, PLATFORMS)))
        costs = bench.compare(
            {"skopeo": lambda: into_empty(skopeo), "refit": lambda: into_empty(refit)}
        )
    ratio = costs["skopeo"].seconds / costs["refit"].seconds
    measured = f"{ratio:.2f} times skopeo's speed: {costs['refit']} against {costs['skopeo']}"
    yield Finding("Mirroring 1 GB of images", measured, "at least as fast", ratio >= 1)
    yield memory("Mirroring", costs["refit"], 100)
