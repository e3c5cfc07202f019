"""Docker's default profile denies pidfd_getfd. strata knows sockets and pipes there all the same."""

import re
import subprocess
import sys

import pytest

from harness import needs_root, program, tool
from native import SYS
from processes import is_blocked_in, wait_for

OWN_NETWORK = ["unshare", "-rn", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
PYTHON = [sys.executable, "-ISc"]

# Each socket is shown once, in a call of fsync, and the program prints what that should say.
SOCKETS = r"""
import os
from socket import *

def show(end, text):
    try:
        os.fsync(end.fileno())
    except OSError:
        print(f"{end.fileno()}<{text}>")

def inode(end):
    return os.fstat(end.fileno()).st_ino

for family, host, text, v6 in (AF_INET, "127.0.0.1", "127.0.0.1", ""), (AF_INET6, "::1", "[::1]", "v6"):
    server = create_server((host, 4711), family=family)
    client = create_connection((host, 4711))
    show(server, f"TCP{v6}:[{text}:4711]")
    show(client, f"TCP{v6}:[{text}:{client.getsockname()[1]}->{text}:4711]")
    udp = socket(family, SOCK_DGRAM)
    show(udp, f"UDP{v6}:[{inode(udp)}]")
    udp.bind((host, 53))
    show(udp, f"UDP{v6}:[{text}:53]")
for path, text in ("a b", '"a b"'), ("\0hidden", '@"hidden"'):
    server, client = socket(AF_UNIX), socket(AF_UNIX)
    server.bind(path)
    server.listen()
    client.connect(path)
    served = server.accept()[0]
    show(server, f"UNIX-STREAM:[{inode(server)},{text}]")
    show(served, f"UNIX-STREAM:[{inode(served)}->{inode(client)},{text}]")
link = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)
link.bind((77, 0))
show(link, "NETLINK:[ROUTE:77]")
"""
PEER = re.compile(r"(?<=UNIX-STREAM:\[)(\d+)->\d+")


@pytest.fixture
def container():
    tool("ip")
    if subprocess.run([*OWN_NETWORK, "true"], check=False).returncode:
        pytest.skip("needs a network namespace")
    return [program("denying"), "pidfd_getfd"]


def sockets_shown(run):
    assert (run.status, len(run.stdout.splitlines())) == (0, 13), run.stderr
    return re.findall(r"(?m)^fsync\((.*)\) += ", run.text)


def test_both_ends_are_shown(strata, container):
    run = strata.run("-yy -e trace=fsync", *PYTHON, SOCKETS, under=[*OWN_NETWORK, *container])
    assert sockets_shown(run) == run.stdout.splitlines()


@needs_root
@pytest.mark.parametrize("is_denied", [True, False])
def test_both_ends_are_shown_in_another_network_namespace(cli, container, is_denied):
    under = container if is_denied else []
    run = cli.run("-yy -e trace=fsync", *OWN_NETWORK, *PYTHON, SOCKETS, under=under)
    assert sockets_shown(run) == run.stdout.splitlines()


def test_a_plain_user_lacks_only_local_peers_in_another_namespace(cli, container):
    command = [*OWN_NETWORK, *PYTHON, SOCKETS]
    run = cli.run("-yy -e trace=fsync", *command, under=container, user="nobody")
    assert sockets_shown(run) == PEER.sub(r"\1", run.stdout).splitlines()


def test_net_names_the_connections_of_an_attach(cli, processes, container, may_attach):
    script = """from socket import *
server = create_server(("127.0.0.1", 4711))
client = create_connection(("127.0.0.1", 4711))
print("ready", flush=True)
input()
client.send(b"x")"""
    target = processes.start(*OWN_NETWORK, *PYTHON, script)
    target.expect("ready")
    run = cli.attach("--report=net", target.pid, under=container)
    target.send()
    assert re.search(r"tcp.*127\.0\.0\.1:4711", run.wait().text)


@pytest.mark.parametrize("pair", ["os.pipe()", "[end.detach() for end in socket.socketpair()]"])
def test_hang_finds_a_cycle(cli, processes, container, may_attach, pair):
    script = f"""import os, signal, socket
signal.signal(signal.SIGINT, signal.SIG_DFL)
(a, b), (c, d) = {pair}, {pair}
child = os.fork()
for fd in (b, c) if child else (a, d):
    os.close(fd)
if child:
    print(child, flush=True)
os.read(a if child else c, 1)"""
    target = processes.start(*PYTHON, script)
    wait_for(lambda: target.stdout.endswith("\n"), "the child's id")
    pids = [target.pid, int(target.stdout)]
    wait_for(lambda: all(is_blocked_in(pid, SYS["read"]) for pid in pids), "both to read")
    run = cli.json(f"--report=hang -f -p {target.pid}", under=container)
    [cycle] = [event for event in run.events if "for" in (event.get("threads") or [{}])[0]]
    assert sorted(thread["tid"] for thread in cycle["threads"]) == sorted(pids)


def test_an_attach_does_not_cut_a_receive_short(cli, processes, container, may_attach):
    script = """import os, socket
own, other = socket.socketpair()
other.send(b"ab")
if not os.fork():
    input()
    other.send(b"cd")
    os._exit(0)
print(own.recv(4, socket.MSG_WAITALL))"""
    target = processes.start(*PYTHON, script)
    wait_for(lambda: is_blocked_in(target.pid, SYS["recvfrom"]), "the receive")
    run = cli.attach("", target.pid, under=container)
    run.expect("(")
    target.send()
    assert target.wait().stdout == "b'abcd'\n"
    run.wait()
