"""A real API server with the objects of a large cluster, and no kubelet or controller."""

import hashlib
import json
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager
from http.client import HTTPSConnection
from typing import Any

from measure import Bench, require
from nodes import listening
from tools import KUBERNETES

PORT = 6443
TOKEN = "bench-token"
NODES, DEPLOYMENTS, NAMESPACES = 1000, 5000, 100
REPLICAS = 3

Object = dict[str, Any]
connections = threading.local()


def ask(method: str, path: str, body: Object | None = None) -> tuple[int, bytes]:
    if not hasattr(connections, "own"):
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connections.own = HTTPSConnection("127.0.0.1", PORT, context=context)
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": kind}
    connections.own.request(method, path, body and json.dumps(body).encode(), headers)
    answer = connections.own.getresponse()
    return answer.status, answer.read()


def write(method: str, path: str, body: Object, manager: str) -> None:
    status, answer = ask(method, f"{path}?fieldManager={manager}", body)
    require(status < 300, f"the API server answered {status} to {method} {path}: {answer!r}")


def noise(*seed: object, length: int = 64) -> str:
    """Names and digests do not compress, in a real cluster either."""
    return hashlib.sha256(repr(seed).encode()).hexdigest()[:length]


def node_name(number: int) -> str:
    return f"node{number + 1}"


def conditions(states: dict[str, str], stamp: str) -> list[Object]:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    times = {stamp: now, "lastTransitionTime": now}
    return [
        {"type": kind, "status": state, "reason": f"{kind}Is{state}", **times}
        | {"message": f"the last check found that {kind} is {state}"}
        for kind, state in states.items()
    ]


def report_node(number: int) -> None:
    pressures = dict.fromkeys(["MemoryPressure", "DiskPressure", "PIDPressure"], "False")
    status = {"conditions": conditions(pressures | {"Ready": "True"}, "lastHeartbeatTime")}
    write("PATCH", f"/api/v1/nodes/{node_name(number)}/status", {"status": status}, "kubelet")


def add_node(number: int) -> None:
    name = node_name(number)
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "m6i.4xlarge",
        "topology.kubernetes.io/region": "north",
        "topology.kubernetes.io/zone": f"north-{number % 3}",
    } | ({"node-role.kubernetes.io/control-plane": ""} if number == 0 else {})
    annotations = {
        "csi.volume.kubernetes.io/nodeid": json.dumps({"disk.example": noise(name, length=20)}),
        "node.alpha.kubernetes.io/ttl": "60",
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
    }
    resources = {"cpu": "16", "memory": "64Gi", "ephemeral-storage": "200Gi", "pods": "110"}
    images = [f"registry.example/team/app{(number * 7 + n) % DEPLOYMENTS}" for n in range(40)]
    status = {
        "addresses": [{"type": "InternalIP", "address": f"10.0.{number // 250}.{number % 250}"}],
        "allocatable": resources,
        "capacity": resources,
        "images": [
            {"names": [f"{it}@sha256:{noise(it)}", f"{it}:v1"], "sizeBytes": 10**8} for it in images
        ],
        "nodeInfo": {key: noise(name, key, length=32) for key in ("bootID", "machineID")}
        | {"kubeletVersion": "v1.33.4", "containerRuntimeVersion": "containerd://2.1.4"},
    }
    metadata = {"name": name, "labels": labels, "annotations": annotations}
    write("POST", "/api/v1/nodes", {"metadata": metadata, "status": status}, "kubelet")
    report_node(number)


def collection(number: int) -> str:
    return f"/apis/apps/v1/namespaces/team{number % NAMESPACES}/deployments"


def report_deployment(number: int, available: int = REPLICAS) -> None:
    status = {
        "observedGeneration": 1,
        "conditions": conditions({"Available": "True", "Progressing": "True"}, "lastUpdateTime"),
        **dict.fromkeys(["replicas", "updatedReplicas"], REPLICAS),
        **dict.fromkeys(["readyReplicas", "availableReplicas"], available),
    }
    path = f"{collection(number)}/app{number}/status"
    write("PATCH", path, {"status": status}, "kube-controller-manager")


def add_deployment(number: int) -> None:
    name = f"app{number}"
    labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": noise(name, length=8)}
    probe = {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 5}
    container = {
        "name": name,
        "image": f"registry.example/team/{name}:{noise(name, length=12)}",
        "env": [{"name": f"SETTING_{n}", "value": noise(name, n, length=24)} for n in range(10)],
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
        "volumeMounts": [{"name": "settings", "mountPath": "/etc/app"}],
    }
    pod = {
        "containers": [container],
        "volumes": [{"name": "settings", "configMap": {"name": name}}],
    }
    deployment: Object = {
        "metadata": {"name": name, "labels": labels},
        "spec": {
            "replicas": REPLICAS,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(deployment)}
    deployment["metadata"]["annotations"] = applied
    write("POST", collection(number), deployment, "kubectl-client-side-apply")
    report_deployment(number)


def add_namespace(number: int) -> None:
    write("POST", "/api/v1/namespaces", {"metadata": {"name": f"team{number}"}}, "kubectl")


def for_each(work: Callable[[int], None], numbers: range) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, numbers))


@contextmanager
def serve(bench: Bench) -> Iterator[None]:
    """Writes `kubeconfig`. etcd is on a Unix socket, so its traffic is not that of loopback."""
    work = bench.work
    make_key = "openssl ecparam -name prime256v1 -genkey -noout -out sa.key"
    subprocess.run(make_key.split(), cwd=work, check=True)
    (work / "tokens").write_text(f"{TOKEN},admin,admin,system:masters\n")
    server = {"server": f"https://127.0.0.1:{PORT}", "insecure-skip-tls-verify": True}
    kubeconfig = {
        "clusters": [{"name": "bench", "cluster": server}],
        "users": [{"name": "bench", "user": {"token": TOKEN}}],
        "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
        "current-context": "bench",
    }
    (work / "kubeconfig").write_text(json.dumps(kubeconfig))
    etcd = f"""{KUBERNETES}/bin/etcd --unsafe-no-fsync --listen-client-urls unix://client:0
        --advertise-client-urls unix://client:0 --listen-peer-urls http://127.0.0.1:2380"""
    api_server = f"""{KUBERNETES}/bin/kube-apiserver --etcd-servers unix://client:0 --cert-dir .
        --secure-port {PORT} --advertise-address 127.0.0.1 --endpoint-reconciler-type none
        --service-cluster-ip-range 10.96.0.0/24 --token-auth-file tokens
        --service-account-issuer https://bench.invalid --service-account-key-file sa.key
        --service-account-signing-key-file sa.key"""
    with ExitStack() as stack:
        with chdir(work):
            stack.enter_context(listening(etcd.split(), 2380))
            stack.enter_context(listening(api_server.split(), PORT))
        deadline = time.monotonic() + 120
        while ask("GET", "/readyz")[0] != 200:
            require(time.monotonic() < deadline, "the API server did not become ready")
            time.sleep(0.2)
        for_each(add_namespace, range(NAMESPACES))
        for_each(add_node, range(NODES))
        for_each(add_deployment, range(DEPLOYMENTS))
        yield
