"""Encodings of the instructions on attributes, textures and surfaces."""

# ruff: noqa: E501

from shaderlift.frontends.maxwell import fields
from shaderlift.frontends.maxwell.tables.parts import (
    ATOMIC_TYPES,
    ATOMICS,
    CONSTANT,
    FROM_CONSTANT,
    INT20,
    LOAD_CACHES,
    LOADS_BUFFER,
    SIZES,
    STORE_CACHES,
    STORES_BUFFER,
    UPDATES_BUFFER,
    A,
    B,
    C,
    D,
    Row,
)

_COUNT = "<COUNT@47:2=,.64,.96,.128>"
_OUTPUT = "<OUTPUT@32=,.O>"
_VERTEX = "(, <VERTEX@39:8 register>)"
_DIRECT = "a[<OFFSET@20:10 attribute>]"
_PATCH = "a[<A@8:8+OFFSET@20:11 address>]"
_IPA = "<MODE@54:2=.PASS,,.CONSTANT,.SC><SAMPLE@52:2=,.CENTROID,.OFFSET><.SAT@51>"
_IPA_TAIL = f", {B}(, {C})(, <PC@47:4 predicate>)"
_OUT = f"OUT<MODE@39:2=!,.EMIT,.CUT,.EMIT_THEN_CUT> {D}, {A}"

# fmt: off
ATTRIBUTES: list[Row] = [
    ("1110111110100 A@8:8=255", f"AL2P{_OUTPUT}{_COUNT} (<P@44:3 predicate>, ){D}(, <OFFSET@20:10 hex>)"),
    ("1110111110100", f"AL2P{_OUTPUT}{_COUNT} (<P@44:3 predicate>, ){D}, {A}(, <OFFSET@20:11 signed>)"),
    ("1110111111011 31=0 A@8:8=255", f"ALD{_OUTPUT}{_COUNT} {D}, {_DIRECT}{_VERTEX}"),
    ("1110111111011 31=0 20:11=0 PHYSICAL=1", f"ALD{_OUTPUT}.PHYS{_COUNT} {D}, a[{A}]{_VERTEX}"),
    ("1110111111011 PATCH@31=1 A@8:8=255", f"ALD{_OUTPUT}.P{_COUNT} {D}, {_DIRECT}{_VERTEX}"),
    ("1110111111011 PATCH@31=1", f"ALD{_OUTPUT}.P{_COUNT} {D}, {_PATCH}{_VERTEX}"),
    ("1110111111110 31=0 A@8:8=255", f"AST{_COUNT} {_DIRECT}, {D}{_VERTEX}"),
    ("1110111111110 31=0 20:11=0 PHYSICAL=1", f"AST.PHYS{_COUNT} a[{A}], {D}{_VERTEX}"),
    ("1110111111110 PATCH@31=1 A@8:8=255", f"AST.P{_COUNT} {_DIRECT}, {D}{_VERTEX}"),
    ("1110111111110 PATCH@31=1", f"AST.P{_COUNT} {_PATCH}, {D}{_VERTEX}"),
    ("11100000 38=0 A@8:8=255", f"IPA{_IPA} {D}, a[<OFFSET@28:10 hex>]{_IPA_TAIL}"),
    ("11100000 PHYSICAL@38=1", f"IPA.IDX{_IPA} {D}, a[{A}], {B}(, {C}), <PC@47:4 predicate>"),
    ("1110111111010", f"ISBERD{_OUTPUT}<MODE@33:2=,.PATCH,.PRIM,.ATTR><.SKEW@31><SIZE@47:2=,.U16,.32> {D}, [{A}]"),
    ("1111101111100", f"{_OUT}, {B}"),
    (f"1110101111100 {FROM_CONSTANT}", f"{_OUT}, {CONSTANT}"),
    (f"1111011-11100 B_FORM={fields.FORM_INT20}", f"{_OUT}, {INT20}"),
    ("1110111111101", f"PIXLD<MODE@31:3=,.COVMASK,.COVERED,.OFFSET,.CENTROID_OFFSET,.MY_INDEX> {D}(, <P@45:3 predicate>), [<A@8:8+OFFSET@20:8 address>]"),
    ("111000110111 GUARD=7", "SAM"),
    ("111000111000 GUARD=7", "RAM"),
]

_HANDLE = "<HANDLE@36:13 hex>"
_MASK = "<MASK@31:4 hex>"
_SHAPE = f"<DIM@28:3=1D,ARRAY_1D,2D,ARRAY_2D,3D,ARRAY_3D,CUBE,ARRAY_CUBE>, {_MASK}"
_SOURCES = f"{D}, {A}(, {B})"
_BOUND = f"(<P@51:3 predicate>, ){_SOURCES}, {_HANDLE}, {_SHAPE}"
_BINDLESS = f"(<P@51:3 predicate>, ){_SOURCES}, 0x0, {_SHAPE}"
_LODS = ",.LZ,.LB,.LL,!,!,.LBA,.LLA"
_TAIL = "<.DC@50><.NDV@35><.NODEP@49>"
_FETCH = "<LOD@55=.LZ,.LL><.AOFFI@35><.MS@50><.CL@54><.NODEP@49>"
_COMPONENTS = ".R,.G,.B,.A"
_QUERIES = "!,TEX_HEADER_DIMENSION,TEX_HEADER_TEXTURE_TYPE,!,!,TEX_HEADER_SAMPLER_POS" + ",!" * 10 + (
    ",TEX_SAMPLER_FILTER,!,TEX_SAMPLER_LOD,!,TEX_SAMPLER_WRAP,!,TEX_SAMPLER_BORDER_COLOR"
)
_SAMPLE_MODES = ".LZ,,.LZ,.LL,.DC,.LL.DC,.LZ.DC,,.LZ,.LZ.DC,,.LZ,,.LL"
_SAMPLE_SHAPES = "1D,2D,2D,2D,2D,2D,2D,ARRAY_2D,ARRAY_2D,ARRAY_2D,3D,3D,CUBE,CUBE"
_FETCH_MODES = ".LZ,.LL,.LZ,!,.LZ.AOFFI,.LL,.LZ.MS,.LZ,.LZ,!,!,!,.LL.AOFFI"
_FETCH_SHAPES = "1D,1D,2D,!,2D,2D,2D,3D,ARRAY_2D,!,!,!,2D"


def _scalar(opcode: str, name: str, modes: str, shapes: str) -> list[Row]:
    """A short form. Its mask names one or two components when the second destination is RZ, else three or four."""
    head = f"{name}<SINGLE@59=.F16,><TARGET@53:4={modes}><.NODEP@49>"
    tail = f"{_SOURCES}, {_HANDLE}, <TARGET@53:4={shapes}>"
    return [
        (f"{opcode} D2@28:8=255", f"{head} RZ, {tail}, <MASK@50:3=R,G,B,A,RG,RA,GA,BA>"),
        (opcode, f"{head} <D2@28:8 register>, {tail}, <MASK@50:3=RGB,RGA,RBA,GBA,RGBA>"),
    ]


TEXTURES: list[Row] = [
    ("11000", f"TEX<LOD@55:3={_LODS}><.LC@58><.AOFFI@54>{_TAIL} {_BOUND}"),
    ("1101111010 BINDLESS=1", f"TEX.B<LOD@37:3={_LODS}><.LC@40><.AOFFI@36>{_TAIL} {_BINDLESS}"),
    ("11011100", f"TLD{_FETCH} {_BOUND}"),
    ("11011101 BINDLESS=1", f"TLD.B{_FETCH} {_BINDLESS}"),
    ("110010", f"TLD4<COMPONENT@56:2={_COMPONENTS}><AOFFI@54:2=,.AOFFI,.PTP>{_TAIL} {_BOUND}"),
    ("1101111011 40=0 BINDLESS=1", f"TLD4<COMPONENT@38:2={_COMPONENTS}>.B<AOFFI@36:2=,.AOFFI,.PTP>{_TAIL} {_BINDLESS}"),
    ("1101111000", f"TXD<.LC@50><.AOFFI@35><.NODEP@49> (<P@51:3 predicate>, ){D}, {A}, {B}, {_HANDLE}, {_SHAPE}"),
    ("1101111001 BINDLESS=1", f"TXD.B<.LC@50><.AOFFI@35><.NODEP@49> (<P@51:3 predicate>, ){D}, {A}, {B}, 0x0, {_SHAPE}"),
    ("1101111101011", f"TMML.LOD<.NDV@35><.NODEP@49> {D}, {A}, {_HANDLE}, {_SHAPE}"),
    ("1101111101100 BINDLESS=1", f"TMML.B.LOD<.NDV@35><.NODEP@49> {_SOURCES}, 0x0, {_SHAPE}"),
    ("1101111101000", f"TXA<.NDV@35><.NODEP@49> {D}, {A}, {_HANDLE}, {_MASK}"),
    ("1101111101001", f"TXQ<.NODEP@49> {D}, {A}, <MODE@22:6={_QUERIES}>, {_HANDLE}, {_MASK}"),
    ("1101111101010 BINDLESS=1", f"TXQ.B<.NODEP@49> {D}, {A}, <MODE@22:6={_QUERIES}>, 0x0, {_MASK}"),
    ("11011111-0", f"TLD4S<F16@55=,.F16><COMPONENT@52:2={_COMPONENTS}><.AOFFI@51><.DC@50><.NODEP@49> <D2@28:8 register>, {D}, {A}, {B}, {_HANDLE}"),
    *_scalar("1101-00", "TEXS", _SAMPLE_MODES, _SAMPLE_SHAPES),
    *_scalar("1101-01", "TLDS", _FETCH_MODES, _FETCH_SHAPES),
]

_DIM = "<DIM@33:3=.1D,.1D_BUFFER,.1D_ARRAY,.2D,.2D_ARRAY,.3D>"
_CLAMP = "<CLAMP@49:2=.IGN,,.TRAP>"
_CHANNELS = "<MASK@20:4=!,.R,.G,.RG,.B,.RB,.GB,.RGB,.A,.RA,.GA,.RGA,.BA,.RBA,.GBA,>"
_RAW = f"<SIZE@20:3={SIZES}>"
_TYPES = f"{ATOMIC_TYPES},.SD32,.SD64"
_RESIDENT = "(<RESIDENT@30:3 inverted_predicate>, )"
_EXCHANGE = f"<MODE@29:4={ATOMICS},.EXCH>"
_ATOM = f"{D}, [{A}], {B}"


def _surface(opcode: str, text: str, fixed: str = "") -> list[Row]:
    """The forms whose handle is in a register, and in the bank of handles."""
    return [(f"{opcode}0 BINDLESS=1 {fixed}", f"{text}, {C}"), (f"{opcode}1 {fixed}", f"{text}, {_HANDLE}")]


_SURFACES: list[Row] = [
    *_surface("111010110000", f"SULD.P{_DIM}<CACHE@24:2={LOAD_CACHES}>{_CHANNELS}{_CLAMP} {_RESIDENT}{D}, [{A}]"),
    *_surface("111010110001", f"SULD.D<.BA@23>{_DIM}<CACHE@24:2={LOAD_CACHES}>{_RAW}{_CLAMP} {_RESIDENT}{D}, [{A}]", "RAW=1"),
    *_surface("111010110010", f"SUST.P{_DIM}<CACHE@24:2={STORE_CACHES}>{_CHANNELS}{_CLAMP} [{A}], {D}"),
    *_surface("111010110011", f"SUST.D<.BA@23>{_DIM}<CACHE@24:2={STORE_CACHES}>{_RAW}{_CLAMP} [{A}], {D}", "RAW=1"),
    *_surface("111010110100", f"SURED.P{_DIM}<MODE@24:3={ATOMICS}>{_CLAMP} [{A}], <B@0:8 register>", "D=255"),
    *_surface("111010110101", f"SURED.D<.BA@23>{_DIM}<MODE@24:3={ATOMICS}><TYPE@20:3={_TYPES}>{_CLAMP} [{A}], <B@0:8 register>", "RAW=1 D=255"),
    *_surface("111010100110", f"SUATOM.P{_DIM}{_EXCHANGE}{_CLAMP} {_ATOM}"),
    *_surface("111010101100", f"SUATOM.P{_DIM}.CAS{_CLAMP} {_ATOM}", "CAS=1 29:4=0"),
    ("1110101000 RAW=1", f"SUATOM.D<.BA@28>{_DIM}{_EXCHANGE}<TYPE@51:3={_TYPES}>{_CLAMP} {_ATOM}, {_HANDLE}"),
    ("1110101001110 RAW=1 BINDLESS=1", f"SUATOM.D<.BA@28>{_DIM}{_EXCHANGE}<TYPE@36:3={_TYPES}>{_CLAMP} {_ATOM}, {C}"),
    ("1110101110 RAW=1 BINDLESS=1", f"SUATOM.D<.BA@28>{_DIM}{_EXCHANGE}<TYPE@36:3={_TYPES}>{_CLAMP} <RESIDENT@51:3 inverted_predicate>, {_ATOM}, {C}"),
    ("1110101010 RAW=1 CAS=1", f"SUATOM.D<.BA@28>{_DIM}.CAS<TYPE@51:3={_TYPES}>{_CLAMP} {_RESIDENT}{_ATOM}, {_HANDLE}"),
    ("1110101011010 RAW=1 CAS=1 BINDLESS=1", f"SUATOM.D<.BA@28>{_DIM}.CAS<TYPE@36:3={_TYPES}>{_CLAMP} {_RESIDENT}{_ATOM}, {C}"),
]
# fmt: on

_SHARING = {"SULD": LOADS_BUFFER, "SUST": STORES_BUFFER}
SURFACES = [(f"{pattern} {_SHARING.get(text[:4], UPDATES_BUFFER)}", text) for pattern, text in _SURFACES]

ROWS = ATTRIBUTES + TEXTURES + SURFACES
