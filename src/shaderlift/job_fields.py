"""How each job field is checked and normalised. A parser takes the field's name, for messages, and its value."""

from collections.abc import Callable, Mapping
from os import PathLike, fspath
from typing import Final

from shaderlift.errors import TranslationError
from shaderlift.job_state import AlphaTest, FeedbackEntry, GuestMemory, Tessellation, TextureState

Parser = Callable[[str, object], object]

MAX_FILE_BYTES: Final = 64 << 20
STAGES: Final = "vs hs ds gs ms ps cs"
ISAS: Final = "maxwell ampere rdna2 dxbc"
TARGETS: Final = "spirv glsl msl ir"
_TEXTURE_TYPES: Final = "1d 1darray buffer 2d 2darray 2dms 2dmsarray 3d cube cubearray"
_COMPARISONS: Final = "never less equal lequal greater notequal gequal always"
_U32_MAX: Final = 0xFFFFFFFF


def _format_names() -> dict[str, str]:
    names = ["R10G10B10A2Unorm", "R10G10B10A2Uint", "R11G11B10Float"]
    for channels in ("R", "RG", "RGBA"):
        for bits, kinds in ((8, "Unorm Snorm"), (16, "Float Unorm Snorm"), (32, "Float")):
            layout = "".join([f"{channel}{bits}" for channel in channels])
            names += [layout + kind for kind in [*kinds.split(), "Uint", "Sint"]]
    return {"": "", "unknown": "", **{name.lower(): name for name in names}}


_FORMATS: Final = _format_names()


def bad_job(name: str, problem: str) -> TranslationError:
    return TranslationError(f"{name} {problem}", kind="BadJob")


def _wrong(name: str, wanted: str, value: object) -> TranslationError:
    if isinstance(value, int) and value.bit_length() > 128:
        return bad_job(name, f"must be {wanted}, not a number of {value.bit_length()} bits")
    shown = repr(value[:40] if isinstance(value, str) else value) if isinstance(value, (str, int, float)) else ""
    return bad_job(name, f"must be {wanted}, not {shown or ('null' if value is None else type(value).__name__)}")


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong(name, "a string", value)
    return value


def _path(name: str, value: object) -> str:
    return _text(name, fspath(value) if isinstance(value, PathLike) else value)


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise _wrong(name, "true or false", value)
    return value


def _whole(value: object) -> object:
    """Some JSON writers have only doubles, and spell 8 as 8.0."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2.0**53 else value


def _number(name: str, value: object, low: int, high: int) -> int:
    value = _whole(value)
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise _wrong(name, f"a whole number from {low} to {high}", value)
    return value


def _numeral(name: str, value: object, high: int) -> int:
    """A number, or a decimal or `0x` string: JSON's keys are strings, and its numbers stop at 53 bits."""
    if isinstance(value, str):
        try:
            value = int(value, 16 if "x" in value.lower() else 10)
        except ValueError:
            raise _wrong(name, "a number", value) from None
    return _number(name, value, 0, high)


def _word(name: str, value: object, words: str) -> str:
    word = _text(name, value).strip().lower()
    if word not in words.split():
        raise _wrong(name, "one of " + words.replace(" ", ", "), value)
    return word


def _optional_word(name: str, value: object, words: str) -> str:
    return "" if value is None or value == "" else _word(name, value, words)


def _items(name: str, value: object) -> list[object]:
    if not isinstance(value, (list, tuple, range)):
        raise _wrong(name, "a list", value)
    return list(value)


def _table(name: str, value: object) -> Mapping[object, object]:
    if not isinstance(value, Mapping):
        raise _wrong(name, "an object", value)
    return value


def _record(name: str, value: object) -> dict[str, object]:
    return {_text(name + " key", key).lower(): item for key, item in _table(name, value).items() if item is not None}


def _numbered(name: str, value: object, high: int) -> list[tuple[int, object]]:
    """The entries of an object whose keys are numbers, in their order."""
    entries: dict[int, object] = {}
    for key, entry in _table(name, value).items():
        number = _numeral(name + " key", key, high)
        if number in entries:
            raise bad_job(f"{name}[{number}]", "is given twice")
        entries[number] = entry
    return [(number, entries[number]) for number in sorted(entries) if entries[number] is not None]


def _one_of(words: str) -> Parser:
    return lambda name, value: _word(name, value, words)


def _unstated_or_one_of(words: str) -> Parser:
    return lambda name, value: _optional_word(name, value, words)


def _up_to(high: int) -> Parser:
    return lambda name, value: _number(name, value, 0, high)


def _set_up_to(high: int) -> Parser:
    return lambda name, value: sorted({_number(name + " entry", item, 0, high) for item in _items(name, value)})


def _among(name: str, value: object, allowed: list[int]) -> int:
    value = _whole(value)
    if isinstance(value, bool) or not isinstance(value, int) or value not in allowed:
        raise _wrong(name, "one of " + str(allowed)[1:-1], value)
    return value


def _alignment(name: str, value: object) -> int:
    alignment = _number(name, value, 0, 1 << 16)
    if alignment & (alignment - 1):
        raise _wrong(name, "a power of two", value)
    return alignment


def _bank(name: str, value: object) -> bytes:
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    try:
        return bytes.fromhex(_text(name, value))
    except ValueError:
        raise _wrong(name, "pairs of hex digits", value) from None


def _texture(name: str, value: object) -> TextureState:
    if isinstance(value, TextureState):
        return value
    entry = {"type": value} if isinstance(value, str) else _record(name, value)
    shape = _text(name + ".type", entry.get("type", "2d")).strip().lower().removesuffix("_depth")
    given = _text(name + ".fmt", entry.get("fmt", "")).strip().lower()
    # Compressed and other formats that only a texture can have read as floats, which is also the default.
    fmt = _FORMATS.get(given, "" if given.endswith(("norm", "srgb", "float")) else None)
    if fmt is None:
        raise _wrong(name + ".fmt", "a format name such as R8G8B8A8Unorm", entry["fmt"])
    return TextureState(shape if shape in _TEXTURE_TYPES.split() else "2d", fmt)  # The protocol's rule.


def _textures(name: str, value: object) -> dict[int, TextureState]:
    return {slot: _texture(f"{name}[{slot}]", entry) for slot, entry in _numbered(name, value, _U32_MAX)}


def _scalars(name: str, value: object, high: int) -> dict[int, str]:
    return {at: _word(f"{name}[{at}]", entry, "float sint uint") for at, entry in _numbered(name, value, high)}


def _workgroup(name: str, value: object) -> list[int]:
    sizes = [_number(name + " entry", item, 0, _U32_MAX) for item in _items(name, value)]
    if len(sizes) > 3:
        raise bad_job(name, f"has {len(sizes)} entries, and a workgroup has three dimensions")
    if not any(sizes):
        return []  # Build scripts copy zeros out of a graphics shader's control block.
    if 0 in sizes:
        raise bad_job(name, "has a dimension of 0")
    return sizes + [1] * (3 - len(sizes))


def _lane(name: str, value: object) -> list[int]:
    numbers = [_number(name + " entry", item, 0, _U32_MAX) for item in _items(name, value)]
    if len(numbers) > 2:
        raise bad_job(name, "must be a pixel's x and y, or the number of a vertex or a thread")
    return numbers


def _topology(name: str, value: object) -> str:
    words = "points lines lines_adjacency triangles triangles_adjacency line_strip triangle_strip"
    return _optional_word(name, value, words).replace("_strip", "s")


def _tessellation(name: str, value: object) -> Tessellation:
    if isinstance(value, Tessellation):
        return value
    entry = _record(name, value)
    return Tessellation(
        _optional_word(name + ".domain", entry.get("domain"), "triangles quads isolines"),
        _optional_word(name + ".spacing", entry.get("spacing"), "equal fractional_odd fractional_even"),
        _optional_word(name + ".output", entry.get("output"), "cw ccw lines points"),
    )


def _user_data(name: str, value: object) -> list[int]:
    return [_numeral(name + " entry", item, _U32_MAX) for item in _items(name, value)]


def _registers(name: str, value: object) -> dict[str, int]:
    given = _record(name, value)
    return {key.upper(): _numeral(f"{name}[{key.upper()!r}]", given[key], _U32_MAX) for key in sorted(given)}


def _contents(name: str, value: object) -> bytes:
    """Bytes, or the path of a file that holds them."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    try:
        with open(_path(name, value), "rb") as file:
            contents = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise bad_job(name, f"cannot be read: {error}") from None
    if len(contents) > MAX_FILE_BYTES:
        raise bad_job(name, f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return contents


def _region(name: str, value: object) -> tuple[int, bytes]:
    entry = _record(name, value)
    address = _numeral(name + ".address", entry.get("address"), (1 << 64) - 1)
    if "data" in entry:
        return address, _bank(name + ".data", entry["data"])
    return address, _contents(name + ".file", entry.get("file"))


def _channels(name: str, value: object) -> dict[int, str]:
    orders = {target: _text(name, entry).lower() for target, entry in _numbered(name, value, 7)}
    for order in orders.values():
        if len(order) != 4 or order.strip("rgba01"):
            raise _wrong(name + " entry", "four of r, g, b, a, 0 and 1", order)
    return orders


def _memory(name: str, value: object) -> GuestMemory:
    if isinstance(value, GuestMemory):
        return value
    if callable(value):
        return GuestMemory([], value)
    return GuestMemory([_region(f"{name}[{at}]", item) for at, item in enumerate(_items(name, value))], None)


def _alpha_test(name: str, value: object) -> AlphaTest:
    if isinstance(value, AlphaTest):
        return value
    entry = _record(name, value)
    ref = entry.get("ref", 0.0)
    if isinstance(ref, bool) or not isinstance(ref, (int, float)) or not -1e38 <= ref <= 1e38:
        raise _wrong(name + ".ref", "a number", ref)
    return AlphaTest(_word(name + ".compare", entry.get("compare"), _COMPARISONS), float(ref))


def _feedback_entry(name: str, value: object) -> FeedbackEntry:
    if isinstance(value, FeedbackEntry):
        return value
    entry = _record(name, value)
    if ("location" in entry) == ("semantic" in entry):
        raise bad_job(name, "needs either a location or a semantic")
    component = _number(name + ".component", entry.get("component", 0), 0, 3)
    return FeedbackEntry(
        _number(name + ".location", entry["location"], 0, 31) if "location" in entry else -1,
        _text(name + ".semantic", entry.get("semantic", "")).upper(),
        _number(name + ".index", entry.get("index", 0), 0, _U32_MAX),
        component,
        _number(name + ".count", entry.get("count", 4 - component), 1, 4 - component),
        _number(name + ".buffer", entry.get("buffer", 0), 0, 3),
        _word_multiple(name + ".offset", entry.get("offset", 0)),
        _word_multiple(name + ".stride", entry.get("stride")),
        _number(name + ".stream", entry.get("stream", 0), 0, 3),
    )


def _word_multiple(name: str, value: object) -> int:
    size = _number(name, value, 0, 2048)
    if size % 4:
        raise _wrong(name, "a multiple of 4", value)
    return size


def _feedback(name: str, value: object) -> list[FeedbackEntry]:
    return [_feedback_entry(f"{name}[{at}]", item) for at, item in enumerate(_items(name, value))]


def _slot_name(name: str, key: object) -> str:
    """`C2 + 32` is `c2+0x20`, and `t3:space0` is `t3`."""
    slot = "".join(_text(name, key).lower().split()).replace(":space0.", ".").removesuffix(":space0")
    bank, plus, offset = slot.partition("+")
    if plus and offset.isalnum():
        return f"{bank}+{_numeral(name, offset, _U32_MAX):#x}"
    return slot


def _bindings(name: str, value: object) -> dict[str, tuple[int, int]]:
    bindings: dict[str, tuple[int, int]] = {}
    for key, given in _table(name, value).items():
        slot = _slot_name(name + " key", key)
        where = f"{name}[{slot!r}]"
        if isinstance(given, Mapping):
            entry = _record(where, given)
            pair = [entry.get("set", 0), entry.get("binding")]
        else:
            pair = _items(where, given)
        if len(pair) != 2:
            raise bad_job(where, "must be a set and a binding")
        if slot in bindings:
            raise bad_job(where, "is given twice")
        bindings[slot] = (_number(where + ".set", pair[0], 0, 255), _number(where + ".binding", pair[1], 0, 0x7FFFFFFF))
    return bindings


def _stages(name: str, value: object) -> list[str]:
    return sorted({_word(name + " entry", item, STAGES) for item in _items(name, value)})


def _widths(name: str, value: object) -> list[int]:
    return sorted({_among(name + " entry", item, [16, 32, 64]) for item in _items(name, value)})


PARSERS: Final[dict[str, Parser]] = {
    "key": _text,
    "code": _path,
    "isa": _unstated_or_one_of(ISAS),
    "stage": _unstated_or_one_of(STAGES),
    "target": _one_of(TARGETS),
    "bindings": _bindings,
    "inputs_written": _set_up_to(255),
    "input_components": lambda name, value: [_number(name + " entry", item, 0, 4) for item in _items(name, value)],
    "address_map": _flag,
    "xlate_layout": _flag,
    "debug_info": _flag,
    "trace": _lane,
    "reduced": _flag,
    "zero_locals": _flag,
    "abi": _unstated_or_one_of("nvn deko3d cuda"),
    "c1": _bank,
    "c2": _bank,
    "banks": _set_up_to(31),
    "tex": _textures,
    "img": _textures,
    "attr": lambda name, value: _scalars(name, value, 31),
    "fout": lambda name, value: _scalars(name, value, 7),
    "local": _workgroup,
    "shared": _up_to(_U32_MAX),
    "local_memory": _up_to(_U32_MAX),
    "array_length": lambda name, value: _number(name, value, 2, 1 << 20),
    "topology": _topology,
    "tess": _tessellation,
    "wave": lambda name, value: _among(name, value, [32, 64]),
    "user_data": _user_data,
    "regs": _registers,
    "memory": _memory,
    "header": _contents,
    "kernel": _text,
    "code_address": lambda name, value: _numeral(name, value, (1 << 64) - 1),
    "partial_groups": _flag,
    "processor": _unstated_or_one_of("gfx1013 gfx1030"),
    "part": _unstated_or_one_of("vertex control capture"),
    "vertex_inputs": _flag,
    "channels": _channels,
    "second_source": _unstated_or_one_of("export alpha"),
    "early_fragment_tests": _flag,
    "alpha_test": _alpha_test,
    "origin": _one_of("upper_left lower_left"),
    "flip_y": _flag,
    "depth_range": _one_of("zero_to_one minus_one_to_one"),
    "bgra": _set_up_to(7),
    "xfb": _feedback,
    "dual_source": _flag,
    "raster_stream": _up_to(3),
    "samples": lambda name, value: _among(name, value, [1, 2, 4, 8, 16, 32, 64]),
    "mvprev": _flag,
    "sbuf_align": _alignment,
    "uniform_buffers": _up_to(0xFFFFFFFF),
    "storage_buffers": _up_to(0xFFFFFFFF),
    "gather_bias": _up_to(23),
    "subgroup": lambda name, value: _among(name, value, [1, 2, 4, 8, 16, 32, 64, 128]),
    "subgroup_stages": _stages,
    "fused_fma": _flag,
    "denormals": _widths,
    "keeps_doubles": _flag,
    "halves_keep_singles": _flag,
    "split_denormals": _flag,
    "flush_denormals": _one_of("unasked asked never"),
    "float_controls": _flag,
    "softfloat64": _flag,
    "int64": _flag,
    "float16": _flag,
    "robust_buffers": _flag,
    "robust_images": _flag,
    "isolate_non_uniform": _flag,
    "formatless_reads": _flag,
    "barycentrics": _flag,
    "mesh_shaders": _flag,
    "vector_access": _flag,
    "narrow_storage": _flag,
    "device_address": _flag,
    "cooperative_matrix": _flag,
}
