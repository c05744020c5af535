"""Outside compute, carries spilled scalars to scratch and back with the VGPR whose lanes hold them.

Those lanes may not exist on the host, so each lane keeps a copy of all of them in an array beside its scratch.
"""

from mypy_extensions import i64

from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.memory.arrays import only_array
from shaderlift.frontends.rdna2.memory.places import Place
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir.function import Value
from shaderlift.ir.resources import LOCAL
from shaderlift.limits import MAX_LOCAL_BYTES, too_large


def moves_spills(wave: Wave, inst: Inst, register: i64) -> bool:
    return (
        len(wave.program.spills) > 0
        and register in wave.program.spills
        and wave.job.local_memory > 0
        and not wave.has_workgroup()
        and inst.opcode.name.endswith(("_load_dword", "_store_dword"))
    )


def move_spills(wave: Wave, inst: Inst, register: i64, address: Value, base: i64 = -1) -> None:
    """After a load or a store at one address for all lanes. `base` is the first SGPR of its V#, if it has one."""
    b, spills = wave.b, wave.program.spills
    if inst.opcode.data:
        wave.spill_bases.add(base)
    elif base not in wave.spill_bases:
        return
    lanes: i64 = 1 + max([max(spilled) for spilled in spills.values()])
    size = wave.job.local_memory * lanes
    if size > MAX_LOCAL_BYTES:
        raise too_large("bytes of scratch, times the lanes that hold spilled scalars", MAX_LOCAL_BYTES)
    copies = only_array(wave.shader, LOCAL, "spills", size)
    row = b.imul(b.masked(address, ~3), b.const(lanes))
    for lane in spills[register]:
        place, variable = Place(wave, copies, row, b.const(copies.words), 4 * lane), wave.spill(register, lane)
        if inst.opcode.data:
            place.store(b.get(variable))
        elif lane > 0 or not wave.solo:  # A wave of one lane has its lane 0 in the register itself.
            b.set(variable, place.load())
