"""A Git server on loopback, which is also the proxy for every HTTPS address.

As a proxy it connects to nothing: it answers for each host itself. So the real installers, some of
which know only GitHub, get real Git and a stand-in for the part of GitHub's API that they use.
"""

import base64
import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support import Repo

HOSTS = ("git.example.com", "other.example.com", "github.com", "api.github.com")


def make_certificate(folder):
    names = ",".join(f"DNS:{host}" for host in HOSTS)
    command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=Test"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-addext", f"subjectAltName={names}", "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


class Hosting(ThreadingHTTPServer):
    def __init__(self, top, certificates):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.top, self.certificate = top, certificates / "cert.pem"
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.certificate, certificates / "key.pem")
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.requests = []  # the host, path and Authorization header of each
        self.answers = {}  # by the start of a path: a status and headers, or a function to call
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def repository(self, name):
        """Make the repository OWNER/NAME, which every host has."""
        return Repo(self.top / name)

    def environment(self):
        trust = ("GIT_SSL_CAINFO", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
        proxies = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
        return {
            **dict.fromkeys(trust, str(self.certificate)),
            **dict.fromkeys(proxies, self.address),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
        }

    def handle_error(self, *_):
        """A client that hangs up is no fault here."""


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        if self.path.partition(":")[0] not in HOSTS:
            self.send_error(502)
            return
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
            _Handler(inner, self.client_address, self.server)

    def do_GET(self):
        host, url = self.headers["Host"], urlsplit(self.path)
        self.server.requests.append((host, url.path, self.headers["Authorization"]))
        for start, answer in self.server.answers.items():
            if url.path.startswith(start) and (
                sent := answer(self) if callable(answer) else answer
            ):
                self._send(*sent)
                return
        if host == "api.github.com":
            self._api(unquote(url.path), parse_qs(url.query))
        else:
            self._git(url)

    def do_POST(self):
        self.do_GET()

    def _send(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _git(self, url):
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.top),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": url.path.replace(".git/", "/", 1),
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        done = subprocess.run(
            ["git", "http-backend"], input=sent, env=variables, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._send(int(headers.pop("Status", "200")[:3]), headers, body)

    def _api(self, path, query):
        _, _, owner, name, *rest = [*path.split("/"), "", "", ""]
        try:
            answer = _GitHub(self.server.top / owner / name).get("/".join(rest).strip("/"), query)
        except (OSError, LookupError, subprocess.CalledProcessError):
            self._send(404, {"Content-Type": "application/json"}, b'{"message": "Not Found"}')
            return
        if "raw" in self.headers.get("Accept", "") and "content" in answer:
            self._send(200, body=base64.b64decode(answer["content"]))
        else:
            self._send(200, {"Content-Type": "application/json"}, json.dumps(answer).encode())

    def log_message(self, *_):
        pass


class _GitHub:
    """Answers for one repository. Its latest release is the tag that the file RELEASE names."""

    def __init__(self, top):
        self.top = top

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.top, stderr=subprocess.DEVNULL)

    def id(self, name):
        return self.git("rev-parse", "--verify", name).decode().strip()

    def blob(self, name):
        content = base64.b64encode(self.git("cat-file", "blob", name)).decode()
        return {"sha": self.id(name), "encoding": "base64", "content": content}

    def get(self, path, query):
        match path.split("/"):
            case [""]:
                self.id("main")
                return {"default_branch": "main", "visibility": "public"}
            case ["releases", "latest"]:
                return {"tag_name": (self.top / ".git/RELEASE").read_text()}
            case ["git", "ref" | "refs", *ref]:
                return {"object": {"sha": self.id("/".join(["refs", *ref])), "type": "commit"}}
            case ["commits", *name]:
                return {"sha": self.id("/".join(name))}
            case ["git", "blobs", name]:
                return self.blob(name)
            case ["contents", *file]:
                return self.blob(f"{query.get('ref', ['main'])[0]}:{'/'.join(file)}")
            case ["git", "trees", name]:
                depth = ["-r", "-t"] if "recursive" in query else []
                rows = self.git("ls-tree", "-z", *depth, name).decode().split("\0")[:-1]
                fields = (row.replace("\t", " ", 1).split(" ", 3) for row in rows)
                tree = [dict(zip(("mode", "type", "sha", "path"), f, strict=True)) for f in fields]
                return {"sha": self.id(name), "tree": tree, "truncated": False}
        raise LookupError(path)
