"""--format=html, in Chromium. Starting that is dear, so each test visits many pages."""

import json
import re
import subprocess

import pytest

from browser import Browser
from harness import program
from test_samples import pytestmark as can_sample

SYMBOL = r"</script><img src=x onerror=alert(1)>\xff"
PATH = r'"</script><!--<img src=x onerror=alert(2)>\377\n\t"'
COMMAND = "<!--<b>\udcff"
WRITES = 40000  # More than one batch of slices.
FAILED_WRITES = WRITES // 1000
RULER_AND_MARKS, ROW = 39, 20
NAME, FAILED, LONGEST = 1, 4, 8  # The summary's columns that have links.


def page_of(cli, options, *command, says=""):
    page = cli.processes.folder / f"page-{len(cli.processes.started)}.html"
    run = cli.raw("--format=html", "-o", page, *options.split(), *command)
    assert re.fullmatch(says, run.stderr)
    return page


def visit(browser, page):
    browser.open(page.as_uri())
    wait_until_ready(browser)


def wait_until_ready(browser):
    browser.wait_for("document.body.classList.contains('is-ready')")
    browser.settle()


def find(browser, text):
    """Selects the first match, and returns the count."""
    browser.evaluate("document.getElementById('search').select()")
    browser.type(text)
    browser.press("Enter")
    return browser.text("#count")


def summary_rows(browser):
    browser.click("#summary-tab")
    return [line.split("\t") for line in browser.text("#summary tbody").splitlines()]


def summary_counts(browser):
    return {name: (calls, failed) for name, _, calls, failed, *_ in summary_rows(browser)}


def pixels(browser):
    browser.settle()
    return browser.evaluate("document.querySelector('#tracks canvas').toDataURL()")


def check_text_stays_text(browser, page):
    assert not re.search(rb"onerror=|<!--|\xff", page.read_bytes())
    assert browser.text("#title").startswith(r"$'./<!--<b>\377'")
    assert find(browser, "alert(2)") == "1 of 1"
    assert (
        browser.text("#details-text")
        == f"access({PATH}, F_OK)\n= -1 ENOENT (No such file or directory)"
    )
    thread, *around = browser.text("#details-path").splitlines()
    assert re.fullmatch(r"<!--<b>\\xff, pid \d+", thread)
    assert around == ["main", SYMBOL]
    assert "syscall, failed" in browser.text("#details-facts")
    assert list(summary_counts(browser)) == ["access"]
    assert find(browser, "alert(1)") == "1 of 1"
    assert list(summary_counts(browser)) == [SYMBOL + "markup"]  # And its module.
    assert (
        browser.evaluate("document.querySelectorAll('img, script:not([type=module])').length") == 0
    )


def check_search(browser):
    assert find(browser, "^write(").endswith(f" of {WRITES:,}")
    browser.click("#only-failed")
    assert browser.text("#count") == f"{FAILED_WRITES} matches"
    browser.click("#next")
    assert browser.text("#count") == f"1 of {FAILED_WRITES}"
    browser.click("#previous")
    assert browser.text("#count") == f"{FAILED_WRITES} of {FAILED_WRITES}"
    assert browser.text("#details-text") == 'write(-1, "x", 1)\n= -1 EBADF (Bad file descriptor)'
    browser.click("#only-failed")
    assert find(browser, "1) = -1 ebadf") == f"1 of {FAILED_WRITES}"
    assert find(browser, "[.*") == "0 matches"
    assert find(browser, "^SIGWINCH {si_signo") == "1 of 1"
    assert find(browser, "exited with 3") == "1 of 1"
    browser.click("#only-slow")
    assert find(browser, "nanosleep") == "1 of 1"
    assert "slow" in browser.text("#details-facts")
    browser.click("#only-slow")


def check_timeline(browser):
    """The sleep is selected."""
    sleep = browser.text("#details-text")
    browser.click("#timeline-tab")
    browser.press("f")
    browser.press("ArrowUp")
    assert browser.text("#details-text").startswith("main(argc=2, ")
    browser.press("Escape")
    assert browser.evaluate("document.getElementById('details').hidden")
    fitted = pixels(browser)
    x, y = 700, browser.box("#tracks")["top"] + RULER_AND_MARKS + 1.5 * ROW
    browser.wheel((x, y), -700)
    zoomed = pixels(browser)
    browser.drag((x, y), (x - 100, y))
    assert len({fitted, zoomed, pixels(browser)}) == 3
    browser.click((x, y))
    assert browser.text("#details-text") == sleep


def check_flame(browser):
    browser.press("2")
    browser.evaluate("document.getElementById('flame-measure').focus()")
    browser.press("ArrowDown")
    browser.click("#flame-tab")
    for _ in range(3):
        browser.press("ArrowDown")
    facts = browser.text("#flame-facts")
    assert re.fullmatch(rf"write: 9\d\.\d% · .* · {WRITES:,} calls · {FAILED_WRITES} failed", facts)
    browser.press("Escape")
    browser.settle()
    browser.click((100, browser.box("#frames")["top"] + 2.5 * ROW))
    assert browser.text("#flame-facts").startswith("main: ")


def check_summary(browser):
    browser.click("#summary-tab")
    for end in (0, -1):
        browser.click("#summary th:nth-child(3) button")
        assert summary_rows(browser)[end][:4] == [
            "write",
            "syscall",
            f"{WRITES:,}",
            f"{FAILED_WRITES}",
        ]


def check_thinned(browser, counts):
    assert summary_counts(browser) == counts
    notice = browser.text("#thinning")
    kept = re.search(r"have ([\d,]+) of 40,", notice)[1]
    assert 200 < int(kept.replace(",", "")) <= 1000
    assert find(browser, "EBADF") == f"1 of {FAILED_WRITES}"
    assert summary_counts(browser) == {"write": (f"{FAILED_WRITES}",) * 2}
    assert "may be too low" in browser.text("#summary-scope")
    assert find(browser, "nanosleep") == find(browser, "alert(2)") == "1 of 1"


def follow(browser, column, *start):
    """Clicks a link in the first row of the summary that starts with these cells."""
    rows = [(name.split("as in ")[0], *rest)[: len(start)] for name, *rest in summary_rows(browser)]
    row = f"#summary tbody tr:nth-child({rows.index(start) + 1})"
    browser.evaluate(f"document.querySelector('{row}').scrollIntoView({{block: 'center'}})")
    browser.click(f"{row} td:nth-child({column}) button")
    return browser.text("#details-text")


def clear_search(browser):
    browser.evaluate("""
        document.getElementById('search').value = '';
        document.querySelector('#only [aria-pressed=true]')?.click();
        document.getElementById('only-name').click()""")


def saved_view(browser):
    """What the address says, once it is up to date."""
    browser.evaluate("history.replaceState(null, '', '#'); dispatchEvent(new Event('change'))")
    return json.loads(browser.wait_for("decodeURIComponent(location.hash.slice(1))"))


def check_escaped_strings_are_found(browser):
    for text in ("café.txt", "CAFÉ", 'a"b', "c\\d"):
        assert find(browser, text).endswith(" of 3"), text  # In three layers.


def check_summary_of_matches(browser):
    whole = summary_rows(browser)
    find(browser, "^")
    assert sorted(summary_rows(browser)) == sorted(whole)
    find(browser, "café")
    assert {tuple(row[2:4]) for row in summary_rows(browser)} == {("1", ""), ("1", "1")}
    assert "caf" in follow(browser, NAME, "picknamesakes")
    assert browser.text("#count") == "1 of 1"
    clear_search(browser)
    find(browser, "milliseconds=1)")
    assert follow(browser, LONGEST, "picknamesakes").startswith("pick(milliseconds=1)")
    clear_search(browser)


def check_links_tell_namesakes_apart(browser):
    hints = re.findall(r"as in pick\((\w+)=", str(summary_rows(browser)))
    assert sorted(hints) == ["milliseconds", "path"]
    for column, start, count, line, layer in [
        (NAME, ("picknamesakes", "func", "2"), 2, "pick(milliseconds=1)", "func"),
        (NAME, ("picknamesakes", "func", "4"), 4, 'pick(path="caf', "func"),
        (NAME, ("accesslibc.so.6", "lib"), 4, 'access("caf', "lib"),
        (FAILED, ("write", "syscall"), 1, "write(-1", "syscall"),
    ]:
        assert follow(browser, column, *start).startswith(line)
        assert browser.text("#count") == f"1 of {count}"
        assert layer in browser.text("#details-facts")
        clear_search(browser)


def check_jump_and_callees(browser):
    find(browser, "café")
    clear_search(browser)
    assert follow(browser, LONGEST, "picknamesakes", "func", "2").startswith(
        "pick(milliseconds=30)"
    )
    assert saved_view(browser)["length"] > 30e6
    browser.press("ArrowUp")
    assert browser.text("#details-text").startswith("main(")
    callees = re.findall(r"(?m)^(pick|descend)\n(\d) call", browser.text("#details-callees"))
    assert sorted(callees) == [("descend", "1"), ("pick", "2"), ("pick", "4")]
    browser.evaluate("""[...document.querySelectorAll('#details-callees button')]
        .find(link => link.textContent == 'descend').click()""")
    assert browser.text("#details-text").startswith("descend(depth=3)")
    assert find(browser, "^descend") == "2 of 4"
    browser.press("Enter")
    browser.press("ArrowDown")
    assert browser.text("#details-text").startswith("descend(depth=0)")


def check_long_line_keeps_its_result(browser):
    result = "= -1 EBADF (Bad file descriptor)"
    assert find(browser, "<cut short>) = -1 EBADF").endswith(" of 2")
    assert browser.text("#details-text").endswith(f"xxx... <cut short>)\n{result}")
    assert browser.box("#details-text .bad")["bottom"] < browser.box("#details")["bottom"]
    browser.press("f")
    browser.settle()
    browser.hover((700, browser.box("#tracks")["top"] + RULER_AND_MARKS + 1.5 * ROW))
    assert browser.text("#tip p").endswith(f"xxx…) {result}")


def check_reload_keeps_the_view(browser):
    def seen():
        parts = [browser.text(part) for part in ("#count", "#only", "#details", "#flame-facts")]
        return parts, saved_view(browser), pixels(browser)

    clear_search(browser)
    find(browser, "F_OK")
    follow(browser, FAILED, "access", "syscall")
    for key in ("Enter", "s", "2", "ArrowDown", "Enter", "1"):
        browser.press(key)
    before = seen()
    browser.reload()
    wait_until_ready(browser)
    assert seen() == before
    rows = summary_rows(browser)
    saved_view(browser)
    browser.reload()
    wait_until_ready(browser)
    assert not browser.evaluate("document.getElementById('summary').hidden")
    assert summary_rows(browser) == rows


def check_command_is_whole(browser, words):
    browser.click("#commands-open")
    browser.evaluate("addEventListener('copy', () => window.copied = String(getSelection()))")
    button = "#commands-list li:last-child button"
    browser.evaluate(f"document.querySelector('{button}').scrollIntoView({{block: 'center'}})")
    browser.click(button)
    script = "printf '%s\\0' " + browser.evaluate("window.copied")
    read_back = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    assert read_back.decode(errors="surrogateescape").split("\0")[:-1] == words
    browser.press("Escape")


@pytest.mark.browser
def test_finding_ones_way_in_a_page(cli):
    words = [str(program("namesakes")), "", "it's", "a b", "é$x", "\\\n'\udcff7", "y" * 5000]
    words += map(str, range(100))
    inlined = r"strata: calls of .* that were inlined in namesakes are left out; .*\n"
    calls = page_of(cli, "--func --lib --trace=all -s 200000", *words, says=inlined)
    in_hex = page_of(cli, "--func --lib --trace=all -x", program("namesakes"), says=inlined)
    cli.raw("-f", "--trace=umask", "--save=run", "sh", "-c", '"$@"; :', "sh", *words)
    child = page_of(cli, "--load=run")
    threads = page_of(cli, "-f -e func=work", program("self-named"))
    with Browser() as browser:
        visit(browser, calls)
        check_summary_of_matches(browser)
        check_links_tell_namesakes_apart(browser)
        check_jump_and_callees(browser)
        check_escaped_strings_are_found(browser)
        check_long_line_keeps_its_result(browser)
        check_reload_keeps_the_view(browser)
        check_command_is_whole(browser, words)
        assert browser.errors == []

        visit(browser, in_hex)
        check_escaped_strings_are_found(browser)

        visit(browser, child)
        check_command_is_whole(browser, words)

        visit(browser, threads)
        for key in ("2", "ArrowDown"):
            browser.press(key)
        assert browser.text("#flame-facts").startswith("sleeper: 100.0%")
        assert browser.errors == []


@can_sample
@pytest.mark.browser
def test_links_to_samples(cli, folder):
    run = cli.raw("--sample", "--format=html", "-o", "page.html", program("namesakes"))
    assert run.status == 0
    with Browser() as browser:
        visit(browser, folder / "page.html")
        whole = summary_rows(browser)
        [spin] = [row for row in whole if row[0] == "spinnamesakes"]
        assert follow(browser, LONGEST, *spin).startswith("spin (sample)")
        assert follow(browser, NAME, *spin).startswith("spin (sample)")
        assert browser.text("#count") == f"1 of {spin[2]}"
        assert summary_rows(browser) == [spin]
        assert browser.errors == []


def test_a_limit_without_a_page_is_pointed_out(cli):
    assert "--html-limit has no effect" in cli.run("--html-limit=100", "true").stderr


@pytest.mark.browser
def test_pages_in_a_browser(cli, folder):
    (folder / COMMAND).symlink_to(program("markup"))
    whole = page_of(cli, "--func --trace=all --save=run", f"./{COMMAND}", WRITES)
    loaded = page_of(cli, "--load=run")
    thinned = page_of(cli, "--load=run --html-limit=1000")
    empty = page_of(cli, "--trace=mkdir", "true")
    saved = (folder / "run").read_bytes()
    (folder / "cut").write_bytes(saved[: len(saved) // 2])
    assert "cut short" in cli.raw("--load=cut", "--format=html", "-o", "cut.html").stderr
    assert loaded.read_bytes() == whole.read_bytes()
    with Browser() as browser:
        visit(browser, whole)
        assert browser.evaluate("document.getElementById('thinning').hidden")
        counts = summary_counts(browser)
        check_summary(browser)
        check_text_stays_text(browser, whole)
        check_search(browser)
        check_timeline(browser)
        check_flame(browser)
        assert (browser.errors, browser.requests) == ([], [whole.as_uri()])

        browser.prefer("dark")
        visit(browser, thinned)
        check_thinned(browser, counts)
        assert browser.evaluate("getComputedStyle(document.body).colorScheme") == "dark"
        browser.resize(360, 640)
        browser.settle()
        assert browser.evaluate("document.documentElement.scrollWidth") == 360
        assert browser.errors == []

        visit(browser, folder / "cut.html")
        assert browser.text("#losses").startswith("Events were lost in 1 place")
        assert find(browser, "^lost") == "1 of 1"

        visit(browser, empty)
        assert browser.text("#empty").startswith("This trace is empty")
