"""Two files that come with a repository's first revocation, so that no older release skips it.

A release that knows no revocations cannot be told about them. It can only be given something that
it refuses to read, with the reason in the words that it will quote. This release ignores both.

- Its `check` stops at a file among the custom rules that is no rule.
- Its `audit`, `agent trust` and `agent sync` stop at a statement about a path that is too deep.
  That statement is unsigned, and approves nothing.
"""

import hashlib
import json

from skillgate.core.layout import APPROVALS, REVOCATIONS_MARK

_WHY = "This repository has revocations, which need a newer skillgate. Upgrade skillgate."
_TOO_DEEP = 201
_NO_DIGEST = "0" * 64
_SUBJECT = {
    "name": _WHY + "/x" * _TOO_DEEP,
    "digest": {"sha256": _NO_DIGEST},
    "annotations": {
        "unit_type": "skill",
        "before": f"sha256:{_NO_DIGEST}",
        "decision": "reject",
        "note": "",
        "shown": {},
        "landed": "whole",
    },
}
_DOCUMENT = {
    "_type": "https://in-toto.io/Statement/v1",
    "subject": [_SUBJECT],
    "predicateType": "urn:skillgate:approval",
    "predicate": {"format": 2, "gate": "", "reviewer": "", "note": _WHY, "time": "", "nonce": ""},
}
# Repositories store these bytes under their hash, so they must never change.
_STATEMENT = json.dumps(_DOCUMENT).encode() + b"\n"
_NAME = hashlib.sha256(_STATEMENT).hexdigest()[:16]

STATEMENT_PATH = f"{APPROVALS}/{_NAME[:2]}/{_NAME}.json"
FILES = {REVOCATIONS_MARK: f"{_WHY}\n".encode(), STATEMENT_PATH: _STATEMENT}
