"""Builds one sample: the registers, memory and result of a call, from its types.

Wherever there is a choice, the builder takes the ordinary option unless `forced` names another. It
notes the choices that it met, from which samples.py plans further samples. A choice's key is a
path of names that starts at the nearest struct or call, so a struct is explored once, however
many calls use it. An ordinary value depends only on the seed and the key.
"""

import errno
import random
from functools import cache

import image
from image import Data, Group, Number, Pointer
from scope import Scope
from tables import C

DEPTH_MAX = 24
JUNK = 0xDEADBEEF_BADC0DED
RESULTS = [0, 1, 3, -errno.EINVAL, -errno.EINTR]
RESULT_MAX = 0x7FFFFFFF  # But for addresses and offsets, no call returns more.
COUNTS = [0, 1, 3, 33]
TEXTS = [b"", b"x" * 31, b"y" * 32, b"z" * 33, b'\x01\t\n"\\1\x7f\x80\xff', b"\0abstract", b"a\0b"]

# The descriptors that comparison.py opens for every tracee.
DESCRIPTORS = [0, 1, 2]


@cache
def draw(seed, key):
    return random.Random(f"{seed} {key}").getrandbits(64)


@cache
def edges(size):
    bits = 8 * min(size, 8)
    top = 1 << bits - 1
    values = [0, 1, 2 * top - 1, top, top - 1, JUNK & 2 * top - 1]
    return values + ([0xDEADBEEF_00000001] if bits == 64 else [])


@cache
def named_values(tables, type):
    """Each value of an enum, or each flag and each value of a field among flags."""
    type = tables.core(type)
    if type.kind == C.TYPE_ENUM:
        return [*tables.owned(type), *named_values(tables, tables.types[type.inner])]
    values = []
    for flag in tables.fields_of(type) if type.kind == C.TYPE_FLAGS else []:
        mask = tables.exprs[flag.location].value
        inside = named_values(tables, tables.types[flag.type]) if flag.type else []
        values += [
            value & mask for value in [mask, *inside, *([mask & -mask] if flag.type else [])]
        ]
    return list(dict.fromkeys(values))


def near_misses(tables, type):
    """All bits but one of a name that stands for several: only these show its parts' order."""
    masks = [tables.exprs[flag.location].value for flag in tables.fields_of(type) if flag.name]
    wide = [mask for mask in masks if mask > 0 and mask & mask - 1]
    return [~bit for mask in wide for bit in (mask & -mask, 1 << mask.bit_length() - 1)]


@cache
def further_values(tables, type):
    """Those with a name, and those next to them, where a missing name is most likely."""
    named = named_values(tables, type)
    if type.kind == C.TYPE_FLAGS:
        bits = [1 << bit for bit in range(8 * type.size)]
        return list(dict.fromkeys([*named, *bits, *near_misses(tables, type)]))
    return list(dict.fromkeys([*named, *(value + 1 for value in named if value < 0x4000)]))


class Builder:
    def __init__(self, tables, subject, seed, forced):
        self.tables, self.subject, self.seed, self.forced = tables, subject, seed, forced
        self.met, self._is_unfit = {}, False
        self._arms, self._depth, self._changes = [], 0, False
        result = self.choose((subject.name, "result"), RESULTS)
        self.result = Number(8, result or 0, is_fixed=result is not None)

    def choose(self, key, options):
        """One of `options`, or None for what is ordinary."""
        self.met[key] = options
        return self.forced.get(key)

    def field(self, scope, field):
        path = (*scope.path, field.name or "result")
        if field.name == "_":
            path += (field.location,)
        if field.condition and self.choose((*path, "if"), [True]):
            scope.satisfy(field.condition)
            path += ("shown",)
        node = self.value(scope, self.tables.types[field.type], path)
        if field.name == "_" and isinstance(node, Number) and not node.is_fixed:
            node.value = 0
        return node

    def value(self, scope, type, path):
        if self._depth == DEPTH_MAX:
            return Data(bytes(type.size))
        self._depth += 1
        node = self.MAKERS.get(type.kind, Builder._nothing)(self, scope, type, path)
        self._depth -= 1
        return node

    def _nothing(self, scope, type, path):
        return Data(b"")

    def _inner(self, scope, type, path):
        return self.value(scope, self.tables.types[type.inner], path)

    def _ordinary(self, type, path):
        drawn = draw(self.seed, path)
        named = named_values(self.tables, type)
        if named:
            value = named[drawn % len(named)]
            return value | named[(drawn >> 32) % len(named)] if type.kind == C.TYPE_FLAGS else value
        if type.format in (C.NUMBER_FD, C.NUMBER_DIRFD):
            return DESCRIPTORS[drawn % len(DESCRIPTORS)]
        return 2 + drawn % 120

    def _number(self, scope, type, path):
        value = self.choose((*path, "value"), edges(type.size))
        if type.kind != C.TYPE_NUMBER:
            key = ("names", self.tables.type_names.get(type) or path, type.size)
            named = self.choose(key, further_values(self.tables, type))
            value = value if named is None else named
        elif type.format == C.NUMBER_DIRFD and self.choose((*path, "cwd"), [True]):
            value = -100
        # If strace follows what the description does not, it must find something.
        if value is None and self._may_be_address(type) and self.choose((*path, "address"), [True]):
            return Pointer(type.size, Data(bytes([1, 0, 0, 0, 2, 0, 0, 0] * 8)))
        is_fixed = value is not None
        node = Number(type.size, value if is_fixed else self._ordinary(type, path), is_fixed)
        if self._changes and self.choose((*path, "change"), [True]):
            node.excess_at_entry = 4
        return node

    def _may_be_address(self, type):
        formats = (C.NUMBER_POINTER, C.NUMBER_ADDRESS, C.NUMBER_HEX)
        return (
            type.kind == C.TYPE_NUMBER and type.size >= self.tables.word and type.format in formats
        )

    def _data(self, scope, type, path):
        content = self.choose((*path, "text"), TEXTS)
        if content is None:
            content = b"sample-%x" % (draw(self.seed, path) & 0xFFFF)
        if size := self._constant(type.expr):
            return Data(content[:size].ljust(size, b"\0"))
        if type.format in (C.DATA_CHARS, C.DATA_TEXT, C.DATA_PATH):
            content += b"\0"
        if type.expr:
            scope.solve(type.expr, len(content) * (8 if type.format == C.DATA_FD_BITS else 1))
        return Data(content)

    def _constant(self, index):
        expr = self.tables.exprs[index]
        return expr.value if index and expr.op == C.EXPR_CONSTANT else 0

    def _pointer(self, scope, type, path):
        how = self.choose((*path, "pointer"), ["null", "bad", "edge", "short", "shorter"])
        is_output, changed = type.format != C.DIRECTION_IN, self._changes
        self._changes = type.format == C.DIRECTION_INOUT
        target = self._inner(scope, type, (*path, "*"))
        self._changes = changed
        if how in ("null", "bad"):
            return Number(type.size, image.UNMAPPED if how == "bad" else 0, is_fixed=True)
        missing = {"edge": 0, "short": 1, "shorter": target.size // 2}.get(how)
        is_blank = is_output and type.format != C.DIRECTION_INOUT and not type.expr
        return Pointer(type.size, target, is_blank, missing)

    def _array(self, scope, type, path):
        count = self._constant(type.expr) or self.choose((*path, "count"), COUNTS)
        if count is None or (count > 3 and self._depth > 8 and not self._constant(type.expr)):
            count = 2
        element, parts, offset = self.tables.types[type.inner], [], 0
        for position in range(count):
            if position < 2:
                node = self._inner(scope, type, (*path, position))
            parts.append((offset, node))
            offset += node.size + -node.size % max(1, element.align)
        if type.expr:
            scope.solve(type.expr, count)
        return Group(offset, parts)

    def _parts(self, scope, count):
        """Of fields that overlap, the one that matters to the sample comes last."""
        placed = [
            (field, scope.node(position))
            for position, field in enumerate(scope.fields[:count])
            if field.site == C.SITE_OFFSET
        ]
        for field in scope.fields:
            if field.site == C.SITE_VALUE:
                self._compute(scope, field, placed)

        def weight(field, node):
            is_shown = not field.condition or bool(scope.evaluate(field.condition))
            is_set = isinstance(node, Number) and (node.is_fixed or node.is_needed)
            is_visible = is_shown and not field.traits & (C.FIELD_HIDDEN | C.FIELD_AFTER)
            return is_set and is_shown, is_visible

        placed.sort(key=lambda part: weight(*part))
        return [(field.location, node) for field, node in placed]

    def _compute(self, scope, field, placed):
        """Varies a field that has no place of its own, through those that it is computed from."""
        node, source = self.field(scope, field), self.tables.exprs[field.location]
        if isinstance(node, Number) and node.is_fixed:
            if source.op not in (C.EXPR_RET, C.EXPR_RESULT) or 0 <= node.value < RESULT_MAX:
                scope.solve(field.location, node.value)
        elif isinstance(node, Pointer) and source.op == C.EXPR_FIELD:
            origin, present = scope.fields[source.value], scope.nodes.get(source.value)
            is_shown = not field.condition or scope.evaluate(field.condition)
            if is_shown and isinstance(present, Number) and not present.is_fixed:
                placed.append((origin._replace(traits=0), node))

    def _struct(self, scope, type, path):
        name = self.tables.type_names.get(type)
        inner = Scope(self, type, (name,) if name else path)
        group = Group(type.size, self._parts(inner, type.count), inner)
        if type.expr:
            inner.solve(type.expr, group.size + self._surplus((*inner.path, "length"), group))
            # Given a control message whose length wraps around, strace prints without end.
            self._is_unfit |= inner.evaluate(type.expr) > RESULT_MAX
        return group

    def _surplus(self, key, node):
        """How far from the truth a size is."""
        how = self.choose(key, ["less", "more", "half", "much more"])
        return {"less": -1, "more": 1, "half": -node.size // 2, "much more": 16}.get(how, 0)

    def _sized(self, scope, type, path):
        first_arm = len(self._arms)
        node = self._inner(scope, type, path)
        surplus = self._surplus((*path, *(arm[1:] for arm in self._arms[first_arm:]), "room"), node)
        scope.solve(type.expr, node.size + surplus)
        if surplus > 0 and self.choose((*path, "tail"), [True]):
            return Group(0, [(0, node), (node.size, Data(b"\xa5" * surplus))])
        return node

    def _switch(self, scope, type, path):
        arms = self.tables.owned(type)
        wanted = self.choose((*path, "arm"), list(arms))
        if wanted is not None:
            scope.solve(type.expr, wanted, fixes=True)
        value = scope.evaluate(type.expr)
        if value not in arms:
            return self._inner(scope, type, (*path, "default"))
        if wanted is not None:
            self._arms.append(((scope, type.expr), value))
        return self.value(scope, self.tables.types[arms[value]], (*path, value))

    def _callback(self, scope, type, path):
        """What a callback says that it reads tells more of its value than a bare `ptr` does."""
        if self.tables.types[type.inner].kind == C.TYPE_NUMBER:
            for read in self.tables.fields_of(type):
                stated = self.tables.types[read.type]
                is_here = read.site not in (C.SITE_VALUE, C.SITE_ADDRESS, C.SITE_PIECES)
                is_read = not read.condition or scope.evaluate(read.condition)
                if is_here and is_read and scope.resolve(stated).kind == C.TYPE_POINTER:
                    return self.value(scope, stated, path)
        return self._inner(scope, type, path)

    MAKERS = {
        C.TYPE_NUMBER: _number,
        C.TYPE_ENUM: _number,
        C.TYPE_FLAGS: _number,
        C.TYPE_DATA: _data,
        C.TYPE_POINTER: _pointer,
        C.TYPE_ARRAY: _array,
        C.TYPE_STRUCT: _struct,
        C.TYPE_SIZED: _sized,
        C.TYPE_SWITCH: _switch,
        C.TYPE_WRAP: _inner,
        C.TYPE_CHANGING: _inner,
        C.TYPE_CALLBACK: _callback,
    }

    def _registers(self, parts):
        """What no argument covers is junk, which shows if strace takes it for an argument."""
        word = self.tables.word
        used = {offset // word for offset, node in parts if node.size}
        has_junk = self.choose((self.subject.name, "upper halves"), [True])
        junk = [(i * word, Number(word, JUNK + i)) for i in range(6) if has_junk or i not in used]
        return Group(6 * word, junk + parts)

    def call(self):
        """The sample's label and its step, or None if it has strayed into another case."""
        subject, signature = self.subject, self.subject.signature
        scope = Scope(self, signature, (subject.name,))
        # The innermost selection goes first, since an outer one may read a part of the same field.
        for selector, value in reversed(subject.selections):
            scope.solve(selector, value, fixes=True)
        parts = self._parts(scope, signature.count)
        has_strayed = any(scope.evaluate(expr) != value for expr, value in subject.selections)
        if has_strayed or self._is_unfit:
            return None
        if signature.expr and scope.evaluate(signature.expr) in self.tables.owned(signature):
            return None
        names = scope.names_in(signature.expr) if signature.expr else []
        for (where, selector), value in self._arms:
            names += where.names_in(selector) or [hex(value)] * (value > 1)
        label = " ".join(dict.fromkeys([subject.name, *names]))
        number, registers = subject.route(self._registers(parts), self.tables.word)
        return label, image.step(number, registers, self.result.value, self.tables.word)
