"""What a report shows of a scan."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from skillgate.core.model import Severity
from skillgate.core.model.scan import Form, Scan, Scanned, Step
from skillgate.report.inventory import Filter

# A repository's instructions can lead to hundreds of files, which would bury its skills.
_FILES_LISTED = 5


@dataclass(frozen=True)
class View:
    scan: Scan
    only: Filter
    units: tuple[Scanned, ...]  # those that the filter lets through
    fail_on: Severity | None = None
    steps: tuple[Step, ...] = ()

    @classmethod
    def of(cls, scan: Scan, only: Filter, fail_on: Severity | None) -> Self:
        return cls(scan, only, tuple(filter(None, map(only.apply, scan.units))), fail_on)

    @property
    def is_filtered(self) -> bool:
        return any(self.only)

    @property
    def is_about_capabilities(self) -> bool:
        """Whether the filter asks for a host or a command, and so for no finding."""
        return bool(self.only.host or self.only.command)

    @cached_property
    def rows(self) -> list[Scanned]:
        """The units for a person to read: every skill and plugin, and the files that stand out."""
        if self.is_filtered:
            return list(self.units)
        rows, files_left = [], _FILES_LISTED
        for unit in self.units:
            if unit.form is not Form.FILE or unit.is_held:
                rows.append(unit)
            elif files_left and unit.rating >= Severity.MEDIUM and not unit.is_borrowed:
                rows.append(unit)
                files_left -= 1
        return rows

    @property
    def unlisted(self) -> list[Scanned]:
        """The files that have no row, the most severe first."""
        listed = set(map(id, self.rows))
        return [unit for unit in self.units if id(unit) not in listed]

    @cached_property
    def shared_names(self) -> set[str]:
        """The names that do not tell one row from all others."""
        return {name for name, rows in Counter(row.name for row in self.rows).items() if rows > 1}

    @property
    def is_in_full(self) -> bool:
        return self.is_filtered or len(self.rows) == 1

    @cached_property
    def failing(self) -> list[Scanned]:
        """The units that reach --fail-on. One that was not fully analysed always does."""
        if self.fail_on is None:
            return []
        return [unit for unit in self.units if unit.rating >= self.fail_on]
