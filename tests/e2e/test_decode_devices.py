"""The ioctls of video, input, GPIO and trusted devices: what the differential test can't reach.

No device is opened. The requests go to a descriptor of -1 or to a pipe.
"""

import re
import struct

import pytest

from harness import program
from test_decode_ioctl import AREA_END, NUMBERS, listed, traced

YUYV = int.from_bytes(b"YUYV", "little")
BRIGHTNESS = 0x980900


def evdev_request(direction, number, size):
    return direction << 30 | size << 16 | ord("E") << 8 | number


@pytest.mark.parametrize("style", ["", "-v", "-X raw", "-X verbose", "-X raw -s 2"])
@pytest.mark.parametrize("length", [1, 9, 96])
def test_evdev_requests_of_every_size(cli, strace, folder, style, length):
    calls = [
        (0, evdev_request(direction, number, size), bytes(range(1, 97)))
        for direction in (1, 2)
        for number in [*range(0x06, 0x42), 0x7F, 0xC0, 0xFF]
        for size in (0, 4, 24, 96)
    ]
    path, options = listed(folder, calls), f"{style} -e inject=ioctl:retval={length}"
    ours = traced(cli, options, path)
    assert len(ours) == len(calls)
    assert ours == traced(strace, options, path)


def argument_in_json(strata, folder, name, data):
    path = listed(folder, [(0, NUMBERS[name], data)])
    run = strata.json("-e trace=ioctl", program("ioctls", FLAGS=""), path)
    return run.calls("ioctl")[0]["args"]["argp"]


def test_json_names_a_video_format(strata, folder):
    data = struct.pack("<I4x3I188x", 1, 640, 480, YUYV)
    picture = argument_in_json(strata, folder, "VIDIOC_G_FMT", data)["fmt.pix"]
    assert (picture["width"], picture["pixelformat"]) == (640, "V4L2_PIX_FMT_YUYV")


def test_json_has_a_control_that_has_no_name(strata, folder):
    data = struct.pack("<Ii", BRIGHTNESS + 0xFF, -3)
    control = argument_in_json(strata, folder, "VIDIOC_G_CTRL", data)
    assert control == {"id": {"base": "V4L2_CTRL_CLASS_USER", "offset": 0x9FF}, "value": -3}


def test_json_names_a_keys_action(strata, folder):
    entry = argument_in_json(strata, folder, "KDSKBENT", struct.pack("<BBH", 1, 59, 0x100))
    assert entry == {"kb_table": "K_SHIFTTAB", "kb_index": 59, "kb_value": "K_F1"}


def test_json_has_a_trusted_call_and_its_answer(strata, folder):
    message = struct.pack("<6I4Q", 7, 1, 0, 0, 4, 1, 3, 10, 20, 30)
    data = struct.pack("<2Q", AREA_END - len(message), len(message)) + message
    exchange = argument_in_json(strata, folder, "TEE_IOC_INVOKE", data)["buf_ptr"]
    assert exchange["before"]["func"] == 7
    assert exchange["after"]["ret_origin"] == "TEEC_ORIGIN_TRUSTED_APP"
    assert exchange["after"]["params"][0]["c"] == 30


HOT_REQUESTS = """
import fcntl, os, sys
pipe, _ = os.pipe()
for request in sys.argv[1:] * 200:
    try: fcntl.ioctl(pipe, int(request), bytes(1024))
    except OSError: pass
"""


def test_streaming_requests_take_the_fast_path(cli):
    names = ["VIDIOC_QBUF", "VIDIOC_DQBUF", "VIDIOC_S_EXT_CTRLS", "VIDIOC_G_EXT_CTRLS"]
    names += ["GPIO_V2_LINE_SET_VALUES_IOCTL", "TEE_IOC_INVOKE", "KDGKBENT"]
    requests = [*(NUMBERS[name] for name in names), evdev_request(2, 0x18, 96)]
    command = ["/usr/bin/python3", "-Ic", HOT_REQUESTS, *map(str, requests)]
    run = cli.run("--stats -e trace=ioctl", *command, env={"STRATA_PROMOTE_AFTER": "0"})
    assert run.text.count("ENOTTY") >= 200 * len(requests)
    fast = re.search(r"(\d+) system calls and \d+ other calls took the fast", run.stderr)
    assert int(fast[1]) > 200 * len(requests) - 100
