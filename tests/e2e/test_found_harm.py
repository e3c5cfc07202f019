"""Programs that do several things at once, each of which strata has to give way to."""

import pytest

from harness import program

PATCH_ALL = {"STRATA_PROMOTE_AFTER": "0"}


def assert_unharmed(run):
    assert (run.status, run.stdout) == (0, "done\n")


@pytest.mark.parametrize("options", ["", "--lib=getppid"])
def test_a_fork_after_a_vfork_child_has_closed_the_memory(live, options):
    assert_unharmed(live.run(options, program("all-at-once"), "close-by-vfork", user="nobody"))


@pytest.mark.parametrize("options", ["", "--lib=getppid"])
def test_a_parent_can_attach_to_its_child_at_once(cli, may_attach, options):
    assert_unharmed(cli.run(options, program("all-at-once"), *["seize"] * 4, env=PATCH_ALL))


def test_stubs_find_room_after_the_stack_limit_is_raised(cli, processes):
    command = [program("all-at-once"), "unlimit-stack"]
    if processes.run(*command).status:
        pytest.skip("needs the right to lift the stack's limit")
    run = cli.run("--stats --no-fast -f --func=getppid@libc*", *command)
    assert_unharmed(run)
    assert "getppid(" in run.text
    assert "stepped over" not in run.stderr


@pytest.mark.heavy
@pytest.mark.parametrize("options", ["", "-f", "--lib=getppid", "-f --lib=getppid"])
def test_children_are_born_while_the_code_and_the_mappings_change(cli, options):
    chores = ["fork", "spawn", "thread", "claim", "protect", "discard", "load", "signal"]
    assert_unharmed(cli.run(options, program("all-at-once"), *chores, env=PATCH_ALL))
