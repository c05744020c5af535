"""The bindings through which a shader reaches guest memory."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.ir.liveness import mark_usage
from shaderlift.ir.resources import STORAGE, UNIFORM, Resource
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.passes.pointers.address_map import AddressMap
from shaderlift.passes.pointers.bases import Bases, lowest_base
from shaderlift.passes.pointers.plan import Plan

OFFSETS_SLOT: Final = "pointer_offsets"


@final
class Memory:
    def __init__(self, shader: Shader, job: Job) -> None:
        self.shader = shader
        self.job = job
        self.bases = Bases(shader)
        # The storage buffers that the host has left, or 0 for any number.
        self.room: i64 = 0
        if job.storage_buffers:
            mark_usage(shader)
            taken = len([each for each in shader.resources if each.kind == STORAGE and each.used])
            self.room = max(job.storage_buffers - taken, 1)
        self.map: AddressMap | None = None
        self.offsets: Resource | None = None
        self.offset_count: i64 = 0
        self.written = False
        self.coherent = False

    def address_map(self, origin: i64) -> AddressMap:
        if self.map is None:
            if not self.job.address_map:
                cause = "the address is not traced to a binding, so it needs the job field `address_map`"
                raise TranslationError(cause, origin)
            if self.job.device_address and self.job.target == "glsl":  # Ignoring it would change the map's meaning.
                raise TranslationError("OpenGL has no `device_address`", -1, "", "BadJob")
            self.map = AddressMap(self.shader, self.job.device_address)
        return self.map

    def prepare(self, plan: Plan) -> None:
        """Adds the bindings on which the code for a function's accesses depends."""
        if plan.first_mapped:
            self.address_map(plan.fn.origin(plan.first_mapped))
        backward = plan.backward
        if not backward or self.bases.are_descriptors:
            return
        if not self.job.address_map:
            self.shader.note("no access is taken to lie below the pointer that it starts from")
            return
        while backward:
            self._let_start_lower(lowest_base(backward))
            backward &= backward - 1

    def _let_start_lower(self, number: i64) -> None:
        """Have the host say how far into its binding a pointer is."""
        if self.offsets is None:
            self.offsets = self.shader.add_resource(UNIFORM, OFFSETS_SLOT)
        origin = self.bases.buffer(number).origin
        if "offset_word" not in origin:
            origin["offset_word"] = self.offset_count
            self.offset_count += 1
            self.offsets.words = (self.offset_count + 3) & ~3

    def finish(self) -> None:
        buffers = [buffer for buffer in self.bases.buffers if buffer is not None]
        if self.map is not None:
            buffers.append(self.map.memory)
        for buffer in buffers:
            buffer.aliased = self.written and len(buffers) > 1
            buffer.coherent = self.coherent
