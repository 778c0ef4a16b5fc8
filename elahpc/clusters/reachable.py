"""Which of the driver's addresses a compute node can reach. A job runs this before it starts its workers.

    python -m elahpc.clusters.reachable PORT INTERFACE=ADDRESS...

Dask advertises the address that leads to the internet, which on a login node is often of a network that the
compute nodes are not on.
"""

import socket
import sys
from contextlib import suppress

import psutil

_TIMEOUTS = (1.0, 3.0, 9.0)  # for each address: later rounds are for a scheduler that many jobs reach at once


def own_addresses(first: str) -> list[str]:
    """`INTERFACE=ADDRESS` for each of this host's networks, beginning with the address `first`."""
    found = [
        (one.address != first, f"{name}={one.address}")
        for name, addresses in psutil.net_if_addrs().items()
        for one in addresses
        if one.family == socket.AF_INET and not one.address.startswith(("127.", "169.254."))
    ]
    return [text for _, text in sorted(found)]


def main(port: str, *candidates: str) -> None:
    here = {text.rpartition("=")[2] for text in own_addresses("")}
    # An address that this node has too is that of a private bridge, unless the driver runs on this node.
    addresses = sorted((text.rpartition("=")[2] for text in candidates), key=here.__contains__)
    for timeout in _TIMEOUTS:
        for address in addresses:
            with suppress(OSError), socket.create_connection((address, int(port)), timeout):
                return print(address)
    sys.exit(
        f"{socket.gethostname()} cannot reach the driver's port {port} at {', '.join(candidates)}. "
        "A firewall may be in the way: run the driver as a job, or set job.scheduler_options.port"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
