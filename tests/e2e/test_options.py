"""The command line: spellings, mistakes, and what is refused."""

import re

import pytest

from harness import ROOT, words
from processes import read_text

MISTAKES = {
    "": "give a command",
    "--fromat=json true": "did you mean '--format'?",
    "--format=jsno true": "did you mean 'json'?",
    "--format=spreadsheet true": "choose text, graph, json",
    "-e singal=INT true": "did you mean 'signal'?",
    "-e signal=SIGITN true": "did you mean 'SIGINT'?",
    "-e signal=256 true": "from 0 to 255",
    "--status=faild true": "did you mean 'failed'?",
    "-e status= true": "give names",
    "--unwinder=libdww true": "did you mean 'libdw'?",
    "--no-s=1 true": "'--no-seccomp' doesn't allow an argument",
    "--su true": "ambiguous",
    "-G true": "invalid option -- 'G'",
    "-o": "requires an argument -- 'o'",
    "-s -1 true": "give a whole number",
    "-s 99999999999999999999 true": "give a whole number",
    "-p 12x": "give a whole number",
    "-p ''": "the id of a running process",
    "--depth=0 true": "from 1 to",
    "--min-time=10 true": "as in 10ms",
    "--min-time=nans true": "as in 10ms",
    "--lib=a,,b true": "a name is missing",
    "--func=/( true": "bad regular expression",
    "-o missing/log true": "create its folder first",
    "-ff -o missing/log true": "create its folder first",
    "-ff -c -o log true": "use -f",
    "--load=run true": "leave out the command",
    "--load=missing": "name a file that --save wrote",
    "-P '' true": "the path is empty",
    "-e fd=x true": "give a whole number",
    "-e read= true": "give descriptors",
    "-X row true": "did you mean 'raw'?",
    "-c -U calls,count true": "more than once: 'count'",
    "-c -S cals true": "did you mean 'calls'?",
    "-c -O soon true": "as in 10ms",
    "-ff -o '|cat' true": "use -f",
    "-e kvm=vcpu true": "-e kvm is an option of strace that strata does not have",
    "-u nobody --load=run": "-u is for a command",
}


@pytest.mark.parametrize("arguments", MISTAKES)
def test_a_mistake_gets_one_line(cli, arguments):
    process = cli.raw(*words(arguments))
    assert process.status == 1
    [line] = process.stderr.splitlines()
    assert line.startswith("strata: ")
    assert MISTAKES[arguments] in line


def test_help_fits_a_screen(cli):
    process = cli.raw("-h")
    lines = process.stdout.splitlines()
    assert process.status == 0
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80


def test_version(cli):
    assert re.fullmatch(r"strata \d+\.\d+\.\d+\n", cli.raw("--version").stdout)


def options_of(strace):
    """Every option and qualifier in strace's help and, if it is installed, in its manual."""
    text = strace.raw("-h").stdout
    options = set(re.findall(r"(?<![\w-])(--[a-z][a-z0-9-]+|-[A-Za-z])\b", text))
    manual = read_text(strace.binary.parents[1] / "share/man/man1/strace.1")
    for heading in re.findall(r"(?m)^\.T[PQ].*\n(.*)", manual):
        heading = re.sub(r'^\.\w+ |\\f.|\\[,/&]|[\\"]', "", heading)
        options |= set(re.findall(r"^(--[a-z][a-z0-9-]+|-[A-Za-z])", heading))
        text += f"\n{heading}"
    return options | {f"-e{name}=" for name in re.findall(r"-e +([a-z-]+) *=", text)}


def test_every_option_of_strace_is_documented_or_refused_by_name(cli, strace):
    manual = (ROOT / "man/strata.1").read_text()
    refused = set()
    options = options_of(strace)
    assert len(options) > 100
    for option in options:
        name = option[2:-1] if option.endswith("=") else option[1:]
        said = cli.raw(f"{option}all" if option.endswith("=") else option).stderr
        assert not re.search("(unrecognized|invalid) option|no qualifier|ambiguous", said)
        if f"{name} is an option of strace that strata does not have" in said:
            refused.add(name.lstrip("-"))
        else:
            assert re.search(rf"(Fl|Cm) {name}\s", manual), option
    assert refused == {"kvm"}


@pytest.mark.parametrize(
    "options", ["-O 1", "-S calls", "-c -n", "--tips", "--stack-trace-frame-limit=1"]
)
def test_an_option_that_has_no_effect_says_so(cli, options):
    process = cli.raw("-o", "log", *words(options), "true")
    assert process.status == 0
    assert re.search("no effect|none to give", process.stderr)


@pytest.mark.parametrize(
    "options",
    ["-e chdir", "-e t=chdir", "--trace=chdir", "--trace chdir", "-e trace=close -e trace=chdir"],
)
def test_spellings_of_trace_agree_and_the_last_counts(cli, options):
    assert cli.run(f"-qq -a0 {options}", "sh", "-c", "cd /").lines == ['chdir("/") = 0']


def test_options_end_at_the_command(cli):
    assert cli.raw("-qq", "-enone", "echo", "-h", "--save").stdout == "-h --save\n"
