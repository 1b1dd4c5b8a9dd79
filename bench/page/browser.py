"""Headless Chromium, driven through its DevTools pipe with real mouse, touch and key events. tests/page uses it too."""

import base64
import json
import os
import select
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any, Dict, List, Optional, Sequence, Tuple

Point = Tuple[float, float]
CTRL, SHIFT = 2, 8
PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--remote-debugging-pipe", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


class Browser:
    """One tab. `errors` has what its scripts threw or logged, and `requests` the addresses that it asked for."""

    def __init__(self, folder: Path) -> None:
        # Chromium takes commands on descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", str(PROGRAM), *FLAGS,
             f"--user-data-dir={folder / 'profile'}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env={**os.environ, "HOME": str(folder), "TMPDIR": str(folder)}, start_new_session=True)
        self.errors: List[str] = []
        self.requests: List[str] = []
        self.unread, self.count, self.loads = b"", 0, 0
        self.session: Optional[str] = None
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def receive(self) -> Dict[str, Any]:
        assert self.process.stdout
        while b"\0" not in self.unread:
            is_ready = select.select([self.process.stdout], [], [], 200)[0]
            more = os.read(self.process.stdout.fileno(), 1 << 20) if is_ready else b""
            if not more:
                raise RuntimeError("Chromium does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message: Dict[str, Any] = json.loads(text)
        method, facts = message.get("method"), message.get("params", {})
        self.loads += method == "Page.loadEventFired"
        if method == "Runtime.exceptionThrown":
            self.errors.append(str(facts["exceptionDetails"].get("exception", {}).get("description"))[:300])
        elif method == "Log.entryAdded" and facts["entry"]["level"] == "error":
            self.errors.append(facts["entry"]["text"][:300])
        elif method == "Network.requestWillBeSent" and not facts["request"]["url"].startswith("data:"):
            self.requests.append(facts["request"]["url"])
        return message

    def call(self, method: str, **parameters: object) -> Dict[str, Any]:
        assert self.process.stdin
        self.count += 1
        session = {"sessionId": self.session} if self.session else {}
        self.process.stdin.write(json.dumps({"id": self.count, "method": method, "params": parameters,
                                             **session}).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.count:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        result: Dict[str, Any] = message["result"]
        return result

    def load(self, method: str, **parameters: object) -> None:
        before = self.loads
        self.call(method, **parameters)
        while self.loads == before:
            self.receive()

    def open(self, address: str, width: int = 1280, height: int = 900, touch: bool = False, dark: bool = False) -> None:
        self.load("Page.navigate", url="about:blank")
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=touch)
        self.call("Emulation.setTouchEmulationEnabled", enabled=touch, maxTouchPoints=2)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}])
        self.load("Page.navigate", url=address)

    def run(self, body: str) -> Any:
        """The body of an async function, which runs once the page has drawn what was due."""
        answer = self.call("Runtime.evaluate", awaitPromise=True, returnByValue=True, expression=f"""(async () => {{
            await new Promise((done) => requestAnimationFrame(() => setTimeout(done))); {body} }})()""")
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{answer['result'].get('description', '')[:300]}; earlier: {self.errors}")
        return answer["result"].get("value")

    def mouse(self, kind: str, point: Point, **more: object) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=point[0], y=point[1], **more)

    def drag(self, *points: Point, modifiers: int = 0) -> None:
        """With one point, a click."""
        self.mouse("Pressed", points[0], button="left", clickCount=1, modifiers=modifiers)
        for point in points[1:]:
            self.mouse("Moved", point, button="left", modifiers=modifiers)
        self.mouse("Released", points[-1], button="left", clickCount=1, modifiers=modifiers)

    def touch(self, *moments: Sequence[Point]) -> None:
        """Where the fingers are at each moment."""
        for at, fingers in enumerate(moments):
            self.call("Input.dispatchTouchEvent", type="touchMove" if at else "touchStart",
                      touchPoints=[{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def press(self, *keys: str) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text,
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def screenshot(self, path: Path) -> None:
        self.run("")
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
