"""Which build this is. setup.py runs this file too, so it imports nothing of the package until asked."""

import hashlib
from pathlib import Path


def source_digest() -> str:
    """Changes with any source file, so that caches notice an upgrade even when the version stays."""
    package = Path(__file__).resolve().parent.parent
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        digest.update(name.encode() + b"\0" + (package / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def version_line() -> str:
    import shaderlift.job

    build = "interpreted" if str(shaderlift.job.__file__).endswith(".py") else "compiled"
    return f"shaderlift {shaderlift.__version__} {build}"
