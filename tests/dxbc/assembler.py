"""Assembles fxc's syntax into a container, so that a test's shader is a few lines of text.

Lines end at a newline or a semicolon. Signatures follow from the declarations, as floats; a declaration that ends in
`@uint` or `@sint` changes the type. To state a signature in full, write a line for each element, such as
`.input TEXCOORD 1 v2.zw uint`, `.output SV_ClipDistance 0 o1.x float clip_distance` or `.patch ...`.
"""

import re
import struct

from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.syntax import TOKEN_FIELDS
from shaderlift.frontends.dxbc.tables import names
from shaderlift.frontends.dxbc.tables.opcodes import OPCODES

ROWS = {name.lower(): (number, roles) for number, name, roles, *_ in OPCODES}
KINDS = {name.lower(): kind for kind, name in enumerate(names.REGISTERS) if name}
TYPES = {"uint": 1, "sint": 2, "float": 3}
SCALARS = (tk.DEPTH, tk.DEPTH_GREATER_EQUAL, tk.DEPTH_LESS_EQUAL, tk.COVERAGE_OUT, tk.STENCIL_REF, tk.PRIMITIVE_ID)
FLAGS = {
    "sat": tk.SATURATE, "nz": tk.TEST_NONZERO, "z": 0, "rcpfloat": 0x800, "dynamicindexed": 0x800, "aoffimmi": 0,
    "indexable": 0, **{suffix[1:]: bit for suffix, bit in (*names.SYNC_FLAGS, *names.UAV_FLAGS)},
    **{shape: number << 11 for number, shape in enumerate(names.SHAPES)},
}  # fmt: skip
# A signature numbers the tessellation factors by array, where a declaration numbers each one.
FACTORS = dict(enumerate([(11, 0), (11, 1), (11, 2), (11, 3), (12, 0), (12, 1), (13, 0), (13, 1), (13, 2), (14, 0),
                          (15, 1), (16, 0)], 11))  # fmt: skip


def split(text):
    """At commas outside any brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "([{") - (letter in ")]}")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


def number(text):
    if re.fullmatch(r"-?(0x[0-9a-f]+|\d+)", text.strip(), re.IGNORECASE):
        return int(text, 0) & 0xFFFFFFFF
    return struct.unpack("<I", struct.pack("<f", float(text)))[0]


def mask(letters):
    return sum(1 << "xyzw".index(letter) for letter in set(letters))


def operand(text, masked=False):
    extension = 0
    for note in re.findall(r"\{(\w+)\}", text):
        extension |= 0x20000 if note == "nonuniform" else names.PRECISIONS.index(note) << 14
    text = re.sub(r"\s*\{\w+\}", "", text)
    extension |= text.startswith("-") << 6 | text.endswith("|") << 7
    text = text.lstrip("-").strip("|")
    if text.startswith("l("):
        rest = [number(value) for value in split(text[2:-1])]
        token = tk.IMMEDIATE32 << 12 | (1 if len(rest) == 1 else 2)
    elif text.startswith("d("):
        values = [float(value.rstrip("l")) for value in split(text[2:-1])]
        rest = struct.unpack(f"<{2 * len(values)}I", struct.pack(f"<{len(values)}d", *values))
        token = tk.IMMEDIATE64 << 12 | len(values)
    else:
        name, first, brackets, letters = re.fullmatch(r"([A-Za-z]+)(\d*)(\[.*\])?(?:\.([xyzw]+))?", text).groups("")
        kind = KINDS[name.lower()]
        indices = split(re.sub(r"\](?=\[)", "],", brackets))
        indices = [first] * bool(first) + [index[1:-1] for index in indices]
        token, rest = kind << 12 | len(indices) << 20, []
        for axis, index in enumerate(indices):
            register, _, constant = index.rpartition("+")
            if constant.strip()[0].isalpha():
                register, constant = constant, "0"
            constant = number(constant)
            token |= (0 if not register else 3 if constant else 2) << (22 + 3 * axis)
            rest += [constant] * bool(constant or not register) + (operand(register.strip()) if register else [])
        if not letters:
            token |= kind in SCALARS
        elif masked:
            token |= 2 | mask(letters) << 4
        elif len(letters) == 1:
            token |= 10 | "xyzw".index(letters) << 4
        else:
            token |= 6 | sum("xyzw".index(c) << (4 + 2 * n) for n, c in enumerate(letters.ljust(4, letters[-1])))
    return [token | 1 << 31, extension | 1, *rest] if extension else [token, *rest]


def return_types(text):
    return sum(names.RETURN_TYPES.index(name) << 4 * n for n, name in enumerate(split(text)))


def declaration(opcode, text):
    """The bits to add to the opcode token, and the words after it."""
    numbers = [int(value) for value in re.findall(r"\d+", text)]
    if opcode in TOKEN_FIELDS:
        table = TOKEN_FIELDS[opcode][1]
        return (table.index(text) if table else int(text)) << 11, []
    if opcode == op.DCL_GLOBALFLAGS:
        return sum(0x800 << names.GLOBAL_FLAGS.index(flag) for flag in re.findall(r"\w+", text)), []
    if opcode == op.DCL_HS_MAX_TESSFACTOR:
        return 0, [number(text[2:-1])]
    if opcode == op.DCL_FUNCTION_TABLE:
        return 0, [numbers[0], len(numbers) - 1, *numbers[1:]]
    if opcode == op.DCL_INTERFACE:
        return 0, [numbers[0], numbers[2], numbers[1] << 16 | len(numbers) - 3, *numbers[3:]]
    if not next(roles for row, _, roles, *_ in OPCODES if row == opcode).startswith("o"):
        return 0, numbers
    bits, words = 0, []
    if typed := re.match(r"\((.*?)\)\s*", text):
        words, text = [return_types(typed[1])], text[typed.end() :]
    if mode := re.match(r"(constant|linear( noperspective)?( centroid| sample)?) ", text):
        bits, text = names.INTERPOLATIONS.index(mode[1]) << 11, text[mode.end() :]
    register, *rest = split(re.sub(r" (\d+)$", r", \1", text))
    if ranged := re.fullmatch(r"(\w+)\[(\d+):(\d+|\*)\](?:\[(\d+)\])?", register):
        register = f"{ranged[1]}[{ranged[2]}][{ranged[3].replace('*', '-1')}]"
        words += [int(ranged[4])] if ranged[4] else []
    for item in rest:
        if item in names.SYSTEM_VALUES:
            words.append(names.SYSTEM_VALUES.index(item))
        elif item in names.SAMPLER_MODES:
            bits = names.SAMPLER_MODES.index(item) << 11
        elif item.endswith("Indexed"):
            bits = (item == "dynamicIndexed") << 11
        else:
            words.append(int(item.removeprefix("space=")))
    return bits, operand(register, masked=True) + words


def instruction(line):
    if line.startswith(".word"):
        return [number(word) for word in split(line[5:])]
    if line.startswith("dcl_immediateConstantBuffer"):
        values = [number(value) for value in re.findall(r"[-\w.+]+", line)[1:]]
        return [tk.IMMEDIATE_CONSTANTS << 11 | op.CUSTOMDATA, len(values) + 2, *values]
    head, precise, rest = re.fullmatch(r"((?:\w+|\([^)]*\))+)\s*(\[precise[^]]*\])?\s*(.*)", line).groups("")
    parts = re.sub(r"\(.*?\)", "", head).lower().split("_")
    length = next(n for n in range(len(parts), 0, -1) if "_".join(parts[:n]) in ROWS)
    opcode, roles = ROWS["_".join(parts[:length])]
    token, extensions = opcode, []
    for suffix in parts[length:]:
        token |= (0x1000 if opcode == op.RESINFO else 0x800) if suffix == "uint" else FLAGS[suffix]
    if precise:
        token |= mask(precise[9:-2] or "xyzw") << 19
    for group in re.findall(r"\((.*?)\)", head):
        items = split(group)
        if items[0] in names.SHAPES:
            extensions.append(2 | names.SHAPES.index(items[0]) << 6 | sum(int(s[7:]) for s in items[1:]) << 11)
        elif len(items) == 1:
            token |= int(group) << 16
        elif len(items) == 3:
            extensions.append(1 | sum((int(value) & 15) << (9 + 4 * n) for n, value in enumerate(items)))
        else:
            extensions.append(3 | return_types(group) << 6)
    if head.startswith("dcl_"):
        bits, words = declaration(opcode, rest)
        token |= bits
    elif opcode == op.FCALL:
        interface, _, site = rest[:-1].rpartition("[")
        words = [int(site), *operand(interface)]
    else:
        words = [word for role, text in zip(roles, split(rest), strict=True) for word in operand(text, role in "dW")]
    chain = [token | (1 + len(extensions) + len(words)) << 24, *extensions]
    return [word | 1 << 31 for word in chain[:-1]] + chain[-1:] + words


def implied_element(line, stage, in_patch_phase):
    """The signature and element that a declaration stands for, if any."""
    pattern = r"dcl_(in|out)put\w* (?:[a-z]+ )*(v|o|vicp|vpc)(?:\[\d+\])?\[?(\d+)\]?\.(\w+)(?:, (\w+))?(?: @(\w+))?"
    found = re.fullmatch(pattern, line)
    if not found or (found[2] == "vpc" and stage == "hs"):
        return None
    value = names.SYSTEM_VALUES.index(found[5] or "undefined")
    scalar = found[6] or ("uint" if 4 <= value <= 10 else "float")
    value, index = FACTORS.get(value, (value, int(found[3])))
    which = "patch" if found[2] == "vpc" or (in_patch_phase and found[2] == "o") else f"{found[1]}put"
    name = found[5] or ("SV_Target" if (stage, which) == ("ps", "output") else f"DATA_{found[4]}")
    return which, (name, index, value, TYPES[scalar], int(found[3]), mask(found[4]))


def signature(elements):
    """In the 32-byte form, which has every field."""
    table, strings = b"", b""
    for stream, name, *fields, components in elements:
        table += struct.pack("<8I", stream, 8 + 32 * len(elements) + len(strings), *fields, components, 0)
        strings += name.encode("latin-1") + b"\0"
    return struct.pack("<2I", len(elements), 8) + table + strings + b"\0" * (-len(strings) % 4)


def container(chunks):
    body, offsets = b"", []
    for tag, data in chunks:
        offsets.append(32 + 4 * len(chunks) + len(body))
        body += tag + struct.pack("<I", len(data)) + data
    size = 32 + 4 * len(chunks) + len(body)
    return b"DXBC" + bytes(16) + struct.pack(f"<{3 + len(chunks)}I", 1, size, len(chunks), *offsets) + body


def assemble(text, extra_chunks=()):
    profile, *lines = filter(None, (line.strip() for line in re.split(r"[\n;]", re.sub(r"//.*", "", text))))
    stage, major, minor = profile.split("_")
    implied, stated = ({"input": [], "output": [], "patch": []} for _ in range(2))
    words, stream, in_patch_phase = [], 0, False
    for line in lines:
        if element := re.fullmatch(r"\.(input|output|patch) (\S+) (\d+) \D+(\d+)\.(\w+) (\w+) ?(\w*)", line):
            which, name, index, register, letters, scalar, value = element.groups()
            value = names.SYSTEM_VALUES.index(value or "undefined")
            value = FACTORS.get(value, (value,))[0]
            stated[which].append((stream, name, int(index), value, TYPES[scalar], int(register), mask(letters)))
            continue
        in_patch_phase |= line in ("hs_fork_phase", "hs_join_phase")
        stream = int(line[-1]) if line.startswith("dcl_stream") else stream
        if found := implied_element(line, stage, in_patch_phase):
            entry = (stream if found[0] == "output" else 0, *found[1])
            implied[found[0]] += [entry] * (entry not in implied[found[0]])
        words += instruction(re.sub(r" @\w+$", "", line))
    version = tk.STAGE_NAMES.index(stage) << 16 | int(major) << 4 | int(minor)
    tags = {"input": b"ISG1", "output": b"OSG1", "patch": b"PSG1"}
    chunks = [(tag, signature(stated[which] or implied[which])) for which, tag in tags.items()]
    program = struct.pack(f"<{len(words) + 2}I", version, len(words) + 2, *words)
    return container([*chunks, (b"SHEX", program), *extra_chunks])
