"""Builds one sample: the registers, memory and result of a call, from its types.

Wherever there is a choice, the builder takes the ordinary option unless `forced` names another. It
notes the choices that it met, from which samples.py plans further samples. A choice's key is a
path of names that starts at the nearest struct or call, so a struct is explored once, however
many calls use it. An ordinary value depends only on the seed and the key.
"""

import errno
import random
from functools import cache, partial

import edges
import image
from image import Data, Group, Number, Pointer
from scope import Scope
from tables import C

DEPTH_MAX = 24
JUNK = 0xDEADBEEF_BADC0DED
RESULTS = [0, 1, 3, -errno.EINVAL, -errno.EINTR]
RESULT_MAX = 0x7FFFFFFF  # But for addresses and offsets, no call returns more.
COUNTS = [0, 1, 3]
TEXTS = [b"", b'\x01\t\n"\\1\x7f\x80\xff', b"\0abstract", b"a\0b"]

# The descriptors that comparison.py opens for every tracee.
DESCRIPTORS = [0, 1, 2]


@cache
def draw(seed, key):
    return random.Random(f"{seed} {key}").getrandbits(64)


@cache
def extremes(size):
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
        self._lengths = []  # The scope and the expression of each length, as it is met.
        self._limits = []  # What the types around the present one state, up to the nearest struct.
        result = self.choose((subject.name, "result"), RESULTS)
        # Most notes follow only a result other than 0, and they have edges too.
        ordinary = int(bool(subject.signature.notes) and edges.is_last_in(forced))
        self.result = Number(8, ordinary if result is None else result, is_fixed=result is not None)

    def choose(self, key, options):
        """One of `options`, or None for what is ordinary. If costly, they are a function."""
        self.met[key] = options
        return self.forced.get(key)

    def field(self, scope, field):
        path = (*scope.path, field.name or "result")
        if field.name == "_":
            path += (field.location,)
        if field.condition and self.choose((*path, "if"), [True]):
            scope.satisfy(field.condition)
            path += ("shown",)
        outer, self._limits = self._limits, []
        node = self.value(scope, self.tables.types[field.type], path)
        self._limits = outer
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
        value = self.choose((*path, "value"), extremes(type.size))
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
        size = self._constant(type.expr)
        length = self.choose(
            (*path, "long"), partial(edges.text_lengths, self._limits_of(type), size)
        )
        if length is not None:
            content = b"x" * length
        elif content is None:
            content = b"sample-%x" % (draw(self.seed, path) & 0xFFFF)
        if size:
            return Data(content[:size].ljust(size, b"\0"))
        if type.format in (C.DATA_CHARS, C.DATA_TEXT, C.DATA_PATH):
            content += b"\0"
        if type.expr:
            scope.solve(type.expr, len(content) * (8 if type.format == C.DATA_FD_BITS else 1))
            self._lengths.append((scope, type.expr))
        return Data(content)

    def _limits_of(self, type):
        return self._limits + edges.stated_limits(self.tables, type.expr)

    def _path_with_arms(self, path, first_arm):
        """An edge is tried anew for each arm that the value has taken."""
        return (*path, *(value for _, value in self._arms[first_arm:]))

    def _constant(self, index):
        expr = self.tables.exprs[index]
        return expr.value if index and expr.op == C.EXPR_CONSTANT else 0

    def _pointer(self, scope, type, path):
        first_arm, first_length, changed = len(self._arms), len(self._lengths), self._changes
        self._changes = type.format == C.DIRECTION_INOUT
        target = self._inner(scope, type, (*path, "*"))
        self._changes = changed
        how = self.choose((*path, "pointer"), ["null", "bad"])
        path = self._path_with_arms(path, first_arm)
        lengths = [expr for where, expr in self._lengths[first_length:] if where is scope]
        if lengths and (chosen := self.choose((*path, "length"), edges.LENGTHS)):
            scope.solve(lengths[-1], chosen[0], fixes=True)
            how = chosen[1]
        if chosen := self.choose((*path, "failing"), edges.FAILURES):
            self.result.value, self.result.is_fixed, how = -errno.EINVAL, True, chosen
        mapped = self.choose((*path, "mapped"), lambda: [target.size, *edges.cuts(target)])
        if how in ("null", "bad"):
            return Number(type.size, image.UNMAPPED if how == "bad" else 0, is_fixed=True)
        if mapped is None and isinstance(target, Group):
            mapped = target.mapped
        missing = {"edge": 0, "short": 1}.get(how) if mapped is None else target.size - mapped
        is_blank = type.format == C.DIRECTION_OUT and not type.expr
        pointer = Pointer(type.size, target, is_blank, missing)
        if self.choose((*path, "cleared"), [True]):
            is_answered = type.format == C.DIRECTION_INOUT or scope.shows_again
            pointer.kept = edges.HEADER_SIZE if is_answered else 0
        return pointer

    def _count(self, type, path):
        if fixed := self._constant(type.expr):
            return fixed
        few = self.choose((*path, "count"), COUNTS)
        many = self.choose(
            (*path, "many"), partial(edges.counts, self._limits_of(type), self._depth > 6)
        )
        return next(count for count in (many, few, 2) if count is not None)

    def _array(self, scope, type, path):
        count = self._count(type, path)
        element, parts, offset = self.tables.types[type.inner], [], 0
        for position in range(count):
            if position < 2:
                node = self._inner(scope, type, (*path, position))
            parts.append((offset, node))
            offset += node.size + -node.size % max(1, element.align)
        if type.expr and not self._constant(type.expr):
            scope.solve(type.expr, count)
            self._lengths.append((scope, type.expr))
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
        name, first_arm = self.tables.type_names.get(type), len(self._arms)
        inner = Scope(self, type, (name,) if name else path)
        group = Group(type.size, self._parts(inner, type.count), inner)
        if type.expr:
            key = (*self._path_with_arms(inner.path, first_arm), "extent")
            extent = self.choose(key, partial(edges.extents, group, type.min_size))
            inner.solve(type.expr, group.size if extent is None else extent)
            # Given a control message whose length wraps around, strace prints without end.
            self._is_unfit |= inner.evaluate(type.expr) > RESULT_MAX
        return group

    def _sized(self, scope, type, path):
        first_arm = len(self._arms)
        self._limits = limits = self._limits_of(type)
        node = self._inner(scope, type, path)
        key = (*self._path_with_arms(path, first_arm), "room")
        room, then = self.choose(key, partial(edges.rooms, node, limits)) or (node.size, None)
        scope.solve(type.expr, room)
        self._lengths.append((scope, type.expr))
        if then is None:
            return node
        surplus = 0 if then == "unmapped" else max(0, room - node.size)
        tail = Data((b"\xa5" if then == "junk" else b"\0") * surplus)
        group = Group(0, [(0, node), (node.size, tail)], getattr(node, "scope", None))
        group.mapped = min(room, node.size) if then == "unmapped" else None
        return group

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
        self._limits = self._limits_of(type)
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

    def _share(self, pointers):
        """Passes one argument's buffer as the others too: see edges.SHARINGS."""
        options = [(i, how) for i in range(len(pointers)) for how in edges.SHARINGS]
        if len(pointers) > 1 and (chosen := self.choose((self.subject.name, "shared"), options)):
            owner, how = pointers[chosen[0] % len(pointers)], chosen[1]
            owner.kept = None if how == "all" else 0
            for pointer in pointers:
                is_null = how == "alike" and pointer.target.size != owner.target.size
                pointer.owner = None if is_null else owner

    def call(self):
        """The sample's label and its step, or None if it has strayed into another case."""
        subject, signature = self.subject, self.subject.signature
        scope = Scope(self, signature, (subject.name,))
        # The innermost selection goes first, since an outer one may read a part of the same field.
        for selector, value in reversed(subject.selections):
            scope.solve(selector, value, fixes=True)
        parts = self._parts(scope, signature.count)
        self._share([node for node in dict(parts).values() if isinstance(node, Pointer)])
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
