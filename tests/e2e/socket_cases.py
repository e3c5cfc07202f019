"""Calls for socket_script.py, by family: every name, with values that are whole, short and odd."""

import struct
from itertools import product

from socket_script import (
    AUDIT,
    BAD,
    GENERIC,
    NETFILTER,
    ROUTE,
    SELINUX,
    SOCK_DIAG,
    USERSOCK,
    XFRM,
    AtEdge,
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
AX25, MPLS, RXRPC, IEEE802154, SMC, IPMR, IP6MR = 3, 28, 33, 36, 43, 128, 129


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
    for length in (0, 6, 8, 9):
        yield connect(PACKET, struct.pack("=HiHBB8s", 8, 1, 1, 2, length, counting(8)))
    for size in (10, 12):
        yield connect(31, struct.pack("H6sHH", 1, counting(6), 4, 1)[:size])
    for kind in range(4):
        yield connect(30, bytes([kind, 2]) + counting(12))
    for family, length in product((0, INET, INET6), (0, 3, 16, 28, 40)):
        yield connect(RXRPC, struct.pack("4H", 2500, 2, length, family) + counting(26))
    for kind, size in product(range(4), (11, 12)):
        yield connect(IEEE802154, bytes(2) + ints(kind) + counting(size))
    yield connect(IEEE802154, struct.pack("=2xIHH8x", 2, 0xFFFF, 0xFFFE))
    for name, count, size in product((b"VALID ", b"a b   ", b" " * 6), (0, 2, 9), (14, 22, 70)):
        sign = bytes(letter << 1 for letter in name + b"\3")
        yield connect(AX25, (sign + bytes(3) + ints(count) + sign * 8)[:size])
    yield ("getsockname", -1, 0, ints(16))
    yield ("recvmmsg", -1, bytes(64), 1, 0, bytes(16))
    yield ("recvfrom", -1, 0, 0, 0, 0, ints(16))
    yield connect(38, struct.pack("=14sII64s", b"hash", 0x1000, 0, b"sha1"))


def options():
    levels = (0, 1, 6, 17, 41, 132, 255, 263, 270, 271, 279, 282, 283, 999)
    for call, level, name in product((setsockopt, getsockopt), levels, range(86)):
        has_values = level in (0, 1, 41, 263) or (name < 10 and level != 271)
        for size in (0, 3, 4, 16, 160) if has_values else (4,):
            yield call(level, name, counting(size) if size != 16 else ints(1, 0x60001, 7, 8))
    yield ("setsockopt", -1, 1, 26, Record("QQ", (1, struct.pack("HBBI", 6, 0, 0, 9))), 16)
    for value, size in product((0, BAD), (4, 8, -1)):
        yield ("setsockopt", -1, 1, 2, value, size)
        yield ("getsockopt", -1, 1, 13, value, ints(size))
    for length in (1, 6, 9):
        yield setsockopt(263, 1, struct.pack("IHH", 0, 0, length) + counting(8))
    typed = [(0, 35), (0, 51), (1, 13), (6, 38), (41, 20), (255, 1), (271, 127), (271, 135)]
    for (level, name), size in product([*typed, (6, 1), (999, 1)], (-1, 0, 1, 5, 17, 300)):
        yield ("setsockopt", -1, level, name, counting(300), size)
        yield ("getsockopt", -1, level, name, counting(300), ints(size))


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


GENERIC_FAMILIES = b"nlctrl devlink ethtool nl80211 netdev tcp_metrics TASKSTATS SEG6".split()


def messages():
    for fd, kind in product((ROUTE, USERSOCK, XFRM, SELINUX, AUDIT, GENERIC), range(124)):
        yield sendto(fd, message(kind, b"\2" + counting(3), 0xFFFF))
    for kind, size in product(range(16, 124), (1, 40)):
        yield sendto(ROUTE, message(kind, b"\2" + counting(size - 1)))
    for subsystem, kind in product(range(14), range(36)):
        yield sendto(NETFILTER, message(subsystem << 8 | kind, b"\2\0\0\12" + attribute(1), 0x700))
    for name, number in product(GENERIC_FAMILIES, (1, 4, 999)):
        described = attribute(2, name + b"\0") + nested((6, 1, 1), ints(number))
        yield sendto(GENERIC, message(16, ints(1) + described))
    for naming, described in product((1, 4), (2, 5)):
        info = attribute(naming, b"bridge\0") + nested((described, 1), ints(1))
        yield sendto(ROUTE, message(16, body(0, 16) + attribute(18, info)))
    families = 0, UNIX, INET, INET6, NETLINK, PACKET, SMC
    for family, kind, flags in product(families, (18, 20), (0, 1)):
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
    (ROUTE, 84, body(BRIDGE, 8), (1, 1), 3),
    (ROUTE, 84, body(BRIDGE, 8), (2,), 3),
    (ROUTE, 92, body(0, 12), (), 7),
    (ROUTE, 92, body(0, 12), (2, 1), 6),
    (ROUTE, 92, body(0, 12), (3, 2, 1), 11),
    (ROUTE, 92, body(0, 12), (4,), 3),
    (ROUTE, 92, body(0, 12), (5, MPLS), 3),
    (ROUTE, 96, body(IPMR, 4), (), 8),
    (ROUTE, 96, body(IP6MR, 4), (), 7),
    (ROUTE, 104, body(INET, 8), (), 18),
    (SOCK_DIAG, 20, body(UNIX, 16), (), 9),
    (SOCK_DIAG, 20, body(INET, 72), (), 24),
    (SOCK_DIAG, 20, body(NETLINK, 28), (), 6),
    (SOCK_DIAG, 20, body(PACKET, 16), (), 9),
    (SOCK_DIAG, 20, body(SMC, 64), (), 7),
    (GENERIC, 16, body(1, 4), (), 12),
    (GENERIC, 16, body(1, 4), (6, 1), 4),
    (GENERIC, 16, body(1, 4), (7, 1), 4),
    (GENERIC, 16, body(1, 4), (8, 1, 1), 14),
]

# strace takes the operations of a generic family that is not named for those of nlctrl.
UNLIKE_STRACE = {((6, 1), 1)}


def nested(path, data):
    for step in reversed(path):
        is_kind = isinstance(step, bytes)
        data = attribute(1, step + b"\0") + data if is_kind else attribute(step, data)
    return data


def attributes():
    # None starts with a zero: strace never gets past a next hop whose length is that.
    values = (ints(1), ints(8, 0), ints(200) + bytes(range(4, 244)))
    for fd, kind, start, path, count in NESTS:
        for number, value in product(range(count), values):
            if (path, number) in UNLIKE_STRACE:
                continue
            yield sendto(fd, message(kind, start + nested(path, attribute(number, value))))


def cut_short():
    """Messages whose last bytes lie past the end of the memory, and values of odd lengths."""
    for fd, kind, start, path, count in NESTS:
        cases = [(start, 1)]
        for number in range(count):
            if (path, number) not in UNLIKE_STRACE:
                cases.append((start + nested(path, attribute(number, counting(16))), 1))
                cases.append((start + nested(path, attribute(number, counting(3))), 0))
        for payload, missing in cases:
            data = message(kind, payload)
            yield ("sendto", fd, AtEdge(data[: len(data) - missing]), len(data))
    for number, size in product((7, 23), (92, 93, 184, 185, 192, 193)):
        yield sendto(ROUTE, message(16, body(0, 16) + attribute(number, counting(size))))


def addresses_within():
    """Structs that hold an address of either Internet family."""
    for family in (0, INET, INET6):
        address = counting(16)
        group = ints(1, 0x30201) + address + struct.pack(">H2x", family) + attribute(1, ints(5))
        yield sendto(ROUTE, message(84, body(BRIDGE, 8) + nested((1, 1, 1), group)))
        via = struct.pack("H", family) + address
        yield sendto(ROUTE, message(24, body(INET, 12) + attribute(18, via)))
        key = struct.pack("BBH", family, 8, 3) + address + counting(80)
        yield sendto(SOCK_DIAG, message(20, body(INET, 72) + attribute(18, key)))
        condition = ints(7, family, 80) + address
        yield sendto(SOCK_DIAG, message(20, body(INET, 56) + attribute(1, condition), 1))


FAMILIES = addresses, options, controls, messages, attributes, cut_short, addresses_within
CASES = {family.__name__: family for family in FAMILIES}
