"""kprobes, kernel functions and --system-wide. All but the last run in one QEMU guest.

To switch the function tracer on and off takes many seconds there, so one run serves many checks.
"""

import json

import pytest

from harness import end_of

pytestmark = pytest.mark.guest

TRACEFS = "/sys/kernel/tracing"
OPEN = "do_sys_openat2 name=+0(%si):ustring"
LEFT = f"ls {TRACEFS}/instances; cat {TRACEFS}/kprobe_events"
SLOW_S = 400


def shell(guest, script):
    result = guest.run("sh", "-ec", script, limit_s=SLOW_S)
    assert result.status == 0, result.stderr
    return result


def objects(text, kind):
    return [each for each in map(json.loads, text.splitlines()) if each["kind"] == kind]


def test_probes_fetch_values_inside_the_system_call(guest):
    script = f"""strata -o trace --format=json -e trace=openat -e kprobe='{OPEN}' \\
        -e kretprobe='do_sys_openat2 got=$retval:s64' /busybox cat /absent || cat trace; {LEFT}"""
    text = shell(guest, script).stdout
    entry, back = objects(text, "event")
    (call,) = objects(text, "syscall")
    assert (entry["name"], entry["args"]) == ("kprobe:do_sys_openat2", {"name": "/absent"})
    assert (back["name"], back["args"]["got"]) == ("kretprobe:do_sys_openat2", -2)
    assert entry["depth"] == back["depth"] == 1
    assert call["ts"] <= entry["ts"] <= back["ts"] <= end_of(call)


@pytest.mark.parametrize(
    ("probe", "reason"),
    [
        ("do_mmap a=+0(%zz)", "Invalid register name, at '%zz)'"),
        ("no_such_function", "Invalid probed address or symbol"),
        ("do_mmap\n-:other/probe", "give one line"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(guest, probe, reason):
    result = guest.run("strata", "-e", f"kprobe={OPEN}", "-e", f"kprobe={probe}", "echo", "ran")
    assert (result.status, result.stdout) == (1, "")
    assert reason in result.stderr
    assert result.stderr.count("\n") == 1
    assert shell(guest, LEFT).stdout == ""


def test_only_what_a_killed_run_left_is_removed(guest):
    script = f"""
        sh -c 'while :; do read line </proc/version; sleep 0.2; done' & program=$!
        strata -o attached -e kprobe='{OPEN}' -p $program & front=$!
        until grep -qs /proc/version attached; do sleep 0.2; done
        strata -o /dev/null -e kprobe=do_mmap /busybox true
        grep -c strata_$front/ {TRACEFS}/kprobe_events
        keeper=$(sed -n 's/^TracerPid:\t//p' /proc/$program/status)
        kill -STOP $front; kill -9 $keeper $front $program
        while grep -qs '^State:.[^Z]' /proc/$keeper/status; do sleep 0.2; done
        wait
        mkdir {TRACEFS}/instances/strata_$front {TRACEFS}/instances/strata_mine
        grep -c strata_$front/ {TRACEFS}/kprobe_events
        strata -o /dev/null /busybox true
        {LEFT}; rmdir {TRACEFS}/instances/strata_mine"""
    assert shell(guest, script).stdout.split() == ["1", "1", "strata_mine"]


def test_system_wide_takes_processes_that_are_not_traced(guest):
    script = f"""
        sh -c 'while :; do read line </proc/version; sleep 0.2; done' & echo $!
        strata --system-wide -Y --duration=2s --save=all -e kprobe='{OPEN}'
        kill $!; strata --load=all --format=json -o /dev/stdout | cat"""
    result = shell(guest, script)
    pid, text = result.stdout.split("\n", 1)
    seen = [(each["pid"], each["args"]["name"]) for each in objects(text, "event")]
    assert (int(pid), "/proc/version") in seen
    assert "detached" not in result.stderr
    assert f"{pid}<sh>" in shell(guest, "strata --load=all -f -Y -o named; cat named").stdout


def test_kernel_functions_nest_inside_the_system_call(guest):
    script = f"""strata --save=run -e trace=mmap -e kfunc=do_mmap /bin/true; {LEFT}
        strata --load=run --depth=3 --format=json -o functions; cat functions"""
    text = shell(guest, script).stdout
    calls, functions = objects(text, "syscall"), objects(text, "kfunc")
    assert calls
    for call in calls:
        inside = [each for each in functions if call["ts"] <= each["ts"] <= end_of(call)]
        (root,) = (each for each in inside if each["depth"] == 1)
        assert root["name"] == "do_mmap"
        assert "end" not in root
        assert 0 < root["dur"] < call["dur"]
        assert ("mmap_region", 2) in [(each["name"], each["depth"]) for each in inside]
        assert max(each["depth"] for each in inside) == 2
    assert not [each for each in functions if "probe_handler" in each["name"]]
    assert shell(guest, f"cat {TRACEFS}/current_tracer").stdout == "nop\n"


def test_many_functions_of_an_attached_process_show_their_entries(guest):
    script = f"""
        sh -c 'while :; do read line </proc/version; sleep 0.2; done' & program=$!
        echo $program
        strata -o many --format=json -e trace=openat -e 'kfunc=vfs_*' -p $program & front=$!
        until grep -qs vfs_read many; do sleep 0.2; done
        kill -INT $front; wait $front || :
        kill $program; {LEFT}; cat many"""
    result = shell(guest, script)
    pid, text = result.stdout.split("\n", 1)
    functions = objects(text, "kfunc")
    assert "entries alone; select at most 64" in result.stderr
    assert {each["pid"] for each in functions} == {int(pid)}
    assert ("vfs_open", 1) in [(each["name"], each["depth"]) for each in functions]
    assert all(each["name"].startswith("vfs_") for each in functions)
    assert all(each["why"] == "unwatched" for each in functions)


def test_list_names_the_kernels_functions(guest):
    names = shell(guest, "strata --list=kfunc -e 'kfunc=do_m*map'").stdout.split()
    assert {"do_mmap", "do_munmap"} <= set(names)
    assert all(name.startswith("do_m") for name in names)


@pytest.mark.newer_kernel
def test_function_graph_times_every_callee(newer_guest):
    script = f"""strata -o graph --format=json -e trace=mmap -e kfunc=do_mmap /bin/true
        {LEFT}; cat graph"""
    result = shell(newer_guest, script)
    calls, functions = objects(result.stdout, "syscall"), objects(result.stdout, "kfunc")
    assert result.stderr == ""
    assert not [each for each in functions if "end" in each or each["dur"] <= 0]

    def end(call):
        return call["ts"] + call["dur"] + call.get("overhead", 0)

    stack, edges = [], []
    for each in sorted(calls + functions, key=lambda each: (each["ts"], each["depth"])):
        while stack and end(stack[-1]) <= each["ts"]:
            stack.pop()
        assert each["depth"] == len(stack)
        if stack:
            assert end(each) <= end(stack[-1])
            edges.append((stack[-1]["name"], each["name"]))
        stack.append(each)
    assert edges.count(("mmap", "do_mmap")) == len(calls) > 0
    roots = [each for each in functions if each["name"] == "do_mmap"]  # execve has some too.
    assert edges.count(("do_mmap", "mmap_region")) == len(roots)
    assert max(each["depth"] for each in functions) > 4
