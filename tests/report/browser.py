"""Headless Chromium, driven through its debugging pipe."""

import base64
import json
import os
import select
import subprocess

from tests.support import eventually

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe"
)
MIDDLE_OF = """(selector) => {
  const element = document.querySelector(selector);
  if (!element.closest(".tools, .floating")) element.scrollIntoView({ block: "center" });
  const box = element.getClientRects()[0];
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""


class Browser:
    def __init__(self, program, profile, *more_flags):
        flags = [*FLAGS.split(), *more_flags, f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.events, self.unread, self.sent, self.session = [], b"", 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        self.process.wait(30)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 90)[0], "Chromium did not answer"
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium stopped"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.sent:
            pass
        if "navigated" in str(message.get("error")) and method == "Runtime.evaluate":
            return self.call(method, **params)
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, place, width=1280, height=800, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[preference])
        self.events.clear()
        went = self.call("Page.navigate", url=place if isinstance(place, str) else place.as_uri())
        while "loaderId" in went and not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def click(self, selector):
        """With the mouse, so that the focus moves and a covered button is not pressed."""
        x, y = self.evaluate(f"({MIDDLE_OF})({json.dumps(selector)})")
        for type in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=type, x=x, y=y, button="left", clickCount=1)

    def type(self, selector, text):
        self.click(selector)
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def shows(self, text):
        """Waits for it, through any reload."""
        return eventually(lambda: text in (self.evaluate("document.body?.innerText") or ""), 60)

    def add_authenticator(self):
        self.call("WebAuthn.enable")
        abilities = dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified"), True)
        options = {"protocol": "ctap2", "transport": "internal", **abilities}
        return self.call("WebAuthn.addVirtualAuthenticator", options=options)

    def press(self, keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key)
