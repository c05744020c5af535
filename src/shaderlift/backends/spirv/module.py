"""The sections of a module, with its types and constants."""

from typing import Final, final

from librt.strings import BytesWriter, write_i64_le, write_u32_le
from librt.vecs import vec
from mypy_extensions import i64, u32

from shaderlift.backends.spirv import grammar as spv
from shaderlift.ir.function import zeros
from shaderlift.ir.ops import BOOL, F32, F64, U32, VOID

# Scalar types beyond the IR's.
S32: Final[i64] = 5
U64: Final[i64] = 6
U8: Final[i64] = 7
U16: Final[i64] = 8
F16: Final[i64] = 9
_VECTORS: Final = 50  # Five places for each scalar type.
_STORAGE_CLASSES: Final = 14  # The last stands for PhysicalStorageBuffer.

GLSL_SET: Final = 1  # The id of the extended instructions.
_MAX_NAME_BYTES: Final = 256
_NARROW_CAPABILITIES: Final = [
    spv.CapabilityStorageBuffer8BitAccess,
    spv.CapabilityStorageBuffer16BitAccess,
    spv.CapabilityFloat16,
]


def size_of(kind: i64) -> i64:
    """A scalar's bytes."""
    return 8 if kind == F64 or kind == U64 else 1 if kind == U8 else 2 if kind > U8 else 4


def word(out: BytesWriter, value: i64) -> None:
    write_u32_le(out, u32(value))


def pair(out: BytesWriter, first: i64, second: i64) -> None:
    """Two words, the second below 2**31."""
    write_i64_le(out, first | second << 32)


def put1(out: BytesWriter, opcode: i64, a: i64) -> None:
    pair(out, 2 << 16 | opcode, a)


def put2(out: BytesWriter, opcode: i64, a: i64, b: i64) -> None:
    pair(out, 3 << 16 | opcode, a)
    word(out, b)


def put3(out: BytesWriter, opcode: i64, a: i64, b: i64, c: i64) -> None:
    pair(out, 4 << 16 | opcode, a)
    word(out, b)
    word(out, c)


def put4(out: BytesWriter, opcode: i64, a: i64, b: i64, c: i64, d: i64) -> None:
    pair(out, 5 << 16 | opcode, a)
    pair(out, b, c)
    word(out, d)


def put(out: BytesWriter, opcode: i64, operands: vec[i64]) -> None:
    word(out, (len(operands) + 1) << 16 | opcode)
    for operand in operands:
        word(out, operand)


def string_words(text: str) -> bytes:
    """A literal string, padded to whole words."""
    data = text.replace("\0", "").encode("utf-8", "replace")
    if len(data) > _MAX_NAME_BYTES:
        data = data[:_MAX_NAME_BYTES].decode("utf-8", "ignore").encode()
    return data + bytes(4 - len(data) % 4)


def put_named(out: BytesWriter, opcode: i64, target: i64, text: str) -> None:
    data = string_words(text)
    pair(out, (2 + len(data) // 4) << 16 | opcode, target)
    out.write(data)


@final
class Module:
    """Types and constants are declared on first use."""

    def __init__(self) -> None:
        self.bound: i64 = GLSL_SET + 1
        self.capabilities: Final[list[int]] = [spv.CapabilityShader]
        self.features: list[str] = []  # Vulkan's, beyond those that the capabilities imply.
        self.vulkan_memory_model = False
        self.debug: Final = BytesWriter()
        self.decorations: Final = BytesWriter()
        self.declarations: Final = BytesWriter()
        self.code: Final = BytesWriter()
        self.interface: Final[list[int]] = []  # Input and output variables.
        self.other_variables: Final[list[int]] = []
        self._vectors: Final = vec[i64]([0] * _VECTORS)
        self._pointers: Final = zeros(_VECTORS * _STORAGE_CLASSES)
        self._small: Final = vec[i64]([0] * 64)
        self._constants: dict[int, int] = {}
        self._declared: dict[tuple[int, ...], int] = {}

    def new_id(self) -> i64:
        self.bound += 1
        return self.bound - 1

    def require(self, capability: int) -> None:
        if capability not in self.capabilities:
            self.capabilities.append(capability)

    def require_feature(self, feature: str) -> None:
        if feature not in self.features:
            self.features.append(feature)

    def name(self, target: i64, text: str) -> None:
        if text:
            put_named(self.debug, spv.OpName, target, text)

    def decorate(self, target: i64, decoration: i64, operand: i64 = -1) -> None:
        if operand < 0:
            put2(self.decorations, spv.OpDecorate, target, decoration)
        else:
            put3(self.decorations, spv.OpDecorate, target, decoration, operand)

    def decorate_member(self, target: i64, member: i64, decoration: i64, operand: i64 = -1) -> None:
        if operand < 0:
            put3(self.decorations, spv.OpMemberDecorate, target, member, decoration)
        else:
            put4(self.decorations, spv.OpMemberDecorate, target, member, decoration, operand)

    def type(self, kind: i64, count: i64 = 1) -> i64:
        """A scalar or a vector."""
        known = self._vectors[kind * 5 + count]
        return known if known else self._declare_type(kind, count)

    def _declare_type(self, kind: i64, count: i64) -> i64:
        out = self.declarations
        scalar = self.type(kind) if count > 1 else i64(0)
        new = self._vectors[kind * 5 + count] = self.new_id()
        if count > 1:
            put3(out, spv.OpTypeVector, new, scalar, count)
        elif kind == VOID or kind == BOOL:
            put1(out, spv.OpTypeVoid if kind == VOID else spv.OpTypeBool, new)
        elif kind == F32 or kind == F64 or kind == F16:
            put2(out, spv.OpTypeFloat, new, 8 * size_of(kind))
        else:
            put3(out, spv.OpTypeInt, new, 8 * size_of(kind), 1 if kind == S32 else 0)
        if kind >= U8:
            self.require(_NARROW_CAPABILITIES[kind - U8])
        if kind == F64 or kind == U64:
            self.require(spv.CapabilityFloat64 if kind == F64 else spv.CapabilityInt64)
        return new

    def pointer(self, storage: i64, kind: i64, count: i64 = 1) -> i64:
        """The type of a pointer to a scalar or a vector."""
        at = min(storage, _STORAGE_CLASSES - 1) * _VECTORS + kind * 5 + count
        if not self._pointers[at]:
            self._pointers[at] = self.new_pointer(storage, self.type(kind, count))
        return self._pointers[at]

    def new_pointer(self, storage: i64, pointee: i64) -> i64:
        new = self.new_id()
        put3(self.declarations, spv.OpTypePointer, new, storage, pointee)
        return new

    def new_array(self, element: i64, length: i64) -> i64:
        """A length of 0 is left to run time."""
        size = self.uint(length) if length else i64(0)
        new = self.new_id()
        if length:
            put3(self.declarations, spv.OpTypeArray, new, element, size)
        else:
            put2(self.declarations, spv.OpTypeRuntimeArray, new, element)
        return new

    def declared(self, key: tuple[int, ...]) -> i64:
        """The type that has this opcode and these operands."""
        known = self._declared.get(key)
        if known is not None:
            return known
        new = self._declared[key] = self.new_id()
        pair(self.declarations, (len(key) + 1) << 16 | key[0], new)
        for operand in key[1:]:
            word(self.declarations, operand)
        return new

    def uint(self, value: i64) -> i64:
        if value >= len(self._small):
            return self.constant(U32, value)
        if not self._small[value]:
            self._small[value] = self.new_constant(U32, value)
        return self._small[value]

    def constant(self, kind: i64, bits: i64) -> i64:
        """A 32-bit constant."""
        key = bits << 3 | kind
        known = self._constants.get(key)
        if known is not None:
            return known
        new = self._constants[key] = self.new_constant(kind, bits)
        return new

    def new_constant(self, kind: i64, bits: i64) -> i64:
        of_type = self.type(kind)
        new = self.new_id()
        if kind == BOOL:
            put2(self.declarations, spv.OpConstantTrue if bits else spv.OpConstantFalse, of_type, new)
        elif kind == F64:
            put(self.declarations, spv.OpConstant, vec[i64]([of_type, new, bits & 0xFFFFFFFF, bits >> 32 & 0xFFFFFFFF]))
        else:
            put3(self.declarations, spv.OpConstant, of_type, new, bits)
        return new

    def composite(self, of_type: i64, members: vec[i64]) -> i64:
        new = self.new_id()
        pair(self.declarations, (len(members) + 3) << 16 | spv.OpConstantComposite, of_type)
        word(self.declarations, new)
        for member in members:
            word(self.declarations, member)
        return new

    def variable(self, pointer: i64, storage: i64, initial: i64 = 0) -> i64:
        new = self.new_id()
        if initial:
            put4(self.declarations, spv.OpVariable, pointer, new, storage, initial)
        else:
            put3(self.declarations, spv.OpVariable, pointer, new, storage)
        in_interface = storage == spv.StorageClassInput or storage == spv.StorageClassOutput
        (self.interface if in_interface else self.other_variables).append(new)
        return new
