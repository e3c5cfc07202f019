"""Real programs: their trace is strace's, and tracing every library call does not change them."""

import http.server
import re
import shutil
import threading
from collections import Counter

import pytest

from harness import tool

COMPARED = {
    "ls": "ls -l /usr/include/linux/netfilter > out",
    "files": "mkdir -p a/b && echo hi > a/b/f && cp -a a c && mv c d && ln -s d e && chmod 600 d/b/f && touch -d 2020-01-02 a && rm -r a d e",
    "find": "find /usr/include/linux/netfilter -name '*.h' -size +2 > out",
    "tar": "tar cf t.tar -C /usr/include/linux netfilter && tar xf t.tar",
    "python": "python3 -S -c \"import json, select, socket; a, b = socket.socketpair(); a.sendmsg([b'ab', b'cd']); b.recvmsg(9); e = select.epoll(); e.register(a); select.select([], [a], [], 1)\"",
    "tcp": "python3 -S -c \"import socket as s; l = s.socket(); l.setsockopt(s.SOL_SOCKET, s.SO_REUSEADDR, 1); l.bind(('127.0.0.1', 0)); l.listen(); c = s.create_connection(l.getsockname()); c.send(b'GET /'); c.close()\"",
    "git": "git init -q . && echo hi > f && git add f",
    "cc": "echo 'int main(void){return 0;}' > m.c && cc -S m.c",
    "signals": "perl -e '$SIG{USR1} = sub {}; kill USR1 => $$; alarm 0; kill TERM => $$'",
    "errors": "cat /nonexistent /etc; mkdir /proc/x; ./missing",
}

ADDRESS = re.compile(r"0x[57af][0-9a-f]{11}\b")
# Two runs may agree on these by chance: a port, the time left of a wait, and the size of a folder
# that other tests share.
CHANCE = re.compile(r"(?<=htons\()[1-9]\d*|(?<=left \{)[^}]*")
FOLDER_SIZE = re.compile(r"(S_IFDIR[\w|]*, stx?_size=)\d+")
NAMES_A_PID = re.compile(r"get[pt]id|set_tid_address|clone|vfork|t?g?kill|pidfd_open|setsid|--- ")
# What these return depends on the clock or on scheduling, even when two runs agree by chance.
RACY = re.compile(
    r"futex|sched_yield|clock_gettime|gettimeofday|getrusage|times|sysinfo|f?statfs"
    r"|wait4|waitid|rt_sigreturn|p?poll|epoll_p?wait|--- SIGCHLD"
)


def normalise(line, pids):
    if NAMES_A_PID.match(line):
        line = re.sub(r"\b\d+\b", lambda number: "PID" if number[0] in pids else number[0], line)
    line = FOLDER_SIZE.sub(r"\1N", CHANCE.sub("N", line))
    return re.sub(r"\) += ", ") = ", ADDRESS.sub("ADDR", line))


def traced_lines(tracer, command, folder):
    """The lines that `tracer` prints for `command`, as a multiset."""
    for name in ("logs", "work"):
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir()
    # The environment is the same for every tracer, since execve's line counts it.
    env = {"PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0"}
    tracer.run(
        "-ff -o logs/t -E STRATA_PROMOTE_AFTER -E STRATA_STATS_FILE",
        "sh",
        "-c",
        command,
        cwd=folder / "work",
        env=env,
        under=["setarch", "-R"],
    )
    logs = list((folder / "logs").iterdir())
    pids = {log.suffix[1:] for log in logs}
    lines = (line for log in logs for line in log.read_text().splitlines())
    return Counter(normalise(line, pids) for line in lines if not RACY.match(line))


@pytest.mark.parametrize("name", COMPARED)
@pytest.mark.heavy
def test_text_is_straces(strata, strace, folder, name):
    first, ours, second = (
        traced_lines(tracer, COMPARED[name], folder) for tracer in (strace, strata, strace)
    )
    # Only lines on which strace agrees with itself are judged, which leaves out clocks and chance.
    stable = first & second
    assert stable.total() > 50
    assert not list(stable - ours), list(ours - first - second)
    assert ours.total() <= 1.02 * max(first.total(), second.total())


MAKEFILE = """\
all: a.o b.o
\t@cat a.o b.o
%.o:
\t@echo $* | tr a-z A-Z > $@
"""

UNCHANGED = {
    "make": "rm -f a.o b.o; make -j2",
    "git": "rm -rf .git; git init -q . && git add Makefile && git write-tree",
    "curl": "curl -sS --noproxy '*' $URL",
    "python3": "python3 -S -c 'import _thread as t; l = t.allocate_lock(); l.acquire(); t.start_new_thread(l.release, ()); l.acquire(); print(6 * 7); raise SystemExit(3)'",
    "node": "node -e 'setTimeout(() => console.log(6 * 7))'",
}
# node makes hundreds of thousands of these as it starts, which is too slow with a stop for each.
LIBRARY_CALLS = {"node": "!mem*,str*,*alloc,free,pthread_*lock,pthread_once"}


class Greeter(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"hello over loopback\n")


@pytest.fixture
def url():
    with http.server.HTTPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize("name", UNCHANGED)
@pytest.mark.heavy
def test_every_library_call_traced(strata, processes, folder, url, name):
    tool(name)
    (folder / "Makefile").write_text(MAKEFILE)
    command, env = ["sh", "-c", UNCHANGED[name]], {"URL": url}
    untraced = processes.run(*command, env=env)
    run = strata.run(f"-f --lib={LIBRARY_CALLS.get(name, 'all')}", *command, env=env)
    assert (untraced.status, bool(untraced.stdout)) == (3 if name == "python3" else 0, True)
    assert (run.status, run.stdout) == (untraced.status, untraced.stdout)
    # The shell alone calls fewer functions than this.
    assert len(set(re.findall(r"^\d+ +(\w+)\(", run.text, re.MULTILINE))) > 40
