"""Socket addresses, options, control messages and netlink are decoded as strace decodes them."""

import re
import struct
import subprocess
import sys
from itertools import product

import pytest

from harness import program, tool
from hot import HOT, assert_fast
from socket_cases import CASES
from socket_script import (
    GENERIC,
    NETFILTER,
    ROUTE,
    USERSOCK,
    attribute,
    counting,
    header,
    ints,
    message,
    script,
    sendto,
)

LOOPBACK_LINK = struct.pack("HHiII", 0, 772, 1, 9, 0)


def shown(tracer, folder, calls, options="", **how):
    (folder / "calls").write_bytes(script(calls))
    run = tracer.run(f"-e trace=%net,getppid {options}", program("socket-script"), "calls", **how)
    lines = [re.sub(r"\) += ", ") = ", line) for line in run.lines]
    return lines[lines.index("getppid() = 0") + 1 : -1]


@pytest.mark.parametrize("options", ["", "-v -s 200", "-X raw", "-X verbose"])
@pytest.mark.parametrize("family", CASES)
def test_reads_as_in_strace(cli, strace, folder, family, options):
    calls = list(CASES[family]())
    expected = shown(strace, folder, calls, options)
    assert len(expected) == len(calls)
    pairs = zip(shown(cli, folder, calls, options), expected, strict=True)
    assert [pair for pair in pairs if pair[0] != pair[1]][:3] == []


@pytest.mark.parametrize("options", ["", "-X verbose"])
def test_crypto_messages_read_as_in_strace(cli, strace, folder, options):
    payloads = [counting(size) for size in (0, 207, 208)]
    calls = [sendto(USERSOCK, message(*each, 0x700)) for each in product(range(16, 22), payloads)]
    for number, value in product(range(24), (b"ab", b"name\0" + counting(150))):
        calls.append(sendto(USERSOCK, message(16, bytes(208) + attribute(number, value))))
    sanitizer = cli.processes.environment["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    under = [
        "env",
        f"LD_PRELOAD={program('crypto-disguise')}",
        f"ASAN_OPTIONS={sanitizer}",
    ]
    lines = shown(cli, folder, calls, options, under=under)
    assert 'type="name", geniv=' in "".join(lines)
    assert lines == shown(strace, folder, calls, options, under=under)


def test_only_a_netlink_socket_carries_messages(strata, folder):
    data = message(16, LOOPBACK_LINK + attribute(3, b"lo\0"))
    calls = [sendto(ROUTE, data), ("sendmsg", ROUTE, header(data)), sendto(-1, data)]
    sent, vectored, plain = shown(strata, folder, calls)
    text = (
        "[{nlmsg_len=40, nlmsg_type=RTM_NEWLINK, nlmsg_flags=0, nlmsg_seq=1, nlmsg_pid=2}, "
        '{ifi_family=AF_UNSPEC, ifi_type=ARPHRD_LOOPBACK, ifi_index=if_nametoindex("lo"), '
        "ifi_flags=IFF_UP|IFF_LOOPBACK, ifi_change=0}, "
        '[{nla_len=7, nla_type=IFLA_IFNAME}, "lo"]]'
    )
    assert sent == f"sendto(100, {text}, 40, 0, NULL, 0) = 0"
    assert f"iov_base={text}, iov_len=40" in vectored
    assert plain.startswith(r'sendto(-1, "(\0\0\0\20')


def test_a_short_buffer_is_netlinks_on_a_descriptor_that_was_plain(strata):
    run = strata.run("-e trace=sendto", program("hot-sockets"), str(HOT))
    sent = [line.split(", ")[1] for line in run.lines if line.startswith("sendto")]
    assert sent == ['"abc"'] * HOT + [r'"\x61\x62\x63"']


def test_recvmmsg_is_fast_and_shows_the_room_offered_for_a_name(fast):
    run = fast.json("-e trace=sendto,recvmmsg", program("hot-sockets"), str(HOT))
    headers = [call["args"]["msgvec"][0]["msg_hdr"] for call in run.calls("recvmmsg")]
    assert [each["msg_namelen"] for each in headers] == [{"before": 128, "after": 16}] * HOT
    assert_fast(run, syscalls=2 * HOT)


def test_json_has_one_shape_for_one_message_or_many(strata, folder):
    link = message(16, LOOPBACK_LINK + attribute(4, ints(1500)))
    calls = [sendto(ROUTE, link), sendto(ROUTE, link + message(2, ints(-2) + message(18)))]
    (folder / "calls").write_bytes(script(calls))
    run = strata.json("-e trace=sendto", program("socket-script"), "calls")
    [alone], [first, error] = (call["args"]["buf"] for call in run.calls("sendto"))
    assert alone == first
    assert first["payload"]["attributes"] == [
        {"header": {"nla_len": 8, "nla_type": ["IFLA_MTU"]}, "value": 1500}
    ]
    assert error["payload"]["body"]["error"] == "-ENOENT"


def test_a_generic_familys_operations_get_no_others_names(strata, folder):
    def family(name):
        operations = attribute(6, attribute(1, attribute(1, ints(3))))
        return message(16, ints(1) + (attribute(2, name) if name else b"") + operations)

    data = b"".join(map(family, [b"nlctrl\0", None, b"ethtool\0", b"nlctrl2\0"]))
    [line] = shown(strata, folder, [sendto(GENERIC, data)])
    assert re.findall(r"OP_ID}, (\w+)", line) == [
        "CTRL_CMD_GETFAMILY",
        "0x3",
        "ETHTOOL_MSG_LINKINFO_SET",
        "0x3",
    ]


def test_json_splits_a_netfilter_type(cli, folder):
    (folder / "calls").write_bytes(script([sendto(NETFILTER, message(0xA06, ints(2)))]))
    [call] = cli.json("-e trace=sendto", program("socket-script"), "calls").calls("sendto")
    if isinstance(call["args"]["buf"], str):
        pytest.skip("the kernel has no NETLINK_NETFILTER")
    kind = call["args"]["buf"][0]["header"]["nlmsg_type"]
    assert kind == {"subsystem": "NFNL_SUBSYS_NFTABLES", "message": "NFT_MSG_NEWRULE"}


def test_errors_nested_without_end_are_cut(cli, folder):
    data = message(1)
    for _ in range(500):
        data = message(2, ints(0) + data)
    [line] = shown(cli, folder, [sendto(ROUTE, data)])
    assert 3 < line.count("NLMSG_ERROR") < 100
    assert line.count("[") == line.count("]")


SHOW_NETWORK = "ip addr; ip route show table all; ip neigh; ip rule; ss -tua"
OWN_NETWORK = ["unshare", "-rn", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
VARYING = re.compile(r"(nlmsg_seq|nlmsg_pid|nl_pid|[ct]stamp|reachable_time)=-?\d+")


def test_the_kernels_own_messages_read_as_in_strace(strata, strace):
    tool("ip")
    if subprocess.run([*OWN_NETWORK, "sh", "-ec", SHOW_NETWORK], check=False).returncode:
        pytest.skip("needs a network namespace")

    def messages(tracer):
        options = "-f -qq -e signal=none -e trace=sendto,sendmsg,recvmsg"
        run = tracer.run(options, "sh", "-c", SHOW_NETWORK, under=OWN_NETWORK)
        return [VARYING.sub("", line[line.index("(") :]) for line in run.lines]

    ours = messages(strata)
    assert sum("nla_type=IFA_ADDRESS" in line for line in ours) == 1
    assert ours == messages(strace)


ENDED_CONNECTIONS = """
import os, struct
from socket import *

def show(end):
    for _ in range(200):
        end.getsockopt(SOL_SOCKET, SO_TYPE)

for kind in SOCK_STREAM, SOCK_DGRAM:
    one, other = socketpair(AF_UNIX, kind)
    print(f"[{os.fstat(one.fileno()).st_ino}->{os.fstat(other.fileno()).st_ino}]")
    show(one), other.close(), show(one)
server = create_server(("127.0.0.1", 4711))
client = create_connection(("127.0.0.1", 4711), source_address=("127.0.0.1", 4712))
print("[127.0.0.1:4712->127.0.0.1:4711]")
accepted = server.accept()[0]
accepted.setsockopt(SOL_SOCKET, SO_LINGER, struct.pack("ii", 1, 0))
show(client), accepted.close(), show(client)

one, first, second = (socket(AF_UNIX, SOCK_DGRAM) for _ in range(3))
first.bind("\\0first"), second.bind("\\0second")
one.connect("\\0first"), one.connect("\\0second"), second.close()
print(f"[{os.fstat(one.fileno()).st_ino}]")
show(one), show(one)
"""


def test_a_socket_shows_its_last_peer_once_that_is_closed_and_no_earlier_one(strata):
    tool("ip")
    if subprocess.run([*OWN_NETWORK, "true"], check=False).returncode:
        pytest.skip("needs a network namespace")
    command = sys.executable, "-ISc", ENDED_CONNECTIONS
    run = strata.run("-yy -e trace=getsockopt,connect", *command, under=OWN_NETWORK)
    ends = [re.search(r":(\[.*?\])>", line)[1] for line in run.lines if "SO_TYPE" in line]
    assert len(ends) == 1600
    assert ends == [each for each in run.stdout.split() for _ in range(400)]
