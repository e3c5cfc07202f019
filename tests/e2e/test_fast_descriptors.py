"""The fast path knows what each descriptor is, however its number is reused."""

import pytest

from harness import program
from hot import HOT, assert_fast


@pytest.mark.parametrize("follow", ["", "-f"])
@pytest.mark.parametrize("way", ["dup2", "close", "close_range", "thread", "unshare"])
def test_a_plain_sockets_number_can_become_netlinks(fast, way, follow):
    run = fast.run(f"{follow} -e trace=sendto", program("descriptor-classes"), way, str(HOT))
    *plain, last = (line.split(", ")[1] for line in run.lines if "sendto(" in line)
    assert run.status == 0
    assert set(plain) == {'"abc"'}
    assert last == r'"\x61\x62\x63"'


@pytest.mark.parametrize("follow", ["", "-f"])
def test_short_connections_stay_fast(fast, follow):
    run = fast.json(f"{follow} -e trace=sendto", program("descriptor-classes"), "serve", str(HOT))
    assert len(run.calls("sendto")) == 2 * HOT
    assert_fast(run, syscalls=2 * HOT)
