"""A distant network, on any kernel: a tunnel device whose packets come back late.

A packet to a distant address returns with its two addresses swapped, which leaves its checksums
valid. So it reaches this machine as if from there, and the answer takes the same way back.
"""

import fcntl
import multiprocessing
import os
import select
import struct
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

DISTANT = "10.9"
DEVICE = "distant"
TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x1, 0x1000


@contextmanager
def distant(round_trip: float) -> Iterator[str]:
    with open("/dev/net/tun", "r+b", buffering=0) as device:
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", DEVICE.encode(), IFF_TUN | IFF_NO_PI))
        subprocess.run(["ip", "address", "add", f"{DISTANT}.0.1/16", "dev", DEVICE], check=True)
        subprocess.run(["ip", "link", "set", DEVICE, "up"], check=True)
        wire = multiprocessing.get_context("fork").Process(
            target=reflect, args=(device.fileno(), round_trip / 2)
        )
        wire.start()
        try:
            yield DISTANT
        finally:
            wire.terminate()
            wire.join()


def reflect(device: int, delay: float) -> None:
    # Busy hosts must not make the wire slower.
    os.nice(-10)
    under_way: deque[tuple[float, bytes]] = deque()
    while True:
        patience = max(0, under_way[0][0] - time.monotonic()) if under_way else None
        if select.select([device], [], [], patience)[0]:
            packet = os.read(device, 1 << 16)
            if packet[0] >> 4 == 4:
                swapped = packet[:12] + packet[16:20] + packet[12:16] + packet[20:]
                under_way.append((time.monotonic() + delay, swapped))
        while under_way and under_way[0][0] <= time.monotonic():
            os.write(device, under_way.popleft()[1])
