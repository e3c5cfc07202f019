"""The buffers of the device mapper, SG_IO and Btrfs, whose chains no generated sample has."""

import re
from struct import pack

import pytest

from harness import program
from test_decode_ioctl import AREA_END, NUMBERS, listed, traced

SIZE = 1024
START = AREA_END - SIZE
DM_SECURE_DATA_FLAG, DM_DATA_OUT_FLAG = 0x8000, 0x10000


def mapper(data, count=0, size=SIZE, flags=0):
    header = pack("<8I8xQ128s136s", 4, 45, 0, size, 312, count, 1, flags, 0xFE01, b"root", b"")
    return (header + data).ljust(SIZE, b"\0")


def target(distance, kind, parameters):
    return pack("<QQiI16s24s", 0, 2048, 0, distance, kind, parameters)


def device(distance, name):
    return pack("<QI12sI4x", 0xFE01, distance, name, 7)


def scsi(header):
    """The header, and then a command, sense data, data and iovecs, 256 bytes apart."""
    iovecs = pack("<4Q", START + 768, 3, START + 772, 20)
    return pack("256s256s256s128s128s", header, b"\x12\0\0\0\x08", b"\x70", b"abcdefgh", iovecs)


def sg_v3(direction, iovecs=0):
    data = START + (896 if iovecs else 768)
    request = pack(
        "<iiBBHI3Q", ord("S"), direction, 6, 32, iovecs, 8, data, START + 256, START + 512
    )
    return scsi(request + pack("<II16x4BHHiII", 5000, 0, 2, 1, 0, 3, 0, 8, 2, 12, 1))


def sg_v4(iovecs):
    data = START + (896 if iovecs else 768)
    request = pack("<4IQ20xIQ", ord("Q"), 0, 0, 6, START + 256, 32, START + 512)
    transfer = pack("<4I2Q", iovecs, 5, iovecs, 7, data, data)
    return scsi(request + transfer + pack("<I40xIii", 5000, 3, 2, 0))


def search(count, room):
    items = pack("<3QII3s3QII", 9, 256, 0, 1, 3, b"abc", 9, 257, 256, 12, 0)
    return pack("<7Q3I36xQ", 5, 256, 2**64 - 256, 0, 2**64 - 1, 0, 9, 0, 255, count, room) + items


TABLE = target(64, b"linear", b"8:1 0") + target(128, b"zero", b"")
PATHS = pack("<4I2Q", 0, 0, 2, 0, 16, 20) + b"a/b\0c\0"
CALLS = [
    ("DM_TABLE_LOAD", mapper(TABLE, 2)),
    ("DM_TABLE_LOAD", mapper(target(0, b"linear", b""), 2)),
    ("DM_TABLE_LOAD", mapper(TABLE, 2, size=354)),
    ("DM_TABLE_STATUS", mapper(TABLE, 3)),
    ("DM_TABLE_DEPS", mapper(pack("<I4x2Q", 2, 0x801, 0x802))),
    ("DM_TABLE_DEPS", mapper(pack("<I", 2**32 - 1))),
    ("DM_LIST_DEVICES", mapper(device(32, b"vg-root") + device(0, b"vg-swap"))),
    ("DM_LIST_DEVICES", mapper(device(2**32 - 1, b"vg-root"))),
    ("DM_LIST_DEVICES", mapper(device(2000, b"vg-root"), size=4000)),
    ("DM_LIST_VERSIONS", mapper(pack("<4I16s4I16s", 32, 1, 4, 0, b"linear", 0, 1, 2, 0, b"zero"))),
    ("DM_TARGET_MSG", mapper(b"12345678create_thin 0", flags=DM_DATA_OUT_FLAG)),
    ("DM_DEV_RENAME", mapper(b"home")),
    *(("SG_IO", sg_v3(way, iovecs)) for way in (-1, -2, -3, -4) for iovecs in (0, 2)),
    *(("SG_IO", sg_v4(iovecs)) for iovecs in (0, 2)),
    ("SG_IO", sg_v3(-3)[:40]),
    *(("BTRFS_IOC_TREE_SEARCH_V2", search(*both)) for both in [(2, 67), (2, 66), (3, 999)]),
    ("BTRFS_IOC_INO_PATHS", pack("<QQ32xQ968s", 257, 968, START + 56, PATHS)),
    ("HDIO_DRIVE_CMD", b"\xec\0\0\1" + bytes(512)),
]


@pytest.mark.parametrize("options", ["", "-v"])
def test_buffers_read_as_in_strace(strata, strace, folder, options):
    path = listed(
        folder, [(fails, NUMBERS[name], data) for name, data in CALLS for fails in (0, 1)]
    )
    ours = traced(strata, options, path)
    assert len(ours) == 2 * len(CALLS)
    assert ours == traced(strace, options, path)


def arguments_in_json(cli, folder, name, data, options=""):
    path = listed(folder, [(0, NUMBERS[name], data)])
    (call,) = cli.json(f"-e trace=ioctl {options}", program("ioctls", FLAGS=""), path).calls(
        "ioctl"
    )
    return call["args"]


def test_json_has_a_table_within_its_header(cli, folder):
    request = arguments_in_json(cli, folder, "DM_TABLE_LOAD", mapper(TABLE, 2))["argp"]
    assert request["name"] == "root"
    assert [(each["target_type"], each["string"]) for each in request["data"]] == [
        ("linear", "8:1 0"),
        ("zero", ""),
    ]


@pytest.mark.parametrize("options", ["", "-v"])
def test_json_has_a_table_with_a_key_only_if_asked(cli, folder, options):
    table = mapper(target(0, b"crypt", b"aes 00ff 0 8:1 0"), 1, flags=DM_SECURE_DATA_FLAG)
    shown = str(arguments_in_json(cli, folder, "DM_TABLE_LOAD", table, options))
    assert ("aes 00ff" in shown) == bool(options)


def test_json_has_a_scsi_request_and_its_reply(cli, folder):
    arguments = arguments_in_json(cli, folder, "SG_IO", sg_v3(-4))
    assert arguments["argp"]["dxferp"] == "abcdefgh"
    assert arguments["argp_after"]["dxferp_after"] == "abcdef"
    assert arguments["argp_after"]["resid"] == 2


def test_json_has_a_btrfs_device_by_its_index(cli, folder):
    data = pack("<Q4088s", 3, bytes(range(16)))
    request = arguments_in_json(cli, folder, "BTRFS_IOC_DEV_INFO", data)["argp"]
    assert request == {"devid": 3, "uuid": "00010203-0405-0607-0809-0a0b0c0d0e0f"}


HOT_REQUEST = """
import fcntl, os, sys
pipe, _ = os.pipe()
for _ in range(500):
    try: fcntl.ioctl(pipe, int(sys.argv[1]), bytes.fromhex(sys.argv[2]))
    except OSError: pass
"""


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("SG_IO", b"S".ljust(88, b"\0")),
        ("DM_TABLE_LOAD", mapper(TABLE, 2)),
        ("BTRFS_IOC_TREE_SEARCH_V2", search(2, 67)),
    ],
    ids=["sg", "mapper", "btrfs"],
)
def test_requests_take_the_fast_path(cli, name, data):
    command = ["/usr/bin/python3", "-Ic", HOT_REQUEST, str(NUMBERS[name]), data.hex()]
    run = cli.run("--stats -e trace=ioctl", *command, env={"STRATA_PROMOTE_AFTER": "0"})
    assert run.text.count(f", {name}, ") == 500
    assert int(re.search(r"(\d+) system calls and .* took the fast", run.stderr)[1]) > 450
