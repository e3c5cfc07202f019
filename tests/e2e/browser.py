"""Headless Chromium, driven by the DevTools protocol over a pair of pipes.

    with Browser() as browser:                  # skips the test if there is no Chromium
        browser.open(path.as_uri())
        browser.wait_for("document.title == 'ready'")
        browser.click("#search")
        browser.type("openat")
        browser.press("Enter")
        assert browser.text("#count") == "1 of 3"
        assert browser.errors == []

A *place* is a CSS selector, which stands for the middle of its element, or an (x, y) pair.
$CHROMIUM names the browser.
"""

import base64
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time

from needs import missing

PATIENCE_S = 90
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36}
KEY_CODES |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8


class Browser:
    """One tab. `errors` and `requests` are those of the page that was opened last."""

    def __init__(self, *flags, width=1280, height=800):
        binary = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        if not binary:
            missing("chromium: install it, or name it in $CHROMIUM")
        self._profile = tempfile.mkdtemp(prefix="strata-browser-")
        command = [binary, *FLAGS, *flags, f"--user-data-dir={self._profile}"]
        if os.geteuid() == 0:
            command.append("--no-sandbox")  # It does not start otherwise.
        # Chromium reads descriptor 3 and writes descriptor 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._unread, self._last_id, self._session, self._loaded = b"", 0, None, set()
        self.errors, self.requests = [], []
        try:
            self._open_tab()
            self.resize(width, height)
        except BaseException:
            self.close()
            raise

    def _open_tab(self):
        tab = self.send("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.send("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")
        self.send("Page.setLifecycleEventsEnabled", enabled=True)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        shutil.rmtree(self._profile, ignore_errors=True)

    def send(self, method, **parameters):
        """The result of one command of the protocol."""
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": parameters}
        if self._session:
            command["sessionId"] = self._session
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._last_id:
            pass
        assert "error" not in answer, f"{method}: {answer['error']}"
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._process.stdout], [], [], PATIENCE_S)
            assert ready, f"Chromium said nothing for {PATIENCE_S} s"
            more = os.read(self._process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        self._note(message.get("method"), message.get("params"))
        return message

    def _note(self, event, facts):
        if event == "Page.lifecycleEvent" and facts["name"] == "load":
            self._loaded.add(facts["loaderId"])
        elif event == "Network.requestWillBeSent":
            self.requests.append(facts["request"]["url"])
        elif event == "Runtime.exceptionThrown":
            self.errors.append(describe_exception(facts["exceptionDetails"]))
        elif event == "Runtime.consoleAPICalled" and facts["type"] == "error":
            words = (word.get("value", word.get("description")) for word in facts["args"])
            self.errors.append(" ".join(map(str, words)))
        elif event == "Log.entryAdded" and facts["entry"]["level"] == "error":
            self.errors.append(facts["entry"]["text"])

    def open(self, url):
        self._load("about:blank")  # A change of fragment alone loads nothing.
        self.errors, self.requests = [], []
        self._load(url)

    def reload(self):
        known = len(self._loaded)
        self.send("Page.reload")
        while len(self._loaded) == known:
            self._receive()

    def _load(self, url):
        """Waits for this very document: word of an earlier one may come late."""
        outcome = self.send("Page.navigate", url=url)
        assert "errorText" not in outcome, f"{url}: {outcome['errorText']}"
        while outcome["loaderId"] not in self._loaded:
            self._receive()

    def evaluate(self, expression):
        """The value of a JavaScript expression, or of the promise that it gives."""
        outcome = self.send(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in outcome, describe_exception(outcome["exceptionDetails"])
        return outcome["result"].get("value")

    def wait_for(self, expression):
        """The expression's value, once that is true."""
        deadline = time.monotonic() + PATIENCE_S
        while not (value := self.evaluate(expression)):
            assert time.monotonic() < deadline, f"never true: {expression}; errors: {self.errors}"
            time.sleep(0.03)
        return value

    def settle(self):
        """Waits until what the page has asked to draw is drawn."""
        self.evaluate("new Promise(go => requestAnimationFrame(() => requestAnimationFrame(go)))")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText")

    def box(self, selector):
        """A dictionary with left, top, width, height, right and bottom."""
        element = f"document.querySelector({json.dumps(selector)})"
        return self.evaluate(f"{element}.getBoundingClientRect().toJSON()")

    def _point(self, place):
        if not isinstance(place, str):
            return place
        box = self.box(place)
        return box["left"] + box["width"] / 2, box["top"] + box["height"] / 2

    def _mouse(self, action, place, **more):
        x, y = self._point(place)
        self.send("Input.dispatchMouseEvent", type=action, x=x, y=y, **more)

    def hover(self, place):
        self._mouse("mouseMoved", place)

    def click(self, place):
        point = self._point(place)
        self._mouse("mousePressed", point, button="left", clickCount=1)
        self._mouse("mouseReleased", point, button="left", clickCount=1)

    def drag(self, start, end):
        self._mouse("mousePressed", start, button="left", clickCount=1)
        self._mouse("mouseMoved", end, button="left")
        self._mouse("mouseReleased", end, button="left", clickCount=1)

    def wheel(self, place, down):
        self._mouse("mouseWheel", place, deltaX=0, deltaY=down)

    def type(self, text):
        self.send("Input.insertText", text=text)

    def press(self, key, shift=False):
        """`key` is a character, or one of KEY_CODES."""
        facts = {"key": key, "modifiers": SHIFT if shift else 0}
        facts["windowsVirtualKeyCode"] = KEY_CODES.get(key) or ord(key.upper())
        text = "\r" if key == "Enter" else "" if key in KEY_CODES else key
        self.send("Input.dispatchKeyEvent", type="keyDown", text=text, **facts)
        self.send("Input.dispatchKeyEvent", type="keyUp", **facts)

    def resize(self, width, height, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        self.send("Emulation.setDeviceMetricsOverride", mobile=False, **size)

    def prefer(self, color_scheme):
        feature = {"name": "prefers-color-scheme", "value": color_scheme}
        self.send("Emulation.setEmulatedMedia", features=[feature])

    def screenshot(self):
        """The bytes of a PNG."""
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])


def describe_exception(details):
    return details.get("exception", {}).get("description", details["text"])
