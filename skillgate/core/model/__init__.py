"""The frozen values that pass between stages. Nothing here does I/O."""

from skillgate.core.model.change import (
    ABSENT,
    Change,
    Edit,
    File,
    FilePair,
    FileVersion,
    Mode,
    Snapshot,
    Unit,
    UnitType,
    change_id,
)
from skillgate.core.model.pins import FetchedPin
from skillgate.core.model.publisher import Publisher, PublisherRoot, PublisherState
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
from skillgate.core.model.revocations import Fall, Revocations
from skillgate.core.model.standing import Standing, State
from skillgate.core.model.verdict import (
    Approval,
    Decision,
    EnvironmentCheck,
    Judgement,
    Report,
    Verdict,
)
