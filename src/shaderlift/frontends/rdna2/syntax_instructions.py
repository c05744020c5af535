"""The text of one instruction, as LLVM prints it."""

from shaderlift.frontends.rdna2 import decoder, opcodes
from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import syntax_operands as spell
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.fields import Field
from shaderlift.frontends.rdna2.operands import NULL
from shaderlift.frontends.rdna2.resources.forms import COORDINATES, GRADIENTS
from shaderlift.frontends.rdna2.syntax_operands import operand, vgprs

Parts = tuple[list[str], list[str]]  # Operands, which take commas, and modifiers, which do not.

_SELECTS = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD", "7")
_UNUSED = ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE", "3")
_OUTPUT_MODIFIERS: tuple[list[str], ...] = ([], ["mul:2"], ["mul:4"], ["div:2"])
_DIMENSIONS = ("1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY")
_WITHOUT_IMMEDIATE = ("s_wakeup", "s_barrier", "s_icache_inv", "s_ttracedata", "s_code_end", "s_wait_idle")
_HEXADECIMAL = ("s_inst_prefetch", "s_clause", "s_round_mode", "s_ttracedata_imm")
_FLOAT_TYPES = (opcodes.F16, opcodes.F32, opcodes.F64, opcodes.PACKED_F16)


def instruction_text(inst: Inst, wave: int) -> str:
    opcode = inst.opcode
    name = opcode.name + _suffix(inst)
    if opcode.type0 == opcodes.ADDRESS and opcode.format != opcodes.DS:
        listed, modifiers = _interpolation(inst)
    elif opcode.format <= opcodes.VOP3P:
        listed, modifiers = _vector(inst, wave // 32)
    elif opcode.format == opcodes.EXP:
        name += " " + _export_target(f.EXP_TARGET.of(inst.word))
        listed, modifiers = _export(inst)
    else:
        listed, modifiers = _PRINTERS[opcode.format](inst)
    return " ".join(part for part in (name, ", ".join(listed), *modifiers) if part)


def _suffix(inst: Inst) -> str:
    opcode = inst.opcode
    if inst.form >= decoder.SDWA:
        return "_sdwa" if inst.form == decoder.SDWA else "_dpp"
    if opcode.name.startswith("v_interp") and opcode.name.endswith("f32"):
        return "_e64" if inst.form == decoder.LONG else "_e32"
    if opcode.format in (opcodes.VOP1, opcodes.VOP2, opcodes.VOPC) and opcode.sources > 0:
        if decoder.has_form(opcode, decoder.LONG):
            return "_e64" if inst.form == decoder.LONG else "_e32"
    return ""


def _flags(word: int, **flags: Field) -> list[str]:
    return [name for name, field in flags.items() if field.of(word)]


def _named(name: str, value: int) -> list[str]:
    return [f"{name}:{value}"] if value else []


def _bits(name: str, value: int, count: int, default: int = 0) -> list[str]:
    bits = [value >> index & 1 for index in range(count)]
    return [f"{name}:[{','.join(map(str, bits))}]"] if any(bit != default for bit in bits) else []


def _scalar(inst: Inst) -> Parts:
    opcode = inst.opcode
    listed = [operand(inst.dst, opcode.dst)] if opcode.dst else []
    for index in range(opcode.sources):
        kind = opcode.source_type(index)
        listed.append(operand(inst.source(index), opcodes.dwords(kind), kind, inst.literal))
    return listed, []


def _scalar_with_constant(inst: Inst) -> Parts:
    name, value = inst.opcode.name, f.SOP_IMMEDIATE.of(inst.word)
    register = operand(inst.dst, max(inst.opcode.dst, 1))
    if name == "s_version":
        return [spell.version(value)], []
    if name == "s_getreg_b32":
        return [register, spell.hardware_register(value)], []
    if name.startswith("s_setreg"):
        literal = spell.immediate(inst.literal)
        return [spell.hardware_register(value), literal if inst.opcode.takes_literal else register], []
    return [register, f"{value:#x}" if inst.opcode.role == opcodes.PLAIN else str(value)], []


def _program_control(inst: Inst) -> Parts:
    name, value = inst.opcode.name, f.SOP_IMMEDIATE.of(inst.word)
    if name in _WITHOUT_IMMEDIATE or name.startswith("s_endpgm"):
        return [str(value)] if value else [], []
    if name == "s_waitcnt":
        return [spell.wait_counters(value)], []
    if name == "s_waitcnt_depctr":
        return [spell.dependency_counters(value, inst.code.is_gfx1030)], []
    if name.startswith("s_sendmsg"):
        return [spell.message(value)], []
    if inst.opcode.role in (opcodes.JUMP, opcodes.BRANCH):
        return [str(value)], []
    return [f"{value:#x}" if name in _HEXADECIMAL else spell.small_immediate(value)], []


def _scalar_memory(inst: Inst) -> Parts:
    opcode, word = inst.opcode, inst.word
    count = max(opcode.dst, opcode.data)
    listed = [operand(f.SMEM_SDATA.of(word), count)] if count else []
    if opcode.name.startswith("s_atc"):
        listed = [spell.small_immediate(f.SMEM_SDATA.of(word))]
    if opcode.sources == 0:
        return listed, []
    listed.append(operand(2 * f.SMEM_SBASE.of(word), opcodes.dwords(opcode.type0)))
    register, offset = f.SMEM_SOFFSET.of(word), f.SMEM_OFFSET.signed(word)
    listed.append(f"{offset:#x}" if register == NULL and offset else operand(register))
    modifiers = [f"offset:{offset:#x}"] if register != NULL and offset else []
    return listed, modifiers + _flags(word, glc=f.SMEM_GLC, dlc=f.SMEM_DLC)


def _vector_source(inst: Inst, index: int, mask_dwords: int) -> str:
    opcode, kind = inst.opcode, inst.opcode.source_type(index)
    if opcode.literal_source == index != 0:
        return f"{inst.literal:#x}"
    code = inst.source(index)
    text = operand(code, mask_dwords if kind == opcodes.MASK else opcodes.dwords(kind), kind, inst.literal)
    if opcode.format == opcodes.VOP3P and "_mix" not in opcode.name:
        return text
    if inst.form == decoder.SDWA and index < 2 and (f.SDWA_SRC1_SEXT if index else f.SDWA_SRC0_SEXT).of(inst.word):
        text = f"sext({text})"
    if inst.abs >> index & 1:
        text = f"|{text}|"
    if inst.neg >> index & 1:
        if kind not in _FLOAT_TYPES:
            return f"sext({text})"
        return f"neg({text})" if text[0] in "-0123456789" else f"-{text}"
    return text


def _vector(inst: Inst, mask_dwords: int) -> Parts:
    opcode, listed = inst.opcode, []
    if opcode.result == opcodes.SCALAR:
        listed.append(operand(inst.dst))
    elif opcode.result not in (opcodes.NONE, opcodes.MASK):
        listed.append(vgprs(inst.dst, opcode.dst))
    if opcode.role == opcodes.MASK_RESULT and not opcode.name.startswith("v_cmpx"):
        listed.append(operand(inst.sdst, mask_dwords))
    listed += [_vector_source(inst, index, mask_dwords) for index in range(opcode.sources)]
    return listed, _vector_modifiers(inst)


def _output_modifiers(inst: Inst) -> list[str]:
    return (["clamp"] if inst.clamp else []) + _OUTPUT_MODIFIERS[inst.omod]


def _vector_modifiers(inst: Inst) -> list[str]:
    opcode, word, count = inst.opcode, inst.word, inst.opcode.sources
    modifiers = _output_modifiers(inst)
    if opcode.format == opcodes.VOP3P:
        high = f.VOP3P_OPSEL_HI.of(word) | f.VOP3P_OPSEL_HI2.of(word) << 2
        if "_mix" in opcode.name:
            return _bits("op_sel", inst.opsel, count) + _bits("op_sel_hi", high, count) + modifiers
        selects = _bits("op_sel", inst.opsel, count) + _bits("op_sel_hi", high, count, 1)
        return selects + _bits("neg_lo", inst.neg, count) + _bits("neg_hi", inst.abs, count) + modifiers
    if opcode.name.startswith("v_permlane"):
        return _bits("op_sel", inst.opsel, 2)
    if inst.form == decoder.LONG:
        return _bits("op_sel", inst.opsel & ((1 << count) - 1) | inst.opsel >> 3 << count, count + 1) + modifiers
    if inst.form == decoder.SDWA:
        if opcode.format != opcodes.VOPC:
            modifiers.append(f"dst_sel:{_SELECTS[f.SDWA_DST_SEL.of(word)]}")
            modifiers.append(f"dst_unused:{_UNUSED[f.SDWA_DST_UNUSED.of(word)]}")
        modifiers.append(f"src0_sel:{_SELECTS[f.SDWA_SRC0_SEL.of(word)]}")
        return modifiers + ([f"src1_sel:{_SELECTS[f.SDWA_SRC1_SEL.of(word)]}"] if count > 1 else [])
    if inst.form == decoder.DPP16:
        masks = f"row_mask:{f.DPP_ROW_MASK.of(word):#x} bank_mask:{f.DPP_BANK_MASK.of(word):#x}"
        flags = _named("bound_ctrl", f.DPP_BOUND_CONTROL.of(word)) + _named("fi", f.DPP_FETCH_INACTIVE.of(word))
        return [spell.row_control(f.DPP_CONTROL.of(word)), masks, *flags]
    if inst.form == decoder.DPP8:
        lanes = ",".join(str(f.DPP8_LANES.of(word) >> 3 * lane & 7) for lane in range(8))
        return [f"dpp8:[{lanes}]", *_named("fi", ~word & 1)]
    return []


def _interpolation(inst: Inst) -> Parts:
    word, is_move = inst.word, "_mov_" in inst.opcode.name
    if inst.form == decoder.LONG:
        target, source, attribute, channel = inst.dst, inst.src1, inst.src0 & 63, inst.src0 >> 6 & 3
        text = _vector_source(inst, 1, 1)
        more = [_vector_source(inst, 2, 1)] if inst.opcode.sources == 3 else []
        modifiers = (["high"] if inst.src0 >> 8 else []) + _output_modifiers(inst)
    else:
        target, source = f.VINTRP_VDST.of(word), f.VINTRP_VSRC.of(word)
        attribute, channel = f.VINTRP_ATTR.of(word), f.VINTRP_CHANNEL.of(word)
        text, more, modifiers = vgprs(source), [], []
    if is_move:
        text = ("p10", "p20", "p0")[source] if source < 3 else f"invalid_param_{source}"
    return [vgprs(target), text, f"attr{attribute}.{'xyzw'[channel]}", *more], modifiers


def _data_share(inst: Inst) -> Parts:
    opcode, word = inst.opcode, inst.word
    listed = [vgprs(f.DS_VDST.of(word), opcode.dst)] if opcode.dst else []
    sources = (f.DS_ADDR, f.DS_DATA0, f.DS_DATA1)[0 if opcode.type0 == opcodes.ADDRESS else 1 :]
    for index in range(opcode.sources):
        listed.append(vgprs(sources[index].of(word), opcodes.dwords(opcode.source_type(index))))
    offset = f.DS_OFFSET.of(word)
    if opcode.name.startswith(("ds_read2", "ds_write2", "ds_wrxchg2")):
        modifiers = _named("offset0", f.DS_OFFSET0.of(word)) + _named("offset1", f.DS_OFFSET1.of(word))
    elif opcode.role == opcodes.SWIZZLE and offset:
        modifiers = [f"offset:{spell.swizzle(offset)}"]
    else:
        modifiers = _named("offset", offset)
    return listed, modifiers + _flags(word, gds=f.DS_GDS)


def _flat(inst: Inst) -> Parts:
    opcode, word = inst.opcode, inst.word
    base, address = f.FLAT_SADDR.of(word), f.FLAT_ADDR.of(word)
    has_base = base not in (NULL, 0x7F)
    returns = opcode.dst and (not opcode.data or f.FLAT_GLC.of(word)) and not f.FLAT_LDS.of(word)
    listed = [vgprs(f.FLAT_VDST.of(word), opcode.dst)] if returns else []
    if opcode.format == opcodes.SCRATCH:
        listed.append(vgprs(address) if base == NULL else "off")
    elif "addtid" not in opcode.name:
        listed.append(vgprs(address, 1 if has_base and opcode.format == opcodes.GLOBAL else 2))
    if opcode.data:
        listed.append(vgprs(f.FLAT_DATA.of(word), opcode.data))
    if opcode.format != opcodes.FLAT:
        listed.append(operand(base, 2 if opcode.format == opcodes.GLOBAL else 1) if has_base else "off")
    offset = f.FLAT_OFFSET.of(word) if opcode.format == opcodes.FLAT else f.FLAT_OFFSET.signed(word)
    flags = _flags(word, glc=f.FLAT_GLC, slc=f.FLAT_SLC, dlc=f.FLAT_DLC, lds=f.FLAT_LDS)
    return listed, _named("offset", offset) + flags


def _buffer(inst: Inst) -> Parts:
    opcode, word = inst.opcode, inst.word
    count = max(opcode.dst, opcode.data)
    if count == 0:
        return [], []
    typed = opcode.format == opcodes.MTBUF
    to_lds = not typed and f.MUBUF_LDS.of(word)
    addresses = f.MUBUF_IDXEN.of(word) + f.MUBUF_OFFEN.of(word)
    listed = [] if to_lds else [vgprs(f.MUBUF_VDATA.of(word), count + f.MUBUF_TFE.of(word))]
    listed.append(vgprs(f.MUBUF_VADDR.of(word), addresses) if addresses else "off")
    listed += [operand(4 * f.MUBUF_SRSRC.of(word), 4), operand(f.MUBUF_SOFFSET.of(word))]
    layout = f.MTBUF_FORMAT.of(word) if typed else 1
    modifiers = [] if layout == 1 else [f"format:{spell.buffer_format(layout)}"]
    modifiers += _flags(word, idxen=f.MUBUF_IDXEN, offen=f.MUBUF_OFFEN) + _named("offset", f.MUBUF_OFFSET.of(word))
    modifiers += _flags(word, glc=f.MUBUF_GLC, slc=f.MUBUF_SLC, dlc=f.MUBUF_DLC)
    return listed, modifiers + (["lds"] if to_lds else []) + _flags(word, tfe=f.MUBUF_TFE)


def _address_dwords(inst: Inst) -> int:
    parts, dimension = inst.opcode.name.split("_"), f.MIMG_DIM.of(inst.word)
    halves = f.MIMG_A16.of(inst.word)
    if parts[1].startswith("bvh"):
        return (8 if halves else 11) + (parts[1] == "bvh64")
    if "resinfo" in parts:
        return 1
    coordinates = COORDINATES[dimension] + any(part in parts for part in ("l", "cl", "mip"))
    count = sum(part in parts for part in "obc") + ((coordinates + 1) // 2 if halves else coordinates)
    if "d" in parts or "cd" in parts:
        count += 2 * ((GRADIENTS[dimension] + 1) // 2 if "g16" in parts else GRADIENTS[dimension])
    return count


def _image(inst: Inst) -> Parts:
    name, word = inst.opcode.name, inst.word
    is_ray = "_bvh" in name
    channels = 4 if "gather4" in name else max(int(f.MIMG_DMASK.of(word)).bit_count(), 1)
    data = ((channels + 1) // 2 if f.MIMG_D16.of(word) else channels) + f.MIMG_TFE.of(word)
    count, first = _address_dwords(inst), f.MIMG_VADDR.of(word)
    address = vgprs(first, 16 if count > 12 else count)
    if f.MIMG_NSA.of(word):
        others = [inst.nsa(index) for index in range(1, min(count, 1 + 4 * f.MIMG_NSA.of(word)))]
        address = "[" + ", ".join(vgprs(register) for register in (first, *others)) + "]"
    listed = [vgprs(f.MIMG_VDATA.of(word), data), address, operand(4 * f.MIMG_SRSRC.of(word), 4 if is_ray else 8)]
    if is_ray:
        return listed, _flags(word, a16=f.MIMG_A16)
    if name.startswith(("image_sample", "image_gather", "image_get_lod")):
        listed.append(operand(4 * f.MIMG_SSAMP.of(word), 4))
    modifiers = [f"dmask:{f.MIMG_DMASK.of(word):#x}"] if f.MIMG_DMASK.of(word) else []
    modifiers.append(f"dim:SQ_RSRC_IMG_{_DIMENSIONS[f.MIMG_DIM.of(word)]}")
    modifiers += _flags(word, unorm=f.MIMG_UNORM, glc=f.MIMG_GLC, slc=f.MIMG_SLC, dlc=f.MIMG_DLC, r128=f.MIMG_R128)
    return listed, modifiers + _flags(word, a16=f.MIMG_A16, tfe=f.MIMG_TFE, lwe=f.MIMG_LWE, d16=f.MIMG_D16)


def _export_target(target: int) -> str:
    if target < 8 or target >= 32:
        return f"mrt{target}" if target < 8 else f"param{target - 32}"
    if 12 <= target <= 16:
        return f"pos{target - 12}"
    return {8: "mrtz", 9: "null", 20: "prim"}.get(target, f"invalid_target_{target}")


def _export(inst: Inst) -> Parts:
    word, listed = inst.word, []
    for channel in range(4):
        register = f.EXP_SOURCES.of(word) >> 8 * (channel >> f.EXP_COMPRESSED.of(word)) & 0xFF
        listed.append(vgprs(register) if f.EXP_ENABLE.of(word) >> channel & 1 else "off")
    return listed, _flags(word, done=f.EXP_DONE, compr=f.EXP_COMPRESSED, vm=f.EXP_VALID_MASK)


_PRINTERS = {
    opcodes.SOP1: _scalar,
    opcodes.SOP2: _scalar,
    opcodes.SOPC: _scalar,
    opcodes.SOPK: _scalar_with_constant,
    opcodes.SOPP: _program_control,
    opcodes.SMEM: _scalar_memory,
    opcodes.DS: _data_share,
    opcodes.FLAT: _flat,
    opcodes.SCRATCH: _flat,
    opcodes.GLOBAL: _flat,
    opcodes.MUBUF: _buffer,
    opcodes.MTBUF: _buffer,
    opcodes.MIMG: _image,
}
