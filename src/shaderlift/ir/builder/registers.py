"""A guest's registers as builder variables."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from shaderlift.ir.builder.flow import FlowBuilder
from shaderlift.ir.function import Value, zeros
from shaderlift.ir.ops import U32


@final
@mypyc_attr(acyclic=True)
class RegisterFile:
    """Registers that start at zero. Only those that the code touches cost anything at a branch."""

    def __init__(self, builder: FlowBuilder, count: i64, kind: i64 = U32) -> None:
        self.builder: Final = builder
        self.kind = kind
        self.variables: Final = zeros(count)  # Plus 1.

    def read(self, register: i64) -> Value:
        return self.builder.get(self.variable(register))

    def write(self, register: i64, v: Value) -> None:
        self.builder.set(self.variable(register), v)

    def touched(self, register: i64) -> bool:
        return self.variables[register] != 0

    def variable(self, register: i64) -> i64:
        known = self.variables[register]
        if known:
            return known - 1
        variable = self.builder.variable(self.kind)
        self.variables[register] = variable + 1
        return variable
