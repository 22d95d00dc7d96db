"""A job's side of the step server. Every job imports this first, so it imports next to nothing."""

import json
import os
import socket
import struct
import sys
from contextlib import suppress

ADDRESS = "OMISTRAT_STEP_SERVER"  # the environment variable that names it
STREAMS = [0, 1, 2]


def abstract(name: str) -> str:
    """Linux keeps such a socket outside the file system, so a killed run leaves nothing behind."""
    return f"\0{name}"


def is_same_user(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return struct.unpack("iII", credentials)[1] == os.geteuid()


def hand_over(arguments: list[str]) -> int | None:
    """The exit status of the step as the server ran it, or None if there is no server to run it."""
    if ADDRESS not in os.environ:
        return None
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
        if connection.connect_ex(abstract(os.environ[ADDRESS])) or not is_same_user(connection):
            return None
        request = {"arguments": arguments, "folder": os.getcwd(), "environment": dict(os.environ)}  # noqa: PTH109
        with suppress(OSError):
            socket.send_fds(connection, [arguments[0].encode()], STREAMS)
            if answers.readline():  # the step has a process of its own
                connection.sendall(json.dumps(request).encode() + b"\n")
                if status := answers.readline():
                    return int(status)
                print("omistrat: this step was killed, most likely for want of memory.", file=sys.stderr)
                return 1
    return None
