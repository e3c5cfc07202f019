"""-d logs each stop and each ptrace request."""

import re


def test_each_stop_and_request_is_logged(cli):
    run = cli.run("-d --no-fast --no-seccomp", "/bin/true")
    assert run.status == 0
    stops = re.findall(r"task \d+: ([\w -]+), signal", run.stderr)
    assert stops[-2:] == ["event stop", "death"]
    assert stops.count("syscall-exit-stop") >= len(run.lines) - 2
    assert re.search(r"task \d+: PTRACE_SEIZE: ok", run.stderr)
    assert run.stderr.count("PTRACE_SYSCALL: ok") >= stops.count("syscall-exit-stop")
    assert f"there were {len(stops)} stops in all" in run.stderr


def test_stats_alone_logs_nothing(cli):
    run = cli.run("--stats", "/bin/true")
    assert "stops in all" in run.stderr
    assert "PTRACE_" not in run.stderr
