"""Headless Firefox, driven through Marionette, with the methods of tests/report/browser.py."""

import json
import socket
import subprocess
from contextlib import suppress

from tests.report.browser import MIDDLE_OF
from tests.support import eventually

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # Names under localhost need no look-up.
    "app.update.disabledForTesting": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "security.webauth.webauthn_enable_softtoken": True,
    "security.webauth.webauthn_enable_usbtoken": False,
    "security.webauthn.allow_with_certificate_override": True,
}
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Firefox:
    def __init__(self, program, profile):
        profile.mkdir()
        lines = (
            f'user_pref("{key}", {json.dumps(value)});\n' for key, value in PREFERENCES.items()
        )
        (profile / "user.js").write_text("".join(lines))
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
        )
        announced = profile / "MarionetteActivePort"
        port = eventually(lambda: announced.exists() and announced.read_text())
        with socket.create_connection(("127.0.0.1", int(port)), 90) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession", acceptInsecureCerts=True)

    def close(self):
        self.stream.close()
        self.process.terminate()
        self.process.wait(60)

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox stopped"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        assert not error, error
        return result

    def open(self, place, width=1280, height=800):
        self.call("WebDriver:SetWindowRect", width=width, height=height)
        self.call("WebDriver:Navigate", url=place)

    def evaluate(self, expression):
        with suppress(AssertionError):  # The page may have been replaced meanwhile.
            return self._run(expression)
        return self._run(expression)

    def _run(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    def click(self, selector):
        x, y = map(int, self.evaluate(f"({MIDDLE_OF})({json.dumps(selector)})"))
        steps = [{"type": "pointerMove", "x": x, "y": y}]
        steps += [{"type": type, "button": 0} for type in ("pointerDown", "pointerUp")]
        self.call(
            "WebDriver:PerformActions", actions=[{"type": "pointer", "id": "m", "actions": steps}]
        )

    def type(self, selector, text):
        self.click(selector)
        steps = [{"type": type, "value": key} for key in text for type in ("keyDown", "keyUp")]
        self.call(
            "WebDriver:PerformActions", actions=[{"type": "key", "id": "k", "actions": steps}]
        )
        # Firefox scrolls to the caret in the next frame, which would move the next click's target.
        self.evaluate(TWO_FRAMES)

    def shows(self, text):
        return eventually(lambda: text in (self.evaluate("document.body?.innerText") or ""), 60)

    def add_authenticator(self):
        abilities = ("hasResidentKey", "hasUserVerification", "isUserVerified", "isUserConsenting")
        options = {"protocol": "ctap2", "transport": "internal", **dict.fromkeys(abilities, True)}
        return self.call("WebAuthn:AddVirtualAuthenticator", **options)
