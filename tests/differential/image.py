"""The values of one call, as a tree that can change until it is laid out as a step of caller.c.

Memory is two windows, each followed by unmapped pages and filled from its end. The first holds
what is whole. The second holds one target that touches the unmapped page, or runs into it.
"""

import struct

WINDOW_ENDS = (0x10100000, 0x10300000)
SLACK = 256
UNMAPPED = WINDOW_ENDS[1] + 0x1000
WORD_MASK = (1 << 64) - 1


class Number:
    """`is_fixed` says that the sample is about this value, so nothing may adjust it."""

    def __init__(self, size, value, is_fixed=False):
        self.size, self.value, self.is_fixed = size, value, is_fixed
        self.is_needed = False
        self.excess_at_entry = 0

    def lay_out(self, memory):
        mask = (1 << 8 * self.size) - 1
        before = (self.value + self.excess_at_entry) & mask
        return before.to_bytes(self.size, "little"), (self.value & mask).to_bytes(
            self.size, "little"
        )


class Data:
    def __init__(self, content):
        self.content, self.size = content, len(content)

    def lay_out(self, memory):
        return self.content, self.content


class Group:
    """A struct or an array: (offset, node) pairs, of which later ones cover earlier ones."""

    def __init__(self, size, parts, scope=None):
        self.parts, self.scope = parts, scope
        self.mapped = None  # How many of its bytes come before an unmapped page, if not all.
        self.size = max([size, *(offset + node.size for offset, node in parts)])

    def lay_out(self, memory):
        before, after = bytearray(self.size), bytearray(self.size)
        previous = laid_out = None
        for offset, node in self.parts:
            if node is not previous:
                previous, laid_out = node, node.lay_out(memory)
            end = offset + node.size
            before[offset:end], after[offset:end] = laid_out
        return before, after


class Pointer:
    """`missing` is how many of the target's last bytes are unmapped, if it lies at the edge."""

    def __init__(self, size, target, is_output=False, missing=None):
        self.size, self.target, self.is_output, self.missing = size, target, is_output, missing
        self.kept = None  # The call overwrites all but this many of the bytes with zeros.
        self.owner = self  # The pointer whose buffer this one points to, or None for NULL.
        self._address = None

    def address(self, memory):
        if self._address is None:
            before, after = self.target.lay_out(memory)
            before = bytes(len(before)) if self.is_output else before
            after = after[: self.kept].ljust(len(after), b"\0")
            self._address = memory.store(before, after, self.missing)
        return self._address

    def lay_out(self, memory):
        return Number(self.size, self.owner.address(memory) if self.owner else 0).lay_out(memory)


class Memory:
    def __init__(self):
        self.before, self.after = [bytes(SLACK), b""], [bytes(SLACK), b""]

    def store(self, before, after, missing):
        window = int(missing is not None and not self.after[1])
        if window:
            kept = max(0, len(after) - missing)
            before, after = before[:kept], after[:kept]
        padding = b"" if window else bytes(8 + -len(after) % 8)
        self.before[window] = before + padding + self.before[window]
        self.after[window] = after + padding + self.after[window]
        return WINDOW_ENDS[window] - len(self.after[window])


def step(number, registers, result, word):
    """`registers` is a node of six words."""
    memory = Memory()
    words = struct.unpack_from("<6Q" if word == 8 else "<6I", registers.lay_out(memory)[0])
    tails = [bytes(-len(tail) % 8) + tail for tail in memory.before + memory.after]
    header = struct.pack("<10Q", number, *words, result & WORD_MASK, *map(len, tails[:2]))
    return header + b"".join(tails)
