"""What converge.yml does, as a pyinfra deploy."""

import base64
from io import StringIO

from pyinfra import host, inventory
from pyinfra.facts.files import File, Sha1File
from pyinfra.facts.server import Arch, Command
from pyinfra.operations import files, python, server
from pyinfra.operations.util import any_changed

SERVICES = ["api", "scheduler", "proxy", "dns", "metrics"]
SETTINGS = {
    "net.ipv4.ip_forward": 1,
    "vm.swappiness": 0,
    "fs.inotify.max_user_watches": 524288,
    "kernel.panic": 10,
    "vm.overcommit_memory": 1,
}
hostvars = {peer.name: {"ansible_host": peer.data.ssh_hostname} for peer in inventory}
root = f"{host.data.base}/{host.name}"

for folder in ["", "/etc", "/bin", "/log", "/run", "/lib"]:
    files.directory(root + folder, mode="755")
configurations = [
    files.template(
        "templates/service.conf.j2",
        f"{root}/etc/{service}.conf",
        mode="644",
        jinja_env_kwargs={"trim_blocks": True},
        item=service,
        inventory_hostname=host.name,
        ansible_facts={"architecture": host.get_fact(Arch)},
        groups={"all": list(hostvars)},
        hostvars=hostvars,
    )
    for service in SERVICES
]
for service in SERVICES:
    files.put(StringIO(f"#!/bin/sh\necho {service}\n"), f"{root}/bin/{service}", mode="755")
for key, value in SETTINGS.items():
    files.line(f"{root}/etc/sysctl.conf", f"^{key} =.*$", replace=f"{key} = {value}")


def record_state(root: str) -> None:
    """This reads what the operations above wrote, so it cannot be planned ahead of them."""
    assert host.get_fact(File, f"{root}/etc/api.conf")["size"] > 0
    assert host.get_fact(Sha1File, f"{root}/etc/api.conf")
    answer = host.get_fact(Command, f"{root}/bin/api").upper()
    assert int(host.get_fact(Command, f"wc -l < {root}/etc/sysctl.conf")) == 5
    dns = base64.b64decode(host.get_fact(Command, f"base64 {root}/etc/dns.conf"))
    files.put(StringIO(f"{answer} {len(dns)}\n"), f"{root}/run/state", mode="600")


python.call(record_state, root=root)
files.link(f"{root}/lib/current", target=f"{root}/bin/api")
files.block(f"{root}/etc/hosts", list(hostvars), marker="# {mark} ANSIBLE MANAGED BLOCK")
files.file(f"{root}/etc/hosts", mode="644")
files.replace(f"{root}/etc/hosts", "^never$", replace="always")
files.file(f"{root}/run/stale", present=False)
server.shell(f"echo restarted >> {root}/log/restarts", _if=any_changed(*configurations))
