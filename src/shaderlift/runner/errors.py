"""Why a run did not happen."""


class RunError(Exception):
    """The work could not be run. The message is one line."""

    usage = False


class CaseError(RunError):
    """The case or the call is wrong, whatever the device."""

    usage = True


class UnsupportedError(RunError):
    """The device lacks something that the work needs."""
