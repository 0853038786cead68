"""A ledger that holds a policy or a reviewer list in another encoding than UTF-8."""

import pytest


@pytest.mark.parametrize("codec", ["utf-16", "latin-1"])
def test_it_cannot_be_signed_today_and_still_guards_if_it_was(home, monkeypatch, codec):
    for name in "skillgate/policy.toml", "skillgate/allowed_signers":
        home.write({name: f"# Geprüft\n{home.text(name)}".encode(codec)})
    assert "policy.toml, line 1: this is not UTF-8" in home.approve().err

    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("skillgate.core.analyser._require_utf_8", lambda _: None)
        assert home.approve().status == 0
    home.turn()
    assert "held" in home.reword()
    assert home.approve().status == 0
    home.ok("verify")
