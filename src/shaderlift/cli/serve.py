"""`serve`: a request on each line of standard input, and its reply on a line of standard output."""

import json
import sys
from binascii import a2b_base64, b2a_base64

from shaderlift.api import translate
from shaderlift.cli.console import OK, describe, kind_of
from shaderlift.cli.files import SUFFIXES, check_key, code_of, with_defaults, write_pair
from shaderlift.errors import TranslationError
from shaderlift.job import Job
from shaderlift.job_fields import bad_job

MAX_LINE_BYTES = 64 << 20
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def serve(defaults: dict[str, object]) -> int:
    """`defaults` are job fields that a request may go over."""
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    while line := requests.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = requests.readline(1 << 20)
            reply = f"fail ? Limit: the request is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
        elif line := line.removeprefix(_BYTE_ORDER_MARK).strip():
            reply = answer(line, defaults)
        else:
            continue
        replies.write(reply.encode() + b"\n")
        replies.flush()
    return OK


def answer(line: bytes, defaults: dict[str, object]) -> str:
    try:
        request = json.loads(line.decode())
    except (ValueError, RecursionError) as error:
        return "fail ? " + describe(bad_job("the request", f"is not JSON in UTF-8: {error}"))
    if not isinstance(request, dict) or not isinstance(request.get("job"), dict):
        return "fail ? " + describe(bad_job("the request", "has no job object"))
    fields = with_defaults(request["job"], defaults)
    inline = request.get("code_base64", fields.get("code_base64"))
    out = request.get("out")
    if out is None and inline is not None:
        return _answer_inline(fields, inline)
    key = fields.get("key")
    try:
        stem = check_key(key)
        if not isinstance(out, str) or not out or "\0" in out:
            raise bad_job("the request", "needs a folder in `out`, or the code in `code_base64`")
        job = Job.from_dict(fields)
        result = translate(code_of(fields) if inline is None else _decode(inline), job)
        write_pair(out, stem, SUFFIXES[job.target], result.output, result.reflection.to_json().encode())
    except Exception as error:
        # Callers find the message after the second space.
        is_word = isinstance(key, str) and 0 < len(key) < 256 and key.isprintable() and " " not in key
        return f"fail {key if is_word else '?'} {describe(error)}"
    return f"ok {stem}"


def _answer_inline(fields: dict[str, object], code: object) -> str:
    key = fields.get("key")
    reply: dict[str, object] = {"ok": True, "key": key if isinstance(key, str) else ""}
    try:
        result = translate(_decode(code), Job.from_dict(fields))
        reply["output_base64"] = b2a_base64(result.output, newline=False).decode()
        reply["reflection"] = result.reflection.to_dict()
    except Exception as error:
        offset = error.offset if isinstance(error, TranslationError) else -1
        reply.update(ok=False, error=describe(error), kind=kind_of(error), offset=offset)
    return json.dumps(reply)


def _decode(code: object) -> bytes:
    if not isinstance(code, str):
        raise bad_job("code_base64", "must be a string")
    try:
        return a2b_base64("".join(code.split()), strict_mode=True)  # Some encoders wrap their lines.
    except ValueError as error:
        raise bad_job("code_base64", f"is not base64: {error}") from None
