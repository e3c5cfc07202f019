"""The kinds of value that a generated function takes and returns, in any language.

A kind has a `spelling`, can `draw` a Value, and lists the `parts` of an expression of its type:
expressions that the program prints as 64-bit integers. A new kind needs only these three.
"""

from dataclasses import dataclass


@dataclass
class Value:
    source: str  # How the program writes it.
    shown: object  # How a JSON trace must show it. None is for what it can't be compared with.
    printed: list  # What its parts come to.


@dataclass
class Enumerator:
    """Deep in a struct, it is shown as its number."""

    name: str
    number: int

    def __eq__(self, shown):
        return shown in (self.name, self.number)


def wrapped(number):
    return (number + 2**63) % 2**64 - 2**63


@dataclass
class Integer:
    spelling: str
    bits: int
    is_signed: bool
    literal: str  # A format, of `n` or of its `high` and `low` words.

    def draw(self, random):
        n = random.getrandbits(self.bits) - (self.is_signed << self.bits - 1)
        source = self.literal.format(n=n, high=n >> 64 & 2**64 - 1, low=n & 2**64 - 1)
        return Value(source, n, [wrapped(n), wrapped(n >> 64)][: 1 + (self.bits > 64)])

    def parts(self, of):
        return [of, f"{of} >> 64"][: 1 + (self.bits > 64)]


@dataclass
class Real:
    """Its values are quarters, which every format holds and prints exactly."""

    spelling: str
    literal: str

    def draw(self, random):
        quarters = random.randrange(-30000, 30000)
        return Value(self.literal.format(quarters / 4), quarters / 4, [quarters])

    def parts(self, of):
        return [f"{of} * 4.0"]


@dataclass
class Choice:
    """A kind with a few listed values, such as a bool, an enum or a string."""

    spelling: str
    values: list
    part: str = "{}"

    def draw(self, random):
        return random.choice(self.values)

    def parts(self, of):
        return [self.part.format(of)]


@dataclass
class Member:
    name: str  # In a trace.
    kind: object
    access: str  # A format, of the whole.


@dataclass
class Compound:
    """A struct, a tuple or a complex number. With `is_list`, an array."""

    spelling: str
    members: list
    literal: str  # A format, of the members' sources.
    is_list: bool = False

    def draw(self, random):
        values = [member.kind.draw(random) for member in self.members]
        shown = {m.name: value.shown for m, value in zip(self.members, values, strict=True)}
        return Value(
            self.literal.format(*(value.source for value in values)),
            list(shown.values()) if self.is_list else shown,
            [number for value in values for number in value.printed],
        )

    def parts(self, of):
        return [part for m in self.members for part in m.kind.parts(m.access.format(of))]


@dataclass
class Opaque:
    """Holds another kind, but is shown in a way that the program does not know: a reference."""

    spelling: str
    inner: object
    literal: str = "{}"
    access: str = "{}"

    def draw(self, random):
        value = self.inner.draw(random)
        return Value(self.literal.format(value.source), None, value.printed)

    def parts(self, of):
        return self.inner.parts(self.access.format(of))


def slots(count, pattern="{{}}"):
    """A format with `count` places, each as `pattern` makes it of its index."""
    return ", ".join(pattern.format(index) for index in range(count))


def array(spelling, element, count, literal):
    members = [Member(str(index), element, f"{{}}[{index}]") for index in range(count)]
    return Compound(spelling, members, literal, is_list=True)


def fields(kinds):
    return [Member(f"m{index}", kind, f"{{}}.m{index}") for index, kind in enumerate(kinds)]


def truth(spelling, part="{}"):
    return Choice(spelling, [Value("false", False, [0]), Value("true", True, [1])], part)


def enumeration(spelling, numbers, prefix=""):
    return Choice(spelling, [Value(prefix + k, Enumerator(k, n), [n]) for k, n in numbers.items()])


def text(spelling, part):
    """`part` is the first byte."""
    words = ["alder", "birch", "cedar tree", "dogwood", "elm"]
    return Choice(spelling, [Value(f'"{word}"', word, [ord(word[0])]) for word in words], part)
