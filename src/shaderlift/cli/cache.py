"""`--cache DIR`: outputs by what they depend on, which is the code, the guest and host state, and our build."""

import hashlib
import json
import os

from shaderlift.api import translate
from shaderlift.cli.files import make_folder, write_file
from shaderlift.cli.identity import source_digest
from shaderlift.job import Job

_CHECK_BYTES = 32


def with_key(reflection: bytes, key: str) -> bytes:
    """The text of a reflection, whose first field is the key, under another key."""
    start = reflection.index(b'"key":')
    return reflection[:start] + f'"key": {json.dumps(key)},'.encode() + reflection[reflection.index(b"\n", start) :]


class Cache:
    """Texture slots that a translation did not ask about are no part of its key.

    So a look-up has two steps: one entry says which slots the shader asked about, and those slots' state names
    the entry that holds the output.
    """

    def __init__(self, folder: str) -> None:
        make_folder(folder)
        self.folder = folder
        self.build = source_digest()

    def translate(self, code: bytes, job: Job) -> tuple[bytes, bytes, bool]:
        """The output, the reflection's text, and whether they came from the cache."""
        state = {name: value for name, value in job.stated().items() if name not in ("key", "code", "tex", "img")}
        shader = hashlib.sha256(f"{self.build} {state!r}\0".encode() + code).hexdigest()
        slots = self._load(shader)
        if slots is not None and (entry := self._load(_variant(shader, job, json.loads(slots)))) is not None:
            reflection, _, output = entry.partition(b"\0")
            return output, with_key(reflection, job.key), True
        result = translate(code, job)
        reflection = result.reflection.to_json().encode()
        consulted = (name.partition(".") for name in result.reflection.depends_on)
        asked = sorted({int(slot) for table, _, slot in consulted if table in ("tex", "img")})
        self._store(_variant(shader, job, asked), reflection + b"\0" + result.output)
        self._store(shader, json.dumps(asked).encode())
        return result.output, reflection, False

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name[:2], name[2:])

    def _load(self, name: str) -> bytes | None:
        """An entry, or None when it is absent or damaged."""
        try:
            with open(self._path(name), "rb") as file:
                check, content = file.read(_CHECK_BYTES), file.read()
        except OSError:
            return None
        return content if check == _check(name, content) else None

    def _store(self, name: str, content: bytes) -> None:
        write_file(self._path(name), _check(name, content) + content)


def _check(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def _variant(shader: str, job: Job, slots: list[int]) -> str:
    # Either table may stand in for the other.
    state = [(slot, job.tex.get(slot), job.img.get(slot)) for slot in slots]
    return hashlib.sha256(f"{shader} {state!r}".encode()).hexdigest()
