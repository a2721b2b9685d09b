"""The system's headless Firefox, through WebDriver BiDi. Playwright would need its own patched build."""

import contextlib
import itertools
import json
import re
import shutil
import subprocess
import tempfile

import pytest

_KEYS = {"Enter": "\ue007", "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


class Tab:
    """`troubles` collects the page's errors."""

    def __init__(self, connection):
        self.troubles, self._connection, self._ids = [], connection, itertools.count()
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **parameters):
        self._connection.send(json.dumps({"id": next(self._ids), "method": method, "params": parameters}))
        while (message := json.loads(self._connection.recv(timeout=120)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.troubles.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, file, width=1280):
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": 900})
        self.send("browsingContext.navigate", context=self.context, url=file.as_uri(), wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

    def evaluate(self, script):
        expression, target = f"JSON.stringify({script}) ?? 'null'", {"context": self.context}
        answer = self.send("script.evaluate", expression=expression, target=target, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def point(self, selector, across=0.5, down=None, clicks=False):
        """`across` is a part of the element's width; `down` is in pixels, and its middle by default."""
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        box = self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect()")
        x, y = box["x"] + across * box["width"], box["y"] + (down or box["height"] / 2)
        click = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")] * clicks
        self._act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *click])

    def click(self, selector):
        self.point(selector, clicks=True)

    def press(self, selector, *keys):
        self.evaluate(f"document.querySelector({selector!r}).focus()")
        self._act(
            "key", [{"type": kind, "value": _KEYS.get(key, key)} for key in keys for kind in ("keyDown", "keyUp")]
        )

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])


@contextlib.contextmanager
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("firefox is not installed")
    client = pytest.importorskip("websockets.sync.client")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, "--headless", "--offline", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            try:
                found = (re.search(r"BiDi listening on (ws://\S+)", line) for line in process.stderr)
                address = next(filter(None, found))[1]
                options = {"proxy": None, "open_timeout": 120, "max_size": None, "ping_interval": None}
                with client.connect(f"{address}/session", **options) as connection:
                    yield Tab(connection)
            finally:
                process.terminate()
