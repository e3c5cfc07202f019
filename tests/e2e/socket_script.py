"""Builds the input of programs/socket-script.c.

A call is a tuple of its name and arguments. An argument that is bytes or a Record is put in memory,
and passed by its address.
"""

import struct
from dataclasses import dataclass

from native import SYS

BASE = 0x10000000
EDGE = 0x20010000
TO_EDGE = -1
BAD = 8
ROUTE, USERSOCK, SOCK_DIAG, XFRM, SELINUX, AUDIT, NETFILTER, UEVENT, GENERIC = (
    100 + protocol for protocol in (0, 2, 4, 6, 7, 9, 12, 15, 16)
)


@dataclass
class Record:
    """A struct whose members may point to more."""

    layout: str
    members: tuple


@dataclass
class AtEdge:
    """Bytes that the end of the mapped memory follows. A call can have one such argument."""

    data: bytes


def script(calls):
    copies = sum(isinstance(arg, AtEdge) for call in calls for arg in call)
    start = 28 * (len(calls) + copies + 1)
    rows = []
    memory = bytearray()

    def number(value):
        if isinstance(value, AtEdge):
            rows.append([TO_EDGE, number(value.data), len(value.data), 0, 0, 0, 0])
            return EDGE - len(value.data)
        if isinstance(value, Record):
            value = struct.pack(value.layout, *map(number, value.members))
        if isinstance(value, int):
            return value
        address = BASE + start + len(memory)
        memory.extend(value + bytes(-len(value) % 8))
        return address

    for name, *args in calls:
        rows.append([SYS[name], *map(number, args), *[0] * 6][:7])
    listed = b"".join(struct.pack("7I", *(word % 2**32 for word in row)) for row in rows)
    return listed + bytes(28) + memory


def ints(*numbers):
    return struct.pack(f"{len(numbers)}I", *(number % 2**32 for number in numbers))


def counting(size):
    """Bytes that differ from one another, so that a field out of place shows."""
    return bytes((0x81 + at) % 256 for at in range(size))


def padded(data, alignment=4):
    return data + bytes(-len(data) % alignment)


def attribute(kind, data=b""):
    return padded(struct.pack("HH", 4 + len(data), kind) + data)


def message(kind, data=b"", flags=0):
    return struct.pack("IHHII", 16 + len(data), kind, flags, 1, 2) + data


def control(level, kind, data):
    return padded(struct.pack("Qii", 16 + len(data), level, kind) + data, 8)


def header(data=b"", controls=b"", name=b""):
    vector = Record("QQ", (data, len(data)))
    return Record("QiQQQQi", (name or 0, len(name), vector, 1, controls or 0, len(controls), 0))


def sendto(fd, data):
    return ("sendto", fd, data, len(data))


def connect(family, data):
    return ("connect", -1, struct.pack("H", family) + data, 2 + len(data))


def setsockopt(level, name, data):
    return ("setsockopt", -1, level, name, data, len(data))


def getsockopt(level, name, data):
    return ("getsockopt", -1, level, name, data, ints(len(data)))


def sendmsg_control(level, kind, data):
    return ("sendmsg", -1, header(controls=control(level, kind, data)))
