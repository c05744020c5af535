"""From a DXBC container to a shader in the IR."""

from typing import Final

from shaderlift.errors import TranslationError
from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.container import Container
from shaderlift.frontends.dxbc.decoder import Decoder
from shaderlift.frontends.dxbc.execution import run
from shaderlift.frontends.dxbc.outline import Outline
from shaderlift.frontends.dxbc.thread import Thread
from shaderlift.ir import ops, ports
from shaderlift.ir.builder import Builder
from shaderlift.ir.ops import ZERO
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.job_fields import bad_job

VALUES_PER_INSTRUCTION: Final = 6  # Room to start with; real shaders seldom need more.


def lift(code: bytes, job: Job) -> Shader:
    container = Container(code)
    program = Decoder(container)
    shader = Shader(tk.STAGE_NAMES[program.stage])
    if job.stage and job.stage != shader.stage:
        raise bad_job("stage", f"is {job.stage}, and the container holds a {shader.stage} program")
    outline = Outline(container, program, shader, job)
    outline.read()
    t = Thread(outline, Builder(shader, 32 + VALUES_PER_INSTRUCTION * outline.instructions), job)
    if program.stage == tk.HULL:
        _run_phases(t)
    else:
        _run_stage(t)
    if program.stage == tk.DOMAIN:
        # OpenGL takes these from the domain stage; Vulkan takes them from either.
        shader.tess_spacing = job.tess.spacing
        shader.tess_output = job.tess.output
        shader.depend_on("tess")
    shader.main = t.b.finish()
    return shader


def _run_stage(t: Thread) -> None:
    stage = t.program.stage
    registers = t.registers
    if stage == tk.VERTEX or stage == tk.PIXEL:
        registers.load_inputs()
    if t.views.rasterizer_ordered:
        t.b.effect(ops.BEGIN_INTERLOCK)
    t.enter(t.phase)
    run(t, t.phase.body)
    t.b.origin = -1
    if t.views.rasterizer_ordered:
        t.b.effect(ops.END_INTERLOCK)
    if stage != tk.GEOMETRY and stage != tk.COMPUTE:
        registers.store_vertex(0)
    if stage == tk.PIXEL:
        registers.store_special_outputs()


def _run_phases(t: Thread) -> None:
    """Each invocation makes a control point; then the first one runs every instance of the fork and join phases."""
    b = t.b
    registers = t.registers
    invocation = b.builtin(ports.INVOCATION_ID)
    for phase in t.outline.phases:
        if phase.opcode == op.HS_DECLS and phase.body.start < phase.body.end:
            raise TranslationError("a hull shader's code must be in a phase", phase.body.start)
        if phase.opcode == op.HS_CONTROL_POINT_PHASE:
            registers.passes_through = False
            t.enter(phase)
            run(t, phase.body)
    if t.outline.output_control_points:
        if registers.passes_through:
            registers.pass_control_point_through()
        registers.store_vertex(0, invocation)
    if t.outline.reads_control_points and not registers.passes_through:
        b.barrier(ops.WAIT_WORKGROUP)
    b.begin_if(b.ieq(invocation, ZERO))
    for phase in t.outline.phases:
        if phase.opcode >= op.HS_FORK_PHASE:
            t.enter(phase)
            for instance in range(phase.instances):
                registers.instance = instance
                run(t, phase.body)
    registers.store_patch_constants()
    b.end_if()
