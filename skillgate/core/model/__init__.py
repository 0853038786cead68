"""The frozen values that pass between stages. Nothing here does I/O."""

from skillgate.core.model.change import (
    ABSENT,
    Change,
    File,
    FilePair,
    Mode,
    Snapshot,
    Unit,
    UnitType,
)
from skillgate.core.model.review import (
    RUN_TIME,
    Capability,
    DiffLine,
    FileDiff,
    Finding,
    Gap,
    Hunk,
    Kind,
    Location,
    Review,
    Severity,
    Status,
)
from skillgate.core.model.verdict import (
    Approval,
    Decision,
    Judgement,
    Report,
    Verdict,
    WriteApproval,
)
