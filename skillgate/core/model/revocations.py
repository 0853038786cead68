"""The revocations in force, as a plain value. `core/standing.py` says what follows from them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from skillgate.core.model.change import Snapshot, Unit, UnitType

_FORMAT = 1


@dataclass(frozen=True)
class Fall:
    """Why a version is revoked."""

    id: str  # of the revocation
    by: str  # who signed it
    note: str  # their reason
    approvals_of: str = ""  # the reviewer whose approvals it takes back, if it is of that kind
    through: str = ""  # the revoked digest that this version is a step from, if that is why
    path: str = ""  # where the version was first seen
    is_file: bool = False  # whether it is a single file, whose name is part of its digest

    def of(self, unit: Unit, through: str = "") -> Self:
        """Return the same cause, as it applies to a version of a unit."""
        return replace(self, path=unit.path, is_file=unit.type is UnitType.SUPPORT, through=through)

    @property
    def reason(self) -> str:
        """A clause, to follow "because", that says who revoked the version, and why."""
        if self.approvals_of:
            what = f"it rests on an approval by {self.approvals_of}, which {self.by} revoked"
        elif self.through:
            what = f"it builds on a version that {self.by} revoked"
        else:
            what = f"{self.by} revoked it"
        return f'{what} (revocation {self.id}: "{self.note}")'


@dataclass(frozen=True)
class Revocations:
    """Fallen versions by their digest, under whatever name or path they turn up.

    `Register.revocations` gives those that statements name. `Evidence.revocations` and
    `Audit.revocations` add all that fall with them. `a | b` joins those of two gates.
    """

    fallen: Mapping[str, Fall] = field(default_factory=dict)
    # Approvals that no longer count, by `Approval.path`. They mean nothing in another store.
    approvals: Mapping[str, Fall] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.fallen or self.approvals)

    def __or__(self, other: "Revocations") -> "Revocations":
        return Revocations({**other.fallen, **self.fallen}, {**other.approvals, **self.approvals})

    def of(self, version: Snapshot) -> Fall | None:
        """Return why a version is revoked, or None if it is not."""
        if fall := self.fallen.get(version.digest) or self._of_a_file_in(version):
            return fall
        if len(version.files) != 1:
            return None
        for name in self._file_names:
            renamed = Snapshot("", (replace(version.files[0], path=name),))
            if renamed.digest in self.fallen:
                return self.fallen[renamed.digest]
        return None

    def _of_a_file_in(self, version: Snapshot) -> Fall | None:
        """Return why a folder is revoked, if it holds a file that was revoked in such a folder.

        A repository gates a file of an exempt skill by itself. An agent takes that folder whole.
        """
        folder = version.root.rpartition("/")[2]
        for path in self._file_paths:
            steps = path.split("/")
            names = ("/".join(steps[n + 1 :]) for n, step in enumerate(steps) if step == folder)
            for name in version.by_name.keys() & names:
                file = version.by_name[name]
                alone = Snapshot("", (replace(file, path=name.rpartition("/")[2]),))
                if alone.digest in self.fallen:
                    return self.fallen[alone.digest]
        return None

    @cached_property
    def _file_paths(self) -> list[str]:
        return sorted({fall.path for fall in self.fallen.values() if fall.is_file})

    @cached_property
    def _file_names(self) -> list[str]:
        return sorted({path.rpartition("/")[2] for path in self._file_paths})

    def to_json(self) -> dict[str, Any]:
        """Return the fallen versions in a form that `json.dumps` takes."""
        fallen = {digest: asdict(fall) for digest, fall in sorted(self.fallen.items())}
        return {"format": _FORMAT, "fallen": fallen}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read what `to_json` gave. Raises ValueError if it is anything else."""
        try:
            if stored["format"] == _FORMAT:
                return cls({digest: Fall(**fall) for digest, fall in stored["fallen"].items()})
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError("the list of revoked versions is damaged") from error
        raise ValueError("the list of revoked versions needs a newer skillgate")
