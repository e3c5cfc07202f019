"""-yy stays on the fast path, and shows each descriptor as it was at the call, as stops do."""

import re
import subprocess
import sys
from collections import Counter

import pytest

from harness import program, tool
from hot import assert_fast

OWN_NETWORK = ["unshare", "-rn", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
LAPS = 40

# `show` makes calls that change nothing. What comes next often changes the descriptor at once.
START = f"""
import os, signal, threading
from socket import *

def show(*ends):
    for end in ends:
        for _ in range({LAPS}):
            try:
                os.lseek(end if isinstance(end, int) else end.fileno(), -7, os.SEEK_SET)
            except OSError:
                pass

for _ in range(50):
    show(-1)
"""
SCENES = {
    "files": """
for path in "/dev/null", "/dev/zero", "/", "/proc/self/ns/uts", "/etc/passwd":
    for flags in os.O_RDONLY, os.O_PATH:
        show(fd := os.open(path, flags))
        os.close(fd)
os.mkfifo("fifo")
socket(AF_UNIX).bind("socket")
for path, flags in ("fifo", os.O_RDWR), ("socket", os.O_PATH):
    show(*os.pipe(), fd := socket().detach())
    os.dup2(os.open(path, flags), fd)
    show(fd)
    os.rename(path, "renamed")
    show(fd)
    os.unlink("renamed")
import select
show(*os.pipe(), os.memfd_create("memory"), select.epoll(), *os.openpty())
""",
    "internet": """
for family, host in (AF_INET, "127.0.0.1"), (AF_INET6, "::1"):
    show(server := socket(family), client := socket(family))
    server.bind((host, 4711))
    client.bind((host, 4712))
    server.listen()
    show(server)
    client.connect((host, 4711))
    show(client, served := server.accept()[0])
    show(udp := socket(family, SOCK_DGRAM))
    udp.bind((host, 53))
    for port in 54, 55:
        show(udp)
        udp.connect((host, port))
    os.dup2(client.fileno(), udp.fileno())
    show(udp, socket(family, SOCK_RAW, IPPROTO_UDP))
    served.setsockopt(SOL_SOCKET, SO_LINGER, bytes([1, 0, 0, 0, 0, 0, 0, 0]))
    served.close()
    show(client)
show(link := socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), socket(AF_PACKET, SOCK_RAW))
link.bind((77, 0))
show(link)
""",
    "local": """
for kind, name in (SOCK_STREAM, 'a "b'), (SOCK_SEQPACKET, "\\0hidden"):
    show(server := socket(AF_UNIX, kind), client := socket(AF_UNIX, kind))
    server.bind(name)
    server.listen()
    client.connect(name)
    show(server, client)
    show(served := server.accept()[0], client)
    served.close()
    show(client)
    for _ in range(4):
        show(*(pair := socketpair(AF_UNIX, kind)))
        pair[0].shutdown(SHUT_WR)
        show(*pair)
os.unlink('a "b')
""",
    "stops": """
show(*(pair := socketpair(AF_UNIX, SOCK_DGRAM)))
pair[1].close()
show(pair[0], counter := os.eventfd(1))
os.eventfd_write(counter, 2)
show(counter, *(pair := socketpair()))
pair[0].shutdown(SHUT_RDWR)
show(*pair)
""",
}


@pytest.fixture
def own_network():
    tool("ip")
    if subprocess.run([*OWN_NETWORK, "true"], check=False).returncode:
        pytest.skip("needs a network namespace")
    return OWN_NETWORK


def shown(run):
    """The descriptors in a trace, with inodes and terminals numbered as they first appear."""
    assert run.status == 0, run.stderr
    numbers = {}
    text = "\n".join(re.findall(r"(?m)^lseek\((\d+<.*>), -7, SEEK_SET", run.text))
    return re.sub(
        r"(?:(?<=:\[)|(?<=->))\d+(?=[\],-])|(?<=pts/)\d+|(?<=eventfd-id=)\d+|(?<=136:)\d+",
        lambda found: f"#{numbers.setdefault(found[0], len(numbers))}",
        text,
    ).splitlines()


def trace(tracer, scene, under, options=""):
    command = sys.executable, "-ISc", START + SCENES[scene]
    return tracer.run(f"-yy --trace=lseek {options}", *command, under=under)


@pytest.mark.parametrize("scene", SCENES)
def test_details_are_those_of_stops(strata, cli, own_network, scene):
    found = shown(trace(strata, scene, own_network))
    assert len(found) >= 9 * LAPS
    assert found == shown(trace(cli, scene, own_network, "--no-fast"))


@pytest.mark.parametrize("is_denied", [False, True])
@pytest.mark.parametrize("scene", ["files", "internet", "local"])
def test_details_take_no_stops(fast, cli, own_network, scene, is_denied):
    under = [*own_network, *([program("denying"), "pidfd_getfd"] if is_denied else [])]
    run = trace(fast, scene, under)
    assert shown(run) == shown(trace(cli, scene, under, "--no-fast"))
    assert_fast(run, 50 * LAPS // 2 + len(shown(run)) * 4 // 3)


def test_stats_say_why_a_detail_takes_stops(fast, own_network):
    stats = trace(fast, "stops", own_network).stderr
    assert re.search(r"stops for lseek.*local datagrams", stats)
    assert re.search(r"stops for lseek.*an eventfd", stats)


THREADS = """
import os, threading
from socket import *

def talk():
    for _ in range(5):
        one, other = socketpair()
        ends = [os.fstat(end.fileno()).st_ino for end in (one, other)]
        for _ in range(100):
            one.send(b"%d->%d" % tuple(ends))
            other.recv(100)
        one.close(), other.close()

threads = [threading.Thread(target=talk) for _ in range(3)]
[thread.start() for thread in threads]
"""


def test_threads_that_reuse_each_others_numbers(fast):
    run = fast.json("-f -yy --trace=sendto,recvfrom", sys.executable, "-ISc", THREADS)
    sent = [list(call["args"].values())[:2] for call in run.calls("sendto")]
    assert (run.status, len(sent)) == (0, 1500)
    assert all(fd["detail"].endswith(f":[{ends}]") for fd, ends in sent)
    assert_fast(run, 3000)


def test_a_filter_that_forbids_the_agents_questions_gets_stops(fast):
    command = program("denying"), "getpeername", sys.executable, "-ISc", START + SCENES["stops"]
    run = fast.run("-yy --trace=lseek", *command)
    assert len([line for line in shown(run) if "->" in line]) == 7 * LAPS


REDIS = """
redis-server --port 4711 --unixsocket socket --save "" > /dev/null &
until redis-cli -p 4711 ping; do sleep 0.01; done > /dev/null 2>&1
redis-benchmark -p 4711 -c 4 -n 500 -t get > /dev/null
redis-benchmark -s socket -c 4 -n 500 -t get > /dev/null
redis-cli -p 4711 shutdown nosave
wait
"""


def test_a_server_with_stacks_too(fast, own_network):
    tool("redis-server"), tool("redis-benchmark")
    run = fast.json("-f -k -yy --trace=read", "sh", "-c", REDIS, under=own_network)
    requests = [call for call in run.calls("read") if "key:__" in str(call["args"])]
    ends = Counter(re.sub(r"\d+", "N", call["args"]["fd"]["detail"]) for call in requests)
    assert ends["TCP:[N.N.N.N:N->N.N.N.N:N]"] >= 500 and ends['UNIX-STREAM:[N->N,"socket"]'] >= 500
    assert all("stack_cut" not in call and len(call["stack"]) > 4 for call in requests)
    assert_fast(run, 1000)


def test_a_saved_run_has_the_details_of_library_calls(fast, cli):
    command = "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=2000"
    run = fast.raw("-yy", "--lib=write", "--save=run", *command)
    assert cli.run("-yy --load=run").text.count("</dev/null<char 1:3>>") == 2000
    assert_fast(run, others=2000)
