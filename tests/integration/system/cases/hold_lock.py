"""hold_lock.py FILE: holds a package manager's lock until it is ended, as a systemd service."""

import fcntl
import os
import pathlib
import signal
import socket
import sys

path = pathlib.Path(sys.argv[1])
path.parent.mkdir(parents=True, exist_ok=True)
with path.open("w") as lock:
    # dnf and zypper go by the process id in the file, apt and dpkg by the kernel's lock.
    if path.suffix == ".pid":
        lock.write(str(os.getpid()))
        lock.flush()
    else:
        fcntl.lockf(lock, fcntl.LOCK_EX)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    signal.pause()
