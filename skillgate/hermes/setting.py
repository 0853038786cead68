"""The effective `write_approval` of a Hermes home, and what a report says of it."""

from dataclasses import dataclass
from typing import Literal

from skillgate.core.model import EnvironmentCheck

_WARNING = (
    "Warning: skills.write_approval is off in the Hermes home on this machine. "
    "To hold on that, name the home with --hermes-home or in the policy."
)
_NO_HOME = "No Hermes home was found, so skills.write_approval was not checked."


@dataclass(frozen=True)
class WriteApproval:
    """The value that Hermes would use, and where it comes from."""

    state: Literal["on", "off", "not_checked"]
    source: str
    reason: str
    fix: str = ""
    required: bool = False  # the home was named, so anything but "on" holds
    profile: str | None = None
    hermes_version: str | None = None

    def as_check(self) -> EnvironmentCheck:
        """Present the setting of the `skills` section to a report."""
        return EnvironmentCheck(
            key="write_approval",
            name="skills.write_approval",
            state=self.state,
            source=self.source,
            reason=self.reason,
            fix=self.fix,
            required=self.required,
            details={"profile": self.profile, "hermes_version": self.hermes_version},
            summary=self._summary(),
            hold=self._hold(),
            warning=_WARNING if self.state == "off" and not self.required else "",
        )

    def _summary(self) -> str:
        if self.state == "not_checked" and not (self.required or self.fix):
            return _NO_HOME  # The JSON and the evidence sheet give the path that was tried.
        state = self.state.replace("_", " ")
        source = f" ({self.source})" if self.source not in ("", "none") else ""
        reason = self.reason.removeprefix(f"skills.write_approval is {state}.").strip()
        return f"skills.write_approval: {state}{source}. {reason}".rstrip()

    def _hold(self) -> str:
        if self.state == "on" or not self.required:
            return ""
        state = "is off" if self.state == "off" else "could not be checked"
        return f"skills.write_approval {state} in the named Hermes home. {self.fix}".strip()
