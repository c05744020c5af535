"""Reading code, and writing outputs so that a file is whole or absent and a pair never disagrees."""

import os
import sys

from shaderlift.cli.console import UsageError, text_of
from shaderlift.errors import TranslationError
from shaderlift.job_fields import MAX_FILE_BYTES, bad_job

SUFFIXES = {"spirv": ".spv", "glsl": ".glsl", "msl": ".metal", "ir": ".ir"}
REFLECTION_SUFFIX = ".res.json"
_MAX_KEY_BYTES = 255 - len(REFLECTION_SUFFIX)
_NOT_IN_KEYS = frozenset("/\\\x7f\x85\u2028\u2029" + "".join(map(chr, range(32))) + (":" if os.name == "nt" else ""))
_BINARY: int = getattr(os, "O_BINARY", 0)
# A file opened this way has no name until it is complete, so not even SIGKILL leaves a partial one behind.
_NAMELESS: int = getattr(os, "O_TMPFILE", 0) if os.path.isdir("/proc/self/fd") else 0


def check_key(key: object) -> str:
    """`key`, if it can be the stem of a file inside the output folder and a word in a reply."""
    if not isinstance(key, str) or not key:
        raise bad_job("key", "is missing" if key is None or key == "" else "must be a string")
    if not _NOT_IN_KEYS.isdisjoint(key):
        raise bad_job("key", f"must be a plain file name, not {key[:80]!r}")
    try:
        if len(key.encode()) > _MAX_KEY_BYTES:
            raise bad_job("key", f"is longer than {_MAX_KEY_BYTES} bytes")
    except UnicodeError:
        raise bad_job("key", f"is not valid Unicode: {key[:80]!r}") from None
    return key


def with_defaults(job: dict[str, object], defaults: dict[str, object]) -> dict[str, object]:
    return defaults | {name.lower(): value for name, value in job.items() if value is not None}


def code_of(fields: dict[str, object]) -> bytes:
    """The code of a job as JSON has it. There is no file when the code is to be read out of `memory`."""
    path = fields.get("code")
    if path is None and fields.get("code_address") is not None:
        return b""
    if not isinstance(path, str) or not path:
        raise bad_job("code", "is missing" if path is None or path == "" else "must be a path")
    return read_code(path)


def read_code(path: str) -> bytes:
    try:
        handle = os.open(path, os.O_RDONLY | _BINARY)
    except ValueError:
        raise bad_job("code", f"is not a valid path: {path[:80]!r}") from None
    try:
        pieces, size = [], 0
        while piece := os.read(handle, 1 << 16):
            pieces.append(piece)
            size += len(piece)
            if size > MAX_FILE_BYTES:
                raise TranslationError(f"the code is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", kind="Limit")
        return b"".join(pieces)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        os.close(handle)


class _Draft:
    """A complete file that is not yet at its path."""

    __slots__ = ("folder", "handle", "name", "path")

    def __init__(self, folder: str, path: str, data: bytes) -> None:
        self.folder, self.path, self.name, self.handle = folder, path, "", -1
        try:
            self._open()
            written = os.write(self.handle, data)
            while written < len(data):
                written += os.write(self.handle, data[written:])
            if self.name:
                self._close()  # Windows renames no open file, and a network disk may report a full disk only now.
        except BaseException as error:
            self.discard()
            if isinstance(error, OSError):
                error.filename = path
            raise

    def _open(self) -> None:
        if _NAMELESS:
            try:
                self.handle = os.open(self.folder, _NAMELESS | os.O_WRONLY, 0o666)
                return
            except OSError:
                pass  # Not every file system has them.
        name = self._spare_name()
        self.handle = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o666)
        self.name = name

    def _spare_name(self) -> str:
        return os.path.join(self.folder, f".shaderlift-{os.urandom(8).hex()}.tmp")

    def _link(self, path: str) -> None:
        # Python calls linkat, which can follow the link in /proc, only when it is given a descriptor.
        os.link(f"/proc/self/fd/{self.handle}", path, src_dir_fd=self.handle, follow_symlinks=True)

    def publish(self) -> None:
        if not self.name:
            try:
                self._link(self.path)
                return
            except FileExistsError:
                spare = self._spare_name()
                self._link(spare)
                self.name = spare
        os.replace(self.name, self.path)
        self.name = ""

    def _close(self) -> None:
        handle, self.handle = self.handle, -1
        if handle >= 0:
            os.close(handle)

    def discard(self) -> None:
        self._close()
        if self.name:
            os.unlink(self.name)


def make_folder(path: str) -> None:
    """A folder that the command line names."""
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {text_of(error)}") from error


def write_file(path: str, data: bytes) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        try:
            with open(path, "wb") as device:
                device.write(data)
        except OSError as error:
            error.filename = path
            raise
        return
    path = os.path.realpath(path)
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = _Draft(folder, path, data)
    try:
        draft.publish()
    finally:
        draft.discard()


def write_pair(folder: str, key: str, suffix: str, output: bytes, reflection: bytes) -> None:
    """Writes `<key><suffix>` and `<key>.res.json`.

    Both are complete before either old file is touched, so a full disk changes nothing. An old reflection that
    differs goes first and the new one comes last: a kill in between leaves a module alone, never a wrong pair.
    """
    stem = os.path.join(folder, key)
    try:
        module = _Draft(folder, stem + suffix, output)
    except FileNotFoundError:
        os.makedirs(folder, exist_ok=True)
        module = _Draft(folder, stem + suffix, output)
    try:
        description = _Draft(folder, stem + REFLECTION_SUFFIX, reflection)
        try:
            _publish_pair(folder, module, description, reflection)
        finally:
            description.discard()
    finally:
        module.discard()


def _publish_pair(folder: str, module: _Draft, description: _Draft, reflection: bytes) -> None:
    lock = _lock(folder)
    try:
        if os.access(description.path, os.F_OK):
            with open(description.path, "rb", buffering=0) as old:
                stale = old.read(len(reflection) + 1) != reflection
            if stale:
                os.unlink(description.path)
        module.publish()
        description.publish()
    finally:
        os.close(lock)


if sys.platform == "win32":
    import errno
    import msvcrt
    import time

    def _lock(folder: str) -> int:
        handle = os.open(os.path.join(folder, ".shaderlift.lock"), os.O_RDWR | os.O_CREAT | os.O_TEMPORARY)
        while True:
            try:
                msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)  # The waiting form sleeps for whole seconds.
                return handle
            except OSError as error:
                if error.errno != errno.EACCES:
                    os.close(handle)
                    raise
                time.sleep(0.001)

else:
    import fcntl

    def _lock(folder: str) -> int:
        """Keeps two writers of one key from interleaving, until the handle is closed."""
        handle = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
        except OSError:
            pass  # NFS cannot lock a folder; each file is still whole there.
        return handle
