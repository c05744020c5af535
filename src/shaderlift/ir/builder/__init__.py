"""The builder, which folds, numbers values and makes SSA as a front end or a pass emits code.

It is one object, written as layers: values, control flow, integers, floats, and then memory and stages.
"""

from shaderlift.ir.builder.access import Builder
from shaderlift.ir.builder.registers import RegisterFile

__all__ = ["Builder", "RegisterFile"]
