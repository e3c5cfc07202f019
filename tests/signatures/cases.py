"""Random functions and calls of them, and what a writer of each language must do with them.

Every name that has to do with function N begins with caseN_. Its driver calls `case_mark` before
each call, so the calls in a trace can be told apart however the compiler has cloned the function.
The function prints N and the parts of its arguments that it uses, and the driver prints the result.
"""

from dataclasses import dataclass
from random import Random

from kinds import Compound, Integer

CALLS_EACH = 2
CHANGES = {"-1 - {}": lambda n: -1 - n, "{}": lambda n: n, "1": lambda n: 1}


@dataclass
class Parameter:
    name: str
    kind: object
    used: list  # The indexes of the parts that the function prints.
    is_constant: bool  # Every call passes the same value, which the optimiser can see.
    is_named: bool  # Rust and Go allow _.


@dataclass
class Target:
    """A signed integer that is a parameter, or a member of one."""

    parameter: Parameter
    part: int
    kind: Integer

    def __str__(self):
        return self.parameter.kind.parts(self.parameter.name)[self.part]


@dataclass
class Change:
    """An assignment with which a function begins. The trace must show what was passed."""

    target: Target
    source: Target
    how: str  # A key of CHANGES.

    def __str__(self):
        return f"{self.target} = {self.how.format(self.source)};"


@dataclass
class Call:
    arguments: list
    results: list


@dataclass
class Case:
    number: int
    style: str
    parameters: list
    results: list  # Of kinds.
    is_result_used: bool
    calls: list
    changes: list
    takes_addresses: bool  # Of its parameters, which keeps them in memory.
    is_leaf: bool  # In C and C++, it calls nothing, and leaves its numbers to be printed later.

    def is_changed(self, parameter):
        return any(change.target.parameter is parameter for change in self.changes)

    def pattern(self, parameter):
        is_source = any(change.source.parameter is parameter for change in self.changes)
        is_needed = parameter.used or is_source or self.is_changed(parameter)
        return parameter.name if parameter.is_named or is_needed else "_"

    def used_parts(self):
        return [p.kind.parts(p.name)[index] for p in self.parameters for index in p.used]

    def printed(self, call):
        pairs = zip(self.parameters, call.arguments, strict=True)
        parts = {parameter.name: list(value.printed) for parameter, value in pairs}
        for change in self.changes:
            source = parts[change.source.parameter.name][change.source.part]
            parts[change.target.parameter.name][change.target.part] = CHANGES[change.how](source)
        numbers = [self.number, *(parts[p.name][i] for p in self.parameters for i in p.used)]
        if self.is_result_used:
            numbers += [number for value in call.results for number in value.printed]
        return numbers


def targets_in(parameter):
    kind, part = parameter.kind, 0
    for each in [member.kind for member in kind.members] if isinstance(kind, Compound) else [kind]:
        if isinstance(each, Integer) and each.is_signed and each.bits <= 64:
            yield Target(parameter, part, each)
        part += len(each.parts(""))


class Writer:
    """One program. A language gives `suffix`, `styles`, `scalar`, `compound`, `write_case` and
    `write_program`. Types that need a declaration add it to `declarations`."""

    most_results = 1

    def __init__(self, seed, count, word_bits=64):
        self.random, self.word_bits, self.declarations = Random(seed), word_bits, []
        self.cases = [self._case(number) for number in range(count)]

    def source(self):
        cases = [self.write_case(case) for case in self.cases]
        return self.write_program("\n".join(self.declarations + cases))

    def new_name(self):
        return f"T{len(self.declarations)}"

    def kind(self, depth=0):
        is_compound = depth < 2 and self.random.random() < (0.2 if depth else 0.4)
        return self.compound(depth + 1) if is_compound else self.scalar(depth)

    def member_kinds(self, depth):
        return [self.kind(depth) for _ in range(self.random.choice([1, 1, 2, 2, 2, 2, 3, 3, 4, 5]))]

    def _parameter(self, index):
        random, kind = self.random, self.kind()
        every = list(range(len(kind.parts(""))))
        used = random.choice([every, every, every, [], random.sample(every, len(every) // 2)])
        return Parameter(f"a{index}", kind, used, random.random() < 0.15, random.random() < 0.7)

    def _changes(self, parameters):
        random, changes = self.random, []
        targets = [target for parameter in parameters for target in targets_in(parameter)]
        for target in targets:
            if random.random() < 0.2:
                source = random.choice([other for other in targets if other.kind == target.kind])
                changes.append(Change(target, source, random.choice(list(CHANGES))))
        return changes

    def _case(self, number):
        random = self.random
        parameters = [self._parameter(i) for i in range(random.choice([1, 2, 3, 3, 4, 5, 7, 11]))]
        count = random.randint(1, self.most_results) if random.random() < 0.85 else 0
        kinds = [self.kind() for _ in range(count)]
        results = [kind.draw(random) for kind in kinds]
        constants = {p.name: p.kind.draw(random) for p in parameters if p.is_constant}
        calls = [
            Call([constants.get(p.name) or p.kind.draw(random) for p in parameters], results)
            for _ in range(CALLS_EACH)
        ]
        style, is_used = random.choice(self.styles), bool(kinds) and random.random() < 0.8
        changes = self._changes(parameters)
        habits = {"takes_addresses": random.random() < 0.15, "is_leaf": random.random() < 0.3}
        return Case(number, style, parameters, kinds, is_used, calls, changes, **habits)
