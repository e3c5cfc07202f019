"""The edges at which decoders go wrong: the options that builder.py has for lengths and for memory.

A limit that a description states is tried from both sides. One that only strace has shows in a
value that is longer than any limit, under a large -s.
"""

from functools import cache

from image import Group
from tables import C

STRING_LIMIT, PAGE, IOV_MAX = 32, 4096, 1024
BOUNDARIES_MAX = 16
HEADER_SIZE = 16  # An answer that replaces its question keeps the version, type or address there.

# The last names in the keys of these choices.
CHOICES = {"long", "many", "room", "extent", "mapped", "length", "failing", "cleared", "shared"}

# A length of nothing or of everything, with each kind of pointer.
LENGTHS = [(length, pointer) for length in (0, -1) for pointer in ("whole", "null", "bad", "edge")]
FAILURES = ["whole", "null", "short"]

# One buffer is passed as all arguments, and the call may leave only zeros in it. Or it does that to
# a buffer that is passed as the arguments of its own size, while the others are NULL.
SHARINGS = ["all", "cleared", "alike"]


def is_last_in(forced):
    """Whether the last of a sample's choices is an edge."""
    return bool(forced) and next(reversed(forced))[-1] in CHOICES


def around(limits):
    return sorted({limit + step for limit in limits for step in (-1, 0, 1) if limit + step >= 0})


@cache
def stated_limits(tables, index):
    """The constants in an expression that may be limits."""
    expr = tables.exprs[index]
    if not index or expr.op == C.EXPR_CONSTANT:
        return [expr.value] if 2 < expr.value <= PAGE else []
    if expr.op < C.EXPR_LIST:
        return []
    operands = [expr.a, expr.b, *([expr.value] if expr.op == C.EXPR_CHOOSE else [])]
    return [limit for operand in operands for limit in stated_limits(tables, operand)]


def boundaries(node, depth=2):
    """The offsets at which its members start."""
    if not isinstance(node, Group) or not depth:
        return {0}
    parts = node.parts if node.scope else node.parts[:2]
    return {0} | {start + at for start, part in parts for at in boundaries(part, depth - 1)}


def cuts(node):
    """Where a value may end early: in its first or last byte, and before each member."""
    inner = sorted(boundaries(node) - {0})
    inner = inner[:: 1 + len(inner) // BOUNDARIES_MAX]
    return sorted(at for at in {1, node.size // 2, node.size - 1, *inner} if 0 < at < node.size)


def text_lengths(limits, size):
    """`size` is that of a fixed buffer, which text may fill with or without its NUL."""
    if size:
        return [size - 1, size]
    return around([*limits, STRING_LIMIT, PAGE - 1, PAGE])


def counts(limits, is_nested):
    return around([*limits, STRING_LIMIT]) + ([] if is_nested else [IOV_MAX + 1])


def rooms(node, limits):
    """Sizes that a program may give a value, and what follows the value or the size's end."""
    shorter = sorted({0, *cuts(node), *(at + 1 for at in cuts(node)[1:-1])})
    longer = [node.size + more for more in (1, 4, 8, 16)] + around(limits) + [PAGE, PAGE + 1]
    return [
        *((room, "whole") for room in [-1, *shorter, *longer]),
        *((room, "unmapped") for room in [*cuts(node), *longer[:3], PAGE + 1]),
        *((room, "junk") for room in longer if room > node.size),
    ]


def extents(node, header_size):
    """Lengths that a record may give itself."""
    near = [node.size + more for more in (-1, 1, 16)]
    return sorted({0, *around([header_size]), node.size // 2, *near})
