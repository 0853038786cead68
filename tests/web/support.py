"""A real server in a process of its own, and a passkey in software that can be made to lie."""

import base64
import hashlib
import json
import re
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from skillgate.core.approval import passkey
from skillgate.core.approval.reviewers import Signer

CAROL = "carol@example.com"


class Served:
    def __init__(self, folder, *arguments):
        command = [sys.executable, "-m", "skillgate", *map(str, arguments)]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        lines = (self.process.stdout.readline() for _ in range(arguments.count("--invite")))
        self.invitations = [line.split()[-1] for line in lines]
        self.origin = f"http://{urlsplit(self.address).netloc}"

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def get(self, path="", **options):
        return httpx.get(self.address + path, timeout=90, **options)

    def post(self, path, base=None, **body):
        headers = {"Origin": self.origin}
        return httpx.post((base or self.address) + path, json=body, headers=headers, timeout=90)

    def view(self, name="change"):
        """The ticket of a page, and the ids that it offers."""
        page = self.get("review", params={"name": name}).text
        ids = re.findall(r'name="(\w{32})" value="reject"', page)
        return re.search(r'data-view="([^"]+)"', page)[1], ids

    def prepare(self, key, view, decision="approve"):
        decisions = dict.fromkeys(view[1], decision)
        return self.post("prepare", view=view[0], reviewer=key.name, decisions=decisions)

    def signed(self, key, view=None, **lies):
        """The body of a request to accept."""
        asked = self.prepare(key, view or self.view()).json()
        assertion = key.assertion(base64.b64decode(asked["challenge"]), self.origin, **lies)
        return {"ticket": asked["ticket"], "assertion": [encoded(part) for part in assertion]}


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

    def assertion(self, challenge, asking, flags=0x1D, **client):
        challenge = base64.urlsafe_b64encode(challenge).decode().rstrip("=")
        client = {"type": "webauthn.get", "challenge": challenge, "origin": asking, **client}
        return self.sign(json.dumps(client, separators=(",", ":")).encode(), flags)

    def sign(self, client_data, flags):
        data = hashlib.sha256(b"localhost").digest() + bytes([flags, 0, 0, 0, 1])
        signed = data + hashlib.sha256(client_data).digest()
        signature = self._private.sign(signed, ec.ECDSA(hashes.SHA256()))
        return passkey.Assertion(data, client_data, signature)
