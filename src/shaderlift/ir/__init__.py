"""The intermediate representation: structured scalar SSA in flat arrays. See docs/ir.md."""
