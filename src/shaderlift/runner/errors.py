"""Why a run did not happen."""

from shaderlift.errors import TranslationError
from shaderlift.job import Job


class RunError(Exception):
    """The work could not be run. The message is one line."""


class CaseError(RunError):
    """The case or the call is wrong, whatever the device."""


class UnsupportedError(RunError):
    """The device lacks something that the work needs."""


class StageRefusedError(TranslationError):
    """A refusal, with the one of a case's shaders that it is about."""

    code: bytes
    job: Job
