"""The fields of one struct or call while a sample is built, and expressions over them.

A field is built when it is first asked for. Expressions also run backwards: to give an array three
elements, or a switch one of its arms, `solve` sets the fields that the expression names.
"""

import operator

from image import Group, Number, Pointer
from tables import C

OPERATORS = {
    C.EXPR_OR_ELSE: lambda a, b: bool(a or b),
    C.EXPR_AND_THEN: lambda a, b: bool(a and b),
    C.EXPR_OR: operator.or_,
    C.EXPR_XOR: operator.xor,
    C.EXPR_AND: operator.and_,
    C.EXPR_EQUAL: operator.eq,
    C.EXPR_UNEQUAL: operator.ne,
    C.EXPR_LESS: operator.lt,
    C.EXPR_AT_MOST: operator.le,
    C.EXPR_GREATER: operator.gt,
    C.EXPR_AT_LEAST: operator.ge,
    C.EXPR_LEFT: lambda a, b: a << (b & 63),
    C.EXPR_RIGHT: lambda a, b: a >> (b & 63),
    C.EXPR_ADD: operator.add,
    C.EXPR_SUBTRACT: operator.sub,
    C.EXPR_MULTIPLY: operator.mul,
    C.EXPR_DIVIDE: lambda a, b: b and a // b,
    C.EXPR_REMAINDER: lambda a, b: b and a % b,
    C.EXPR_MIN: min,
    C.EXPR_MAX: max,
}

# The left operand that gives `wanted` with the right operand `b`, where it is `a` now.
INVERSES = {
    C.EXPR_AND: lambda wanted, a, b: a & ~b | wanted & b,
    C.EXPR_XOR: lambda wanted, a, b: wanted ^ b,
    C.EXPR_EQUAL: lambda wanted, a, b: b if wanted else b + 1,
    C.EXPR_UNEQUAL: lambda wanted, a, b: b + 1 if wanted else b,
    C.EXPR_LESS: lambda wanted, a, b: b - 1 if wanted else b,
    C.EXPR_AT_MOST: lambda wanted, a, b: b if wanted else b + 1,
    C.EXPR_GREATER: lambda wanted, a, b: b + 1 if wanted else b,
    C.EXPR_AT_LEAST: lambda wanted, a, b: b if wanted else b - 1,
    C.EXPR_LEFT: lambda wanted, a, b: wanted >> (b & 63),
    C.EXPR_RIGHT: lambda wanted, a, b: wanted << (b & 63) | a & (1 << (b & 63)) - 1,
    C.EXPR_ADD: lambda wanted, a, b: wanted - b,
    C.EXPR_SUBTRACT: lambda wanted, a, b: wanted + b,
    C.EXPR_MULTIPLY: lambda wanted, a, b: b and wanted // b,
    C.EXPR_DIVIDE: lambda wanted, a, b: wanted * b,
    C.EXPR_REMAINDER: lambda wanted, a, b: wanted,
}


class Scope:
    def __init__(self, builder, type, path):
        self.builder, self.tables, self.path = builder, builder.tables, path
        self.fields = self.tables.fields_of(type)
        self.nodes = {}

    @property
    def shows_again(self):
        return any(field.traits & C.FIELD_AFTER for field in self.fields)

    def node(self, position):
        """None while that field is itself being built."""
        if position not in self.nodes:
            self.nodes[position] = None
            self.nodes[position] = self.builder.field(self, self.fields[position])
        return self.nodes[position]

    def _node_of(self, expr):
        """The node that a term names, if it has one."""
        if expr.op == C.EXPR_FIELD:
            return self.node(expr.value)
        if expr.op in (C.EXPR_RET, C.EXPR_RESULT):
            return self.builder.result
        if expr.op not in (C.EXPR_TARGET, C.EXPR_MEMBER):
            return None
        node = self._node_of(self.tables.exprs[expr.a])
        node = (
            node.target if isinstance(node, Pointer) else node if expr.op == C.EXPR_MEMBER else None
        )
        if expr.op == C.EXPR_TARGET:
            return node
        return node.scope.node(expr.value) if isinstance(node, Group) and node.scope else None

    def _expr(self, index):
        """Sees through `entry()`, and through a field that only names a value."""
        expr = self.tables.exprs[index]
        if expr.op == C.EXPR_ENTRY:
            return self._expr(expr.a)
        if expr.op == C.EXPR_FIELD and self.fields[expr.value].site == C.SITE_VALUE:
            return self._expr(self.fields[expr.value].location)
        return expr

    def evaluate(self, index):
        expr = self._expr(index)
        if expr.op == C.EXPR_CONSTANT:
            return expr.value
        if expr.op == C.EXPR_CHOOSE:
            return self.evaluate(expr.b if self.evaluate(expr.a) else expr.value)
        if expr.op in OPERATORS:
            return int(OPERATORS[expr.op](self.evaluate(expr.a), self.evaluate(expr.b)))
        if expr.op == C.EXPR_READABLE:
            return 1
        if expr.op == C.EXPR_NUMBER:
            return self.builder.subject.number
        node = self._node_of(expr)
        return node.value if isinstance(node, Number) else int(node is not None)

    def solve(self, index, wanted, fixes=False):
        """Does what it can to make the expression `wanted`."""
        expr = self._expr(index)
        if expr.op == C.EXPR_CHOOSE:
            if fixes:  # A selector starts from its plainest form, whatever was drawn before.
                self.solve(expr.value, wanted)
            self.solve(expr.b if self.evaluate(expr.a) else expr.value, wanted, fixes)
        elif expr.op in OPERATORS:
            for operand, value in self._operands_for(expr, wanted):
                self.solve(operand, value, fixes)
        elif isinstance(node := self._node_of(expr), Number) and not node.is_fixed:
            node.value, node.is_fixed, node.is_needed = wanted, fixes, True

    def _operands_for(self, expr, wanted):
        left = self._expr(expr.a)
        if expr.op in (C.EXPR_OR, C.EXPR_ADD) and (low := self._low_zeros(left)):
            return [(expr.a, wanted & ~low), (expr.b, wanted & low)]
        if expr.op not in INVERSES:
            return [(expr.a, wanted), (expr.b, wanted)]
        unknown, known = expr.a, expr.b
        if left.op == C.EXPR_CONSTANT and expr.op in (C.EXPR_ADD, C.EXPR_MULTIPLY, C.EXPR_AND):
            unknown, known = known, unknown
        return [(unknown, INVERSES[expr.op](wanted, self.evaluate(unknown), self.evaluate(known)))]

    def _low_zeros(self, expr):
        """The bits that `A << 16`, or several such together, leave to another operand."""
        if expr.op == C.EXPR_LEFT:
            return (1 << (self.evaluate(expr.b) & 63)) - 1
        return self._low_zeros(self._expr(expr.b)) if expr.op == C.EXPR_OR else 0

    def satisfy(self, index):
        """Does what it can to make a condition hold."""
        expr = self._expr(index)
        if self.evaluate(index):
            return
        if expr.op in (C.EXPR_AND_THEN, C.EXPR_OR_ELSE):
            self.satisfy(expr.a)
            if not self.evaluate(index):
                self.satisfy(expr.b)
        else:
            self.solve(index, self.evaluate(expr.b) if expr.op == C.EXPR_AND else 1)

    def resolve(self, type):
        """The type without its switches, as the fields are now."""
        while (type := self.tables.core(type)).kind == C.TYPE_SWITCH:
            type = self.tables.types[
                self.tables.owned(type).get(self.evaluate(type.expr), type.inner)
            ]
        return type

    def names_in(self, index):
        """The names of the values of the enums that an expression reads."""
        expr = self.tables.exprs[index]
        if expr.op in OPERATORS:
            return self.names_in(expr.a) + self.names_in(expr.b)
        if expr.op == C.EXPR_CHOOSE:
            return self.names_in(expr.b if self.evaluate(expr.a) else expr.value)
        if expr.op != C.EXPR_FIELD:
            return []
        type = self.resolve(self.tables.types[self.fields[expr.value].type])
        if type.kind == C.TYPE_FLAGS:
            parts = [flag.type for flag in self.tables.fields_of(type) if flag.type]
            type = self.tables.types[parts[0]] if parts else type
        name = self.tables.name_of(type, self.evaluate(index))
        return [name.replace(" or ", "/")] if name else []
