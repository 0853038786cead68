"""A real server in a process of its own, and a passkey in software that can be made to lie."""

import base64
import hashlib
import html
import json
import os
import re
import shlex
import subprocess
import sys
from urllib.parse import quote

import httpx
import pexpect
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from skillgate.core.approval import passkey
from skillgate.core.approval.reviewers import Signer
from tests.support import eventually

CAROL = "carol@example.com"


class Served:
    """`address` is the first line of output, and `origin` is where the server listens."""

    def __init__(self, folder, port, *arguments):
        self.folder, self.arguments = folder, [*map(str, arguments), "--port", str(port)]
        self.origin = f"http://localhost:{port}"
        self.start()

    def start(self):
        command = [sys.executable, "-m", "skillgate", *self.arguments]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        lines = (self.process.stdout.readline() for _ in range(self.arguments.count("--invite")))
        self.invitations = [line.split()[-1] for line in lines]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def restart(self):
        self.kill()
        self.start()


class Visitor:
    """Speaks to a server as its page does. With a passkey, it signs in first."""

    def __init__(self, server, key=None):
        self.origin, self.key, self.cookies = server.origin, key, httpx.Cookies()
        if key:
            signed_in = self.post("/sign-in", **self.answer(self.post("/challenge")))
            assert signed_in.is_success, signed_in.text

    def _send(self, method, path, **options):
        with httpx.Client(cookies=self.cookies, timeout=90, verify=False) as client:
            response = client.request(method, self.origin + path, follow_redirects=True, **options)
            self.cookies = client.cookies
        return response

    def get(self, path="/", **options):
        return self._send("GET", path, **options)

    def post(self, path, **body):
        return self._send("POST", path, content=json.dumps(body), headers={"Origin": self.origin})

    def inbox(self):
        return eventually(lambda: 'data-unrated="0"' in (page := self.get().text) and page)

    def page(self, name="change"):
        return self.get(f"/review?name={quote(os.fsencode(name))}").text

    def answer(self, asked, key=None, **lies):
        assert asked.is_success, asked.text
        challenge = base64.b64decode(asked.json()["challenge"])
        assertion = (key or self.key).assertion(challenge, self.origin, **lies)
        return {"ticket": asked.json()["ticket"], "assertion": list(map(encoded, assertion))}

    def prepare(self, page=None, decision="approve", **by_name):
        """Choose on a page: `decision` for each change, unless its folder's name is given."""
        offers = offers_on(page or self.page())
        choices = {
            id: {"decision": by_name.get(offer["name"].rpartition("/")[2], decision)}
            for offer in offers
            for id in offer["ids"]
        }
        entries = sorted({offer["entry"] for offer in offers})
        return self.post("/prepare", entries=entries, shown=list(choices), choices=choices)

    def signed(self, page=None, **options):
        """The body of a request to accept."""
        return self.answer(self.prepare(page), **options)

    def decide(self, page=None, decision="approve", **by_name):
        asked = self.prepare(page, decision, **by_name)
        return self.post("/accept", **self.answer(asked)) if asked.is_success else asked

    def enrol(self, link, key, **lies):
        trial = self.answer(self.post("/challenge"), key, **lies)
        return self.post("/enrol", secret=secret_of(link), key=encoded(key.spki), trial=trial)

    def invitation(self, link):
        return self.post("/invitation", secret=secret_of(link)).json()


def secret_of(link):
    return link.partition("#")[2].removeprefix("link=")


def offers_on(page):
    return [json.loads(html.unescape(each)) for each in re.findall(r"data-offer='(.*?)'", page)]


def words_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<.*?>", "", page)).split())


def run_admission(commands, folder, key):
    """Run what an enrolment's page says to, at a terminal, and approve."""
    for command in commands:
        if command.startswith("git"):
            subprocess.run(shlex.split(command), cwd=folder, check=True, capture_output=True)
            continue
        arguments = ["-m", *shlex.split(command)]
        arguments += [] if "check" in arguments else ["--key", str(key.private)]
        terminal = pexpect.spawn(
            sys.executable, arguments, cwd=folder, timeout=90, dimensions=(500, 200)
        )
        while terminal.expect([pexpect.EOF, r"\[a\]pprove"]):
            terminal.sendline("a")
        terminal.close()
        assert terminal.exitstatus == 0, terminal.before


def encoded(content):
    return base64.b64encode(content).decode()


class Passkey:
    def __init__(self, name=CAROL):
        self.name, self._private = name, ec.generate_private_key(ec.SECP256R1())
        self.spki = self._private.public_key().public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        self.public = passkey.public_key(self.spki, "localhost")

    def line(self):
        return f"{Signer(self.name, self.public)}\n"

    def assertion(self, challenge, asking, flags=0x1D, sorts_fields=False, **client):
        challenge = base64.urlsafe_b64encode(challenge).decode().rstrip("=")
        client = {"type": "webauthn.get", "challenge": challenge, "origin": asking, **client}
        written = json.dumps(client, separators=(",", ":"), sort_keys=sorts_fields)
        return self.sign(written.encode(), flags)

    def sign(self, client_data, flags):
        data = hashlib.sha256(b"localhost").digest() + bytes([flags, 0, 0, 0, 1])
        signed = data + hashlib.sha256(client_data).digest()
        signature = self._private.sign(signed, ec.ECDSA(hashes.SHA256()))
        return passkey.Assertion(data, client_data, signature)
