"""System calls are decoded as strace decodes them, and their JSON says the same."""

import re

import pytest

from harness import program
from native import IS_X86, only_on

INODE = re.compile(r"(socket|pipe):\[\d+\]|(?<=<)(\\x[0-9a-f]{2})+(?=>)|/\.\d+\.std\w+")
ACCESS_TIME = re.compile(r"stx?_atime=.*?\*/(, st_atime_nsec=\d+)?")


def compared_lines(tracer, options):
    lines = tracer.run(options, program("edges"), env={"TZ": "EST5"}).lines
    start = next(at for at, line in enumerate(lines) if line.startswith("getppid("))
    plain = (ACCESS_TIME.sub("", INODE.sub("INODE", line)) for line in lines[start + 1 :])
    return [re.sub(r"\) += ", ") = ", line) for line in plain]


@pytest.mark.parametrize(
    "options", ["", "-v", "-N", "-y", "-x", "-xx -y", "-s 1", "-s 0", "-s 200"]
)
def test_edge_arguments_read_as_in_strace(strata, strace, options):
    expected = compared_lines(strace, options)
    assert len(expected) > 150
    assert compared_lines(strata, options) == expected


def test_i386_has_its_own_layouts(strata):
    text = re.sub(r"\) += ", ") = ", strata.run("", program("edges-i386")).text)
    for line in [
        'pwrite64(3, "x", 1, 4294967300) = 1',
        "_llseek(3, 4294967298, [4294967298], SEEK_SET) = 0",
        "fstat64(3, {st_mode=S_IFREG|0600, st_size=4294967301, ...}) = 0",
        "fcntl64(3, F_SETLK64, {l_type=F_WRLCK, l_whence=SEEK_SET, l_start=8589934592, l_len=2})",
        "mmap2(NULL, 0, PROT_READ, MAP_SHARED, -1, 0x100001000) = -1",
        "mmap(NULL, 0, PROT_READ, MAP_SHARED, -1, 0x1000) = -1",
        'writev(-1, [{iov_base="ab", iov_len=2}, {iov_base="c", iov_len=1}], 2) = -1 EBADF',
        'send(-1, "hi", 2, 0) = -1 EBADF',
        "socketcall(SYS_SEND, 0x8) = -1 EFAULT",
        "clock_settime(0x63 /* CLOCK_??? */, {tv_sec=1, tv_nsec=4294967295})",
        "clock_settime64(0x63 /* CLOCK_??? */, {tv_sec=4294967296, tv_nsec=2})",
        "fchown(-1, -1, 5)",
        "fchown32(-1, 65535, -1)",
        "syscall_0x1f4(0x1, 0x2, 0x3, 0x4, 0x5, 0x6) = -1 ENOSYS",
    ]:
        assert "\n" + line in text


def test_a_multiplexed_call_is_selected_by_its_own_name(strata):
    assert strata.json("-e trace=send", program("edges-i386")).counts["syscall", "send"] == 2


@only_on("x86_64", "it looks at poll")
def test_json_marks_what_is_cut_or_unreadable(strata):
    run = strata.json("-s 2 -e trace=write,poll", program("edges"))
    assert [call["args"]["buf"] for call in run.calls("write")] == [
        {"cut": "aa"},
        {"cut": "aa"},
        "",
        {"cut": "ca"},
    ]
    whole, _, torn, missing = (call["args"]["fds"] for call in run.calls("poll"))
    unreadable = {"address": "0x10001000", "unreadable": "EFAULT"}
    assert whole == [{"fd": 1, "events": ["POLLOUT"]}, {"fd": -1}, {"cut": True}]
    assert torn[1:] == [unreadable]
    assert missing == unreadable


def test_json_keeps_meaning_and_bytes(strata):
    run = strata.json("", program("edges"))
    written = run.calls("write")[3]["args"]["buf"]
    assert written.encode("utf-8", "surrogateescape") == b"caf\xc3\xa9 \xff\n"
    status = run.calls("fstat")[-1]["args"]["statbuf"]
    assert status["st_mode"] == ["S_IFCHR", 0o666]
    assert status["st_rdev"] == {"major": 1, "minor": 3}
    assert status["st_nlink"] == 1
    received = run.calls("recvfrom")[0]
    assert received["args"]["addrlen"] == {"before": 100, "after": 0}
    assert received["args"]["flags"] == ["MSG_TRUNC"]
    assert not IS_X86 or run.calls("select")[0]["notes"]["out"] == [1]
    assert run.calls("nanosleep")[0]["errno"] == "ERESTART_RESTARTBLOCK"


def test_a_blocked_sendfile_breaks_off_where_straces_does(cli):
    text = cli.run("-f --no-fast -e trace=sendfile,getppid", program("blocked-sendfile")).text
    assert re.findall(r"(?:sendfile\(\d+, \d+, |sendfile resumed>)(.*?)(?: += 10)?\n", text) == [
        "NULL, 10 <unfinished ...>",
        ")",
        "[5 <unfinished ...>",
        " => 15], 10)",
    ]


def test_json_has_sendfiles_offset_as_one_value(strata):
    [call] = strata.json("-e trace=sendfile", program("edges")).calls("sendfile")
    assert list(call["args"]) == ["out_fd", "in_fd", "offset", "count"]
    assert call["args"]["offset"]["after"] == call["args"]["offset"]["before"] + 1


def test_wait_statuses_are_spelled_out(strata):
    text = strata.run("-e trace=wait4", "sh", "-c", "(exit 3); sh -c 'kill $$'; :").text
    assert "[{WIFEXITED(s) && WEXITSTATUS(s) == 3}]" in text
    assert "[{WIFSIGNALED(s) && WTERMSIG(s) == SIGTERM}]" in text
    assert "si_code=CLD_KILLED" in text


CLASSES = "file process net signal ipc desc memory creds stat lstat fstat %stat statfs fstatfs %statfs clock pure"


def refused_names(tracer, selection, flags):
    lines = tracer.run(["-e", f"trace={selection}"], program("every-call", FLAGS=flags)).lines
    names = [line.split("(")[0] for line in lines if "E2BIG" in line]
    # strace shows a call that has no name whatever is selected, and strata a multiplexer
    # with a bad first argument whenever one of its calls is.
    return [name for name in names if not re.fullmatch("syscall_0x.*|socketcall|ipc", name)]


@pytest.mark.parametrize("flags", ["-m64", "-m32"])
def test_every_call_has_straces_name_and_classes(cli, strace, flags):
    for selection in ["all", *(f"%{name}" for name in CLASSES.split())]:
        expected = refused_names(strace, selection, flags)
        assert expected
        assert refused_names(cli, selection, flags) == expected, selection
