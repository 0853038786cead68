"""A real HAProxy, which ends HTTPS on loopback and passes requests to the review server."""

import base64
import hashlib
import os
import shutil
import socket
import subprocess

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support import eventually, free_port, require

HOST = "review.localhost"  # Browsers take each name under localhost to be loopback.
SETTINGS = """
global
  maxconn 100
listen review
  mode http
  timeout connect 5s
  timeout client 90s
  timeout server 90s
  bind 127.0.0.1:{port} ssl crt {certificate} alpn h2,http/1.1
  server skillgate 127.0.0.1:{target}
"""


class Proxy:
    def __init__(self, folder, target):
        program = shutil.which("haproxy", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        require(program, "HAProxy")
        self.port, certificate = free_port(), folder / "proxy.pem"
        self.url = f"https://{HOST}:{self.port}"
        make = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        names = "-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST}"
        files = "-out", certificate, "-keyout", f"{certificate}.key"
        subprocess.run([*make.split(), *names, *files], check=True, capture_output=True)
        key = x509.load_pem_x509_certificate(certificate.read_bytes()).public_key()
        spki = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.key_hash = base64.b64encode(hashlib.sha256(spki).digest()).decode()

        settings = folder / "haproxy.cfg"
        settings.write_text(SETTINGS.format(port=self.port, certificate=certificate, target=target))
        self.process = subprocess.Popen([program, "-db", "-f", settings])
        eventually(self._listens, 30)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def close(self):
        self.process.terminate()
        self.process.wait(30)
