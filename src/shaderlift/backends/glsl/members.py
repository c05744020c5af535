"""Splits a uniform buffer into the named members that the guest's own reflection tells of."""

from typing import final

from mypy_extensions import i64


@final
class Member:
    """Words `first` to `first + width` of a row, or with `rows` above 1 an array of whole rows."""

    def __init__(self, label: str, first: i64, width: i64, rows: i64) -> None:
        self.label = label
        self.first = first
        self.width = width
        self.rows = rows
        self.name = b""  # Given once it is read.

    def end(self) -> i64:
        return self.first + self.width * self.rows


def members_of(fields: list[tuple[str, int, int]]) -> list[Member]:
    """`fields` are sorted. One that lies in the last row of an array is reached through the array."""
    members: list[Member] = []
    for label, start, size in fields:
        first: i64 = start
        words: i64 = size
        if members and first < members[-1].end():
            continue
        if first % 4 + words > 4:
            if first % 4 == 0:
                members.append(Member(label, first, 4, (words + 3) // 4))
        elif first % (i64(4) if words == 3 else max(words, 1)) == 0:
            members.append(Member(label, first, words, 1))
        else:  # std140 would not let a vector start here.
            for lane in range(words):
                members.append(Member(f"{label}_{'xyzw'[lane]}", first + lane, 1, 1))
    return members


def member_at(members: list[Member], word: i64) -> Member | None:
    low: i64 = 0
    high: i64 = len(members)
    while low < high:
        middle = (low + high) >> 1
        if members[middle].end() <= word:
            low = middle + 1
        else:
            high = middle
    return members[low] if low < len(members) and members[low].first <= word else None
