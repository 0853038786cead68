"""Why skillgate could not do its job. Each error names the cause and the cure."""


class SkillgateError(Exception):
    """The base of every expected failure. The command line exits 2 on one."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(cause, cure)
        self.cause = cause
        self.cure = cure

    def __str__(self) -> str:
        return f"{self.cause} {self.cure}"


class UsageError(SkillgateError):
    """The request cannot be carried out as it was made."""


class SourceError(SkillgateError):
    """A repository, revision, folder or archive could not be read."""


class NoDiffError(SourceError):
    """The source was read but gives no exact after-state. A check holds on one."""


class PolicyError(SkillgateError):
    """The policy, the reviewer list or a custom rule is not valid."""


class SigningError(SkillgateError):
    """A key could not be used, or a change cannot be signed."""


class FileError(SkillgateError):
    """A file that holds settings or records is there, and could not be read."""


class HermesError(FileError):
    """A Hermes home or profile could not be found or read."""


class StorageError(SkillgateError):
    """Something could not be written. What was there before is intact."""
