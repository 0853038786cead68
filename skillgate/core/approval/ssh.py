"""Signatures, made and checked by OpenSSH's own ssh-keygen."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from skillgate.core.approval.reviewers import NAMESPACE, PublicKey, Signer
from skillgate.core.errors import SigningError
from skillgate.core.scratch import scratch_folder

_KEY_FILE_BYTES = 65_536
_KEYGEN_HINT = "If you have no key yet, make one with `skillgate reviewer keygen`."


class SigningKey(NamedTuple):
    """A key that ssh-keygen can be asked to sign with."""

    public: PublicKey
    file: Path | None  # None for a key that only ssh-agent holds

    @classmethod
    def find(cls, name: str) -> Self:
        """Find a key by its private or public file, or written out as in user.signingkey."""
        if literal := PublicKey.parse(name.removeprefix("key::")):
            return cls(literal, None)
        file = Path(name).expanduser()
        if public := PublicKey.parse(_read(file)):
            return cls(public, file)
        derived = _run("-y", "-P", "", "-f", str(file)).stdout.decode(errors="replace")
        beside = Path(f"{file}.pub")
        if public := PublicKey.parse(derived or (_read(beside) if beside.exists() else "")):
            return cls(public, file)
        raise SigningError(
            f"{file} is not an OpenSSH key that can be used.",
            f"A private key needs mode 600, and its .pub file beside it. {_KEYGEN_HINT}",
        )

    @property
    def unprotected_file(self) -> Path | None:
        """The private key file, if any program of this user could sign with it unasked."""
        if self.file is None or self.public.type.startswith("sk-"):
            return None
        private = self.file.with_suffix("") if self.file.suffix == ".pub" else self.file
        return private if _run("-y", "-P", "", "-f", str(private)).returncode == 0 else None

    def sign(self, message: bytes) -> bytes:
        """Return the key's signature of a message. ssh-keygen may ask for a passphrase."""
        with scratch_folder() as scratch:
            file = self.file or Path(scratch, "agent-key.pub")
            if self.file is None:
                file.write_text(f"{self.public}\n", "ascii")
            # As a file, the message leaves the terminal free for a passphrase or a touch.
            statement = Path(scratch, "statement")
            statement.write_bytes(message)
            done = _run("-Y", "sign", "-n", NAMESPACE, "-f", str(file), str(statement), stdin=None)
            if done.returncode:
                raise SigningError(
                    f"ssh-keygen cannot sign with {self.file or 'that key'}: {_complaint(done)}.",
                    "Give the private key with --key, or load it with `ssh-add`.",
                )
            return Path(f"{statement}.sig").read_bytes()


def read_public_key(name: str) -> PublicKey:
    """Return the public key of a private or public key file."""
    return SigningKey.find(name).public


def verify(message: bytes, signature: bytes, signers: Sequence[Signer]) -> str | None:
    """Return None if one of these keys made the signature, and otherwise the reason why not.

    Keys are checked at the present time. A time from the signer could revive an expired one.
    """
    with scratch_folder() as scratch:
        allowed, detached = Path(scratch, "allowed_signers"), Path(scratch, "signature")
        # A fixed principal keeps the name, which the statement supplied, off the command line.
        lines = (f"{Signer('reviewer', signer.key, signer.options)}\n" for signer in signers)
        allowed.write_bytes("".join(lines).encode())
        detached.write_bytes(signature)
        done = _run(
            "-Y", "verify", "-n", NAMESPACE, "-I", "reviewer", "-f", str(allowed),
            "-s", str(detached), stdin=message,
        )  # fmt: skip
    if done.returncode == 0 and done.stdout.startswith(b"Good "):
        return None
    complaint = _complaint(done)
    if "expired" in complaint:
        return "the key has expired"
    if "not yet valid" in complaint:
        return "the key is not valid yet"
    if "incorrect signature" in complaint:
        return "the statement was edited after it was signed"
    return "it is not signed with a key listed for this reviewer"


def generate(file: Path, comment: str, *, ask_passphrase: bool) -> None:
    """Make an Ed25519 key pair at `file` and `file`.pub."""
    passphrase = () if ask_passphrase else ("-N", "")
    arguments = ("-q", "-t", "ed25519", "-C", comment, "-f", str(file), *passphrase)
    if (done := _run(*arguments, stdin=None if ask_passphrase else b"")).returncode:
        raise SigningError(
            f"ssh-keygen could not make {file}: {_complaint(done)}.", "Choose another path."
        )


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return stream.read(_KEY_FILE_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SigningError(
            f"The key file {file} is not UTF-8.",
            "Save it again as UTF-8, or name the file that ssh-keygen wrote.",
        ) from None
    except OSError as error:
        raise SigningError(
            f"Could not read the key {file}: {error.strerror}.", _KEYGEN_HINT
        ) from error


def _run(*arguments: str, stdin: bytes | None = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", *arguments], input=stdin, capture_output=True)
    except OSError as error:
        raise SigningError(
            f"Could not run ssh-keygen: {error.strerror}.", "Install OpenSSH 8.7 or later."
        ) from error


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join(done.stderr.decode(errors="replace").split()).rstrip(".")
