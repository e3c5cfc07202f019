"""Calls for socket_script.py, by family: every name, with values that are whole, short and odd."""

import struct
from itertools import product

from socket_script import (
    AUDIT,
    BAD,
    GENERIC,
    ROUTE,
    SELINUX,
    SOCK_DIAG,
    USERSOCK,
    XFRM,
    Record,
    attribute,
    connect,
    control,
    counting,
    getsockopt,
    header,
    ints,
    message,
    sendmsg_control,
    sendto,
    setsockopt,
)

UNIX, INET, BRIDGE, INET6, NETLINK, PACKET, IRDA = 1, 2, 7, 10, 16, 17, 23


def addresses():
    # strace gives IrDA's protocols the names of CAN's.
    families = [family for family in range(47) if family != IRDA]
    for family, protocol in product(families, (0, 1, 2, 6, 8, 0x7777)):
        yield ("socket", family, 1, protocol)
    sizes = {
        UNIX: (0, 5, 108),
        INET: (6, 14),
        4: (14,),
        9: (16,),
        INET6: (22, 26),
        NETLINK: (9, 10),
        29: (22,),
        31: (2, 3, 4, 6, 8),
        39: (14,),
        40: (13, 14),
        42: (10,),
        44: (14,),
        45: (10,),
    }
    for family, choices in sizes.items():
        for size in choices:
            yield connect(family, counting(size))
            yield connect(family, bytes(size))
    for length in (0, 6, 8):
        yield connect(PACKET, struct.pack("=HiHBB8s", 8, 1, 1, 2, length, counting(8)))
    for size in (10, 12):
        yield connect(31, struct.pack("H6sHH", 1, counting(6), 4, 1)[:size])
    for kind in range(4):
        yield connect(30, bytes([kind, 2]) + counting(12))
    yield ("getsockname", -1, 0, ints(16))
    yield ("recvmmsg", -1, bytes(64), 1, 0, bytes(16))
    yield ("recvfrom", -1, 0, 0, 0, 0, ints(16))
    yield connect(38, struct.pack("=14sII64s", b"hash", 0x1000, 0, b"sha1"))


def options():
    levels = (0, 1, 6, 17, 41, 132, 255, 263, 270, 271, 279, 282, 283, 999)
    # TCP_AO_ADD_KEY, which is shown as bytes.
    pairs = [pair for pair in product(levels, range(86)) if pair != (6, 38)]
    for call, (level, name) in product((setsockopt, getsockopt), pairs):
        has_values = level in (0, 1, 41, 263) or (name < 10 and level != 271)
        for size in (0, 3, 4, 16, 160) if has_values else (4,):
            yield call(level, name, counting(size) if size != 16 else ints(1, 0x60001, 7, 8))
    yield ("setsockopt", -1, 1, 26, Record("QQ", (1, struct.pack("HBBI", 6, 0, 0, 9))), 16)
    for value, size in product((0, BAD), (4, 8, -1)):
        yield ("setsockopt", -1, 1, 2, value, size)
        yield ("getsockopt", -1, 1, 13, value, ints(size))


def controls():
    for level, kind, size in product((0, 1), range(86), (0, 1, 64)):
        yield sendmsg_control(level, kind, (ints(6) + counting(60))[:size])
    rights = control(1, 1, ints(1))
    for data in (
        rights * 2,
        rights + b"abc",
        ints(3, 0, 1, 1) * 2,
        b"abc",
        control(41, 50, counting(20)),
    ):
        yield ("sendmsg", -1, header(controls=data))


def messages():
    for fd, kind in product((ROUTE, USERSOCK, XFRM, SELINUX, AUDIT), range(124)):
        yield sendto(fd, message(kind, b"\2" + counting(3), 0xFFFF))
    for kind, size in product(range(16, 124), (1, 40)):
        yield sendto(ROUTE, message(kind, b"\2" + counting(size - 1)))
    for family, kind, flags in product((0, UNIX, INET, INET6, NETLINK, PACKET), (18, 20), (0, 1)):
        for size in (0, 3, 79):
            yield sendto(SOCK_DIAG, message(kind, bytes([family]) + counting(size), flags))
    details = attribute(1, b"why\0") + attribute(2, ints(1)) + attribute(3, b"abc")
    for data in (
        b"",
        b"abc",
        message(1) + b"abc",
        message(1) * 40,
        message(3, ints(-1)),
        message(2, ints(-1)),
        message(2, ints(-2) + message(18, b"\2")),
        message(2, ints(-9999) + message(18) + details, 0x300),
        ints(3, 1, 0, 0, 5, 6),
        ints(99, 1, 0, 0, 5, 6),
        message(16, bytes(16) + attribute(0x4004, ints(1)) + attribute(0x8099) + b"a"),
        message(16, bytes(16) + attribute(4, ints(1)) * 40),
    ):
        yield sendto(ROUTE, data)
        yield ("sendmsg", ROUTE, header(data))
    yield ("sendto", ROUTE, BAD, 32)
    yield ("sendto", ROUTE, 0, 32)


def body(family, size):
    return bytes([family]).ljust(size, b"\0")


# A socket, a type of message, its body, the attributes to nest in, and how many types to try.
# A name stands for the attribute that gives a link's kind.
NESTS = [
    (ROUTE, 16, body(0, 16), (), 72),
    (ROUTE, 16, body(0, 16), (18,), 7),
    (ROUTE, 16, body(0, 16), (18, b"bridge", 2), 52),
    (ROUTE, 16, body(0, 16), (18, b"tun", 2), 11),
    (ROUTE, 16, body(0, 16), (22, 1), 15),
    (ROUTE, 16, body(0, 16), (25,), 9),
    (ROUTE, 16, body(0, 16), (26, INET), 3),
    (ROUTE, 16, body(0, 16), (26, INET6), 11),
    (ROUTE, 16, body(0, 16), (43,), 10),
    (ROUTE, 16, body(BRIDGE, 16), (12,), 46),
    (ROUTE, 16, body(BRIDGE, 16), (26,), 5),
    (ROUTE, 20, body(INET, 8), (), 14),
    (ROUTE, 20, body(INET6, 8), (), 3),
    (ROUTE, 24, body(INET, 12), (), 33),
    (ROUTE, 24, body(INET, 12), (8,), 19),
    (ROUTE, 28, body(INET6, 12), (), 19),
    (ROUTE, 32, body(INET, 12), (), 32),
    (ROUTE, 36, body(0, 20), (), 18),
    (ROUTE, 36, body(0, 20), (7,), 10),
    (ROUTE, 48, body(0, 4), (), 6),
    (ROUTE, 64, body(0, 4), (), 11),
    (ROUTE, 104, body(INET, 8), (), 18),
    (SOCK_DIAG, 20, body(UNIX, 16), (), 9),
    (SOCK_DIAG, 20, body(INET, 72), (), 18),
    (SOCK_DIAG, 20, body(NETLINK, 28), (), 6),
    (SOCK_DIAG, 20, body(PACKET, 16), (), 7),
    (GENERIC, 16, body(1, 4), (), 12),
    (GENERIC, 16, body(1, 4), (6, 1), 4),
    (GENERIC, 16, body(1, 4), (7, 1), 4),
    (GENERIC, 16, body(1, 4), (8, 1, 1), 14),
]

# strace has another hint for an unknown VLAN protocol, and shows an overlong GUID as bytes.
UNLIKE_STRACE = {((18, b"bridge", 2), 8), ((22, 1), 10), ((22, 1), 11)}
# It takes the operations of a generic family that is not named for those of nlctrl.
UNLIKE_STRACE |= {((6, 1), 1)}


def nested(path, data):
    for step in reversed(path):
        is_kind = isinstance(step, bytes)
        data = attribute(1, step + b"\0") + data if is_kind else attribute(step, data)
    return data


def attributes():
    # None starts with a zero: strace never gets past a next hop whose length is that.
    values = (ints(1), ints(8, 0), ints(200) + bytes(range(4, 200)))
    for fd, kind, start, path, count in NESTS:
        for number, value in product(range(count), values):
            if (path, number) in UNLIKE_STRACE:
                continue
            yield sendto(fd, message(kind, start + nested(path, attribute(number, value))))


CASES = {family.__name__: family for family in (addresses, options, controls, messages, attributes)}
