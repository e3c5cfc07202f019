"""No call goes missing or lands in the wrong place, whatever happens to its code or its stack."""

import pytest

from harness import needs_root, program


def outcomes(run, name):
    return [(call["depth"], call.get("why", call.get("end"))) for call in run.calls(name)]


@pytest.mark.parametrize("flags", ["", "-m32"])
@pytest.mark.parametrize("place", ["local", "static", "mapped"])
def test_siglongjmp_on_and_off_an_alternate_stack(strata, place, flags):
    run = strata.json("--func", program("altstack-jump", FLAGS=flags), place)
    assert run.status == 0
    assert outcomes(run, "work") == [(1, "unwound")] * 3
    assert outcomes(run, "handler") == [(2, "unwound"), (1, "unwound")] * 3
    assert outcomes(run, "bounce") == [(3, "unwound"), (2, "unwound")] * 3
    assert outcomes(run, "still_handling") == [(3, None), (2, None)] * 3
    assert outcomes(run, "after") == [(1, None)] * 6


def test_calls_inside_a_function_that_never_returns(strata):
    run = strata.json("--func --lib", program("dead-end"))
    assert outcomes(run, "die") == [(2, "unfinished")]
    assert outcomes(run, "exit") == [(3, "unfinished")]
    assert "exit(0)" in strata.run("--within=die --lib", program("dead-end")).text


@pytest.mark.parametrize("mode", ["alone", "threads"])
def test_no_call_is_missed_in_discarded_code(strata, mode):
    run = strata.json("-f -e func=target", program("lapses"), mode)
    assert run.status == 0
    assert len(run.calls("target")) == int(run.stdout) >= 30


def test_a_call_whose_return_site_is_taken_out_is_unwatched(strata):
    run = strata.json("--func", program("lapses"), "open")
    assert outcomes(run, "open_code") == [(2, "unwatched")]
    assert outcomes(run, "caller") == outcomes(run, "after") == [(1, None)]


def test_a_return_site_that_is_back_in_time_is_watched(strata):
    run = strata.json("--func", program("lapses"), "open-and-close")
    assert outcomes(run, "open_and_close_code") == [(2, None)]


@needs_root
def test_calls_that_are_open_when_strata_withdraws_are_unwatched(live):
    run = live.json("--func --trace=getppid", program("lapses"), "undumpable", user="nobody")
    assert outcomes(run, "close_memory") == [(2, "unwatched")]
    assert outcomes(run, "main") == [(0, "unwatched")]
    assert outcomes(run, "getppid") == [(0, None)]
