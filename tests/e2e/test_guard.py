"""A decoder, a report, an export or the reader of debug information fails, and the program runs on.

tests/programs/saboteur.c makes each failure happen, inside a library function that the part calls.
"""

import os
import re
import resource
import signal

import pytest

from harness import program
from processes import proc_status, read_text, tracer_of, wait_for

EVERY_LAYER = "-f --trace=lseek,bind,access --func=bystander_* --lib=strtol"
SHOWING = "the decoding or output of the trace"
DEBUG_INFO = "the reader of debug information"
SIGNALS = {"segv": "SIGSEGV", "abort": "SIGABRT", "overflow": "SIGSEGV"}


def sabotaged(tracer, function, how):
    if how == "starve" and tracer.is_sanitized:
        pytest.skip("AddressSanitizer's malloc comes before a preloaded one")
    sanitizer = tracer.processes.environment["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    return {
        "LD_PRELOAD": str(program("saboteur")),
        "SABOTAGE_IN": function,
        "SABOTAGE": how,
        "ASAN_OPTIONS": sanitizer + ":detect_leaks=0",
    }


def launch(tracer, options, function, how):
    env = sabotaged(tracer, function, how)
    return tracer.start(f"-E LD_PRELOAD {options}", program("bystander"), env=env)


def arm(tracer):
    (tracer.processes.folder / "sabotage").touch()


def launch_and_arm_when_hot(tracer, options, function, how):
    run = launch(tracer, options, function, how)
    run.process.expect("ready")
    arm(tracer)
    run.process.send()
    return run


def complaints(process):
    return re.findall(r"(?m)^strata: (?!Process \d+ ).*", process.stderr)


def assert_survives(run, part, how):
    wait_for(lambda: complaints(run.process), "strata's message")
    run.wait()
    [line] = complaints(run.process)
    cause = f"{part} crashed with {SIGNALS[how]}" if how in SIGNALS else f"out of memory in {part}"
    assert line.startswith(f"strata: {cause}, so the trace ends here; ")
    assert run.stdout.endswith("unharmed\n")
    assert run.status == 1


@pytest.mark.parametrize("how", SIGNALS)
def test_decoder_crashes(live, how):
    run = launch_and_arm_when_hot(live, EVERY_LAYER, "inet_ntop", how)
    assert_survives(run, SHOWING, how)
    assert "bystander_news(" in run.text  # What came just before the crash is not lost.


def test_report_crashes(live):
    run = launch_and_arm_when_hot(live, "--report=files", "fnmatch", "segv")
    assert_survives(run, SHOWING, "segv")


def test_export_crashes(live):
    arm(live)
    run = launch(live, "-f --func=bystander_lap --format=pprof --duration=200ms", "deflate", "segv")
    assert_survives(run, SHOWING, "segv")


@pytest.mark.parametrize("how", ["segv", "starve"])
def test_saving_fails(live, how):
    arm(live)
    run = launch(live, f"{EVERY_LAYER} --save=saved", "ZSTD_compress2", how)
    assert_survives(run, SHOWING, how)


@pytest.mark.parametrize("how", ["segv", "starve"])
@pytest.mark.parametrize("function", ["dwarf_begin_elf", "dwarf_child", "dwarf_next_cfi"])
def test_debug_information_fails_as_probes_are_set(live, function, how):
    arm(live)
    assert_survives(launch(live, EVERY_LAYER, function, how), DEBUG_INFO, how)


@pytest.mark.parametrize("how", ["abort", "starve"])
@pytest.mark.parametrize("function", ["dwarf_getsrc_die", "dwarf_cfi_addrframe"])
def test_debug_information_fails_amid_a_stack(live, function, how):
    run = launch_and_arm_when_hot(live, "-f -kk --trace=bind --lib=access", function, how)
    assert_survives(run, DEBUG_INFO, how)
    assert f"{DEBUG_INFO} has failed" in run.text


def test_memory_runs_out_outside_every_guard(live):
    run = launch_and_arm_when_hot(
        live, "-f --trace=none --func=bystander_lap -c", "wait4", "starve"
    )
    assert_survives(run, "the tracing process", "starve")
    assert "bystander_lap" in run.text


def test_export_reaches_a_real_limit_on_memory(live):
    if live.is_sanitized:
        pytest.skip("AddressSanitizer has reserved its address space already")
    run = live.start(f"{EVERY_LAYER} --format=html", program("bystander"))
    keeper = tracer_of(int(run.process.expect("ready")))
    size = int(proc_status(keeper, "VmSize").split()[0]) << 10
    resource.prlimit(keeper, resource.RLIMIT_AS, (size, size))
    [line] = wait_for(lambda: complaints(run.process), "strata's message")
    assert "out of memory" in line
    assert (run.wait().status, complaints(run.process)) == (1, [line])
    assert run.stdout.endswith("unharmed\n")


def test_attached_program_is_left_as_it_was(live, may_attach, processes):
    target = processes.start(program("bystander"))
    target.expect("ready")
    run = live.attach(EVERY_LAYER, target.pid, env=sabotaged(live, "inet_ntop", "segv"))
    wait_for(lambda: run.text.count("strtol(") > 2000, "the program to get hot")
    arm(live)
    target.send()
    assert run.wait().status == 1
    assert len(complaints(run.process)) == 1
    assert not tracer_of(target.pid)
    assert "SYSV" not in read_text(f"/proc/{target.pid}/maps")
    assert target.wait().stdout.endswith("unharmed\n")


def test_a_crash_signal_from_outside_is_no_crash(cli):
    run = cli.start(EVERY_LAYER, program("bystander"))
    os.kill(tracer_of(int(run.process.expect("ready"))), signal.SIGSEGV)
    run.process.send()
    assert (run.wait().status, run.stderr) == (0, "")
    assert "bind(" in run.text
