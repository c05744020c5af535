"""Type inference: makes each web of selects and phis F32 or U32, whichever needs fewer casts."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.liveness import functions, liveness
from shaderlift.ir.ops import F32, U32
from shaderlift.ir.resources import FLOAT
from shaderlift.ir.shader import Shader
from shaderlift.ir.tables.ops import ROWS
from shaderlift.job import Job

# Integer evidence counts double: a host may flush or quiet what it believes to be a float.
_FLOAT_VOTE: Final = 1
_INTEGER_VOTE: Final = -2


def _vote_of(signature: str) -> i64:
    """How an op reads its operands."""
    letters = signature.partition(">")[0].lower()
    if "f" in letters or "x" in letters:
        return _FLOAT_VOTE
    return _INTEGER_VOTE if "u" in letters else 0


_OPERAND_VOTES: Final = vec[i64]([_vote_of(row.signature) for row in ROWS])


def part_type(shader: Shader, fn: Function, parts: Value, index: i64) -> i64:
    """The type that one of an op's parts really has."""
    op = fn.op(parts)
    if op == ops.CALL:
        return shader.routines[fn.imm(parts)].results[index]
    if op == ops.UNPACK_HALF or op == ops.QUERY_LOD:
        return F32
    if op == ops.SAMPLE or op == ops.GATHER or op == ops.FETCH or op == ops.IMAGE_LOAD:
        return F32 if index < 4 and shader.resources[fn.imm(parts)].texel == FLOAT else U32
    return U32


def infer_types(shader: Shader, job: Job) -> None:
    """Set the types of live extracts, selects and phis, in place."""
    for fn in functions(shader):
        live = liveness(shader, fn)
        for v in live.extracts:
            fn.set_head(v, ops.EXTRACT, part_type(shader, fn, fn.arg(v, 0), fn.imm(v)), 0)
        if len(live.untyped):
            _type_webs(shader, fn, live.uses, live.untyped)


def _type_webs(shader: Shader, fn: Function, uses: vec[i64], untyped: vec[i64]) -> None:
    leaders = zeros(fn.size)  # Union-find over the untyped values; 0 for the others.
    votes = zeros(fn.size)
    earliest = fn.size
    for v in untyped:
        leaders[v] = v
        earliest = min(earliest, v)
    for v in range(earliest, fn.size):
        op = fn.op(v)
        if not uses[v] or op == ops.CONST:
            continue
        first = fn.first(v)
        if leaders[v]:
            for at in range(first if op == ops.PHI else first + 1, first + fn.count(v)):
                operand = fn.operands[at]
                if leaders[operand]:
                    leaders[_leader(leaders, operand)] = _leader(leaders, v)
                elif not fn.is_const(operand) and fn.op(operand) != ops.LOAD_UNIFORM and fn.op(operand) != ops.LOAD:
                    votes[v] += _FLOAT_VOTE if fn.type(operand) == F32 else _INTEGER_VOTE
            continue
        vote = _OPERAND_VOTES[op]
        if op == ops.STORE_OUTPUT and shader.ports[fn.imm(v)].number == FLOAT:
            vote = _FLOAT_VOTE
        elif op == ops.STORE:
            votes[fn.arg(v, 1)] += _INTEGER_VOTE  # Memory holds floats as often as not.
            continue
        if vote:
            for at in range(first, first + fn.count(v)):
                votes[fn.operands[at]] += vote
    for v in untyped:
        leader = _leader(leaders, v)
        if leader != v:
            votes[leader] += votes[v]
    for v in untyped:
        fn.set_head(v, fn.op(v), F32 if votes[_leader(leaders, v)] > 0 else U32, 0)


def _leader(leaders: vec[i64], v: Value) -> Value:
    while leaders[v] != v:
        leaders[v] = leaders[leaders[v]]
        v = leaders[v]
    return v
