"""The one exception that leaves the translator."""


class TranslationError(Exception):
    """A shader or a job that we refuse.

    `offset` is the byte at fault in the code as it was given, or -1, and `instruction` is its disassembly.
    `kind` is the first word of a reply: `Refused`, `BadJob`, `Limit` or `InternalError`.
    """

    def __init__(self, cause: str, offset: int = -1, instruction: str = "", kind: str = "Refused") -> None:
        super().__init__(cause, offset, instruction, kind)
        self.cause = cause
        self.offset = offset
        self.instruction = instruction
        self.kind = kind

    def __str__(self) -> str:
        if self.offset < 0:
            return self.cause
        quoted = f" ({self.instruction})" if self.instruction else ""
        return f"at {self.offset:#x}{quoted}: {self.cause}"


def internal_error(error: Exception) -> TranslationError:
    """What a caller gets for an exception that no input should have caused."""
    return TranslationError(f"a fault in shaderlift, {type(error).__name__}: {error}", -1, "", "InternalError")
