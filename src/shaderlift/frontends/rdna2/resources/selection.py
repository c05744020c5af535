"""The first half of resolving: traces every access's descriptors, and drops the code that only computed them."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.resources import cube, sources
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.conditions import Conditions
from shaderlift.frontends.rdna2.resources.planner import MAX_CONSTANTS
from shaderlift.frontends.rdna2.resources.sources import Choice, Finder, visible
from shaderlift.frontends.rdna2.resources.tracing import DYNAMIC, Tracer
from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Value, zeros
from shaderlift.ir.liveness import Liveness
from shaderlift.ir.ops import ONE


@final
class Selection:
    """Lowers the counts of `live.uses` in place, so that the copy skips what the host now computes."""

    def __init__(self, tracer: Tracer, live: Liveness) -> None:
        self.tracer: Final = tracer
        self.fn: Final = tracer.fn
        self.uses: Final = live.uses
        self.finder: Final = Finder(self.fn)
        self.choices: dict[int, list[Choice]] = {}  # By access, times 4, plus the kind of descriptor.
        self._plain: dict[int, list[Choice]] = {}  # The same by descriptor, where the lanes make no difference.
        self._conditions: Conditions | None = None
        self.directions: dict[int, list[Value]] = {}  # By sample.
        self.hoisted: Final = zeros(self.fn.size)  # Whether a value's operands are no longer needed.
        self.writes = False
        self._room: i64 = MAX_CONSTANTS // 2
        self.has_images = False
        self.writes_images = False
        self.writes_tables = False
        self.table_accesses: Final[list[Value]] = []
        self.inputs: Final[list[Value]] = []  # The placeholders of a pixel shader's attributes.
        self._descriptors = vec[i64]()
        self._loads = vec[i64]()
        fn = self.fn
        for v in range(fn.size):
            if ops.GUEST_VALUE <= fn.op(v) <= ops.GUEST_EFFECT and self.uses[v]:
                self._visit(v, fn.detail(v))
        if self.choices and live.traits & ops.ON_GLOBAL:
            self.writes = self.writes or self._stores_globally()

    def _stores_globally(self) -> bool:
        fn = self.fn
        for v in range(fn.size):
            if TRAITS[fn.op(v)] & ops.ON_GLOBAL and TRAITS[fn.op(v)] & ops.EFFECT:
                return True
        return False

    def conditions(self) -> Conditions:
        if self._conditions is None:
            self._conditions = Conditions(self.fn)
        return self._conditions

    def of(self, access: Value, kind: i64) -> list[Choice]:
        return self.choices[access << 2 | kind]

    def _visit(self, v: Value, kind: i64) -> None:
        fn = self.fn
        if kind == p.SCALAR_LOAD:
            self._loads = append(self._loads, v)
        elif kind == p.DESCRIPTOR:
            self._descriptors = append(self._descriptors, v)
        elif p.SCALAR_BUFFER_LOAD <= kind <= p.BUFFER_ATOMIC:
            self._trace(v, fn.arg(v, p.BUFFER), sources.BUFFER)
            self.writes |= kind >= p.BUFFER_STORE
        elif p.IMAGE_SAMPLE <= kind <= p.IMAGE_ATOMIC:
            self._visit_image(v, kind)
        elif kind >= p.BARYCENTRIC:
            self.inputs.append(v)

    def _visit_image(self, v: Value, kind: i64) -> None:
        fn = self.fn
        self.has_images = True
        indexed = False
        for choice in self._trace(v, fn.arg(v, p.IMAGE), sources.IMAGE):
            indexed |= choice.source.table is not None
            choice.source.written |= kind >= p.IMAGE_STORE
        if indexed:
            self.table_accesses.append(v)
            self.writes_tables |= kind >= p.IMAGE_STORE
        self.writes_images |= kind >= p.IMAGE_STORE
        if kind <= p.IMAGE_LOD:
            self._trace(v, fn.arg(v, p.SAMPLER), sources.SAMPLER)
            at = fn.arg(v, p.COORDINATES)
            if fn.imm(v) >> p.DIM_SHIFT & 7 == 3 and not fn.arg(v, p.GRADIENT_X) and not fn.arg(v, p.OFFSETS):
                self.directions[v] = cube.find_direction(fn, fn.arg(at, 0), fn.arg(at, 1), fn.arg(at, 2))

    def _trace(self, access: Value, descriptor: Value, kind: i64) -> list[Choice]:
        choices = self._plain.get(descriptor << 2 | kind)
        if choices is None:
            tracer = self.tracer
            if self._merges(descriptor):
                masked = self.fn.detail(access) == p.BUFFER_LOAD or self.fn.detail(access) >= p.IMAGE_SAMPLE
                active = self.fn.arg(access, p.ACTIVE) if masked else ops.TRUE
                tracer = tracer.seen_by(self.conditions(), self.conditions().wanted(access, active))
            choices = self._choose(tracer, access, descriptor, kind)
            if tracer is self.tracer:
                self._plain[descriptor << 2 | kind] = choices
        self.choices[access << 2 | kind] = choices
        return choices

    def _merges(self, descriptor: Value) -> bool:
        """Whether a select or a phi keeps the host from knowing the descriptor."""
        fn = self.fn
        for position in range(fn.count(descriptor)):
            if self.tracer.evaluate(fn.arg(descriptor, position)) < DYNAMIC:
                return True
        return False

    def _choose(self, tracer: Tracer, access: Value, descriptor: Value, kind: i64) -> list[Choice]:
        fn = self.fn
        self.finder.missing = -1
        choices = self.finder.choices(tracer, descriptor, kind)
        compared = len(choices) > 1 and not self._by_conditions(choices, descriptor)
        if compared:
            choices = list({id(choice.source): choice for choice in choices}.values())
            compared = len(choices) > 1
        if compared and len([choice for choice in choices if choice.source.table is not None]) > 1:
            choices.clear()
        if not choices and kind != sources.BUFFER:
            if self.finder.missing >= 0:
                cause = f"needs guest memory at {self.finder.missing:#x} in the job field `memory`"
                raise TranslationError(cause, fn.origin(access))
            choices += self.finder.pool(kind)
            compared = True
        if compared or not choices:
            self.keep_operands(descriptor)
            choices.sort(key=_is_table)
        for choice in choices:
            choice.compared = compared
            table = choice.source.table
            if table is not None:
                for needed in table.needed(fn):
                    self.uses[needed] += 1
            if len(choices) > 1 and not compared:
                for select, _ in choice.path:
                    self.uses[fn.arg(select, 0)] += 1
        return choices

    def _by_conditions(self, choices: list[Choice], descriptor: Value) -> bool:
        """Whether the conditions of selects say which choice holds. If not, the descriptor's own dwords do."""
        fn = self.fn
        for choice in choices:
            for step, _ in choice.path:
                if fn.op(step) != ops.SELECT or not visible(fn, fn.arg(step, 0), descriptor):
                    return False
        return True

    def keep_operands(self, v: Value) -> None:
        for position in range(self.fn.count(v)):
            self.uses[self.fn.arg(v, position)] += 1

    def finish(self) -> None:
        """Once everything that must stay has been counted."""
        fn, tracer = self.fn, self.tracer
        for direction in self.directions.values():
            for v in direction:
                self.uses[v] += 1
        for descriptor in self._descriptors:
            self.hoist(descriptor)
        for index in range(len(self._loads) - 1, -1, -1):
            load = self._loads[index]
            if self.uses[load] and not self.hoisted[load] and self._room > 0 and tracer.evaluate(load) > DYNAMIC:
                self._room -= fn.imm(load) & p.COUNT
                self.hoist(load)

    def hoist(self, v: Value) -> None:
        """Give up a value's operands, and with them whatever only they needed."""
        fn, uses = self.fn, self.uses
        if self.hoisted[v]:
            return
        self.hoisted[v] = 1
        pending = [v]
        while pending:
            user = pending.pop()
            for position in range(fn.count(user)):
                operand = fn.arg(user, position)
                if operand > ONE:
                    uses[operand] -= 1
                    if not uses[operand] and not self.hoisted[operand]:
                        self.hoisted[operand] = 1
                        pending.append(operand)


def _is_table(choice: Choice) -> bool:
    return choice.source.table is not None
