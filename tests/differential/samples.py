"""Plans the samples: for each call and case, one ordinary sample, one for each option of each
choice that it meets, and a few that take several unusual options at once."""

import random
from collections import deque, namedtuple
from dataclasses import dataclass, replace

import edges
from builder import JUNK, Builder
from image import Group, Number, Pointer
from scope import Scope
from tables import C, Type

Sample = namedtuple("Sample", "subject label variation step")

# On x86-64 these pass every seccomp filter, and would really run.
UNSTOPPABLE = {"uretprobe", "uprobe"}

# For i386: socketcall's calls from 1 up, and for ipc's, which register takes each argument.
SOCKETCALLS = [
    *("socket", "bind", "connect", "listen", "accept", "getsockname", "getpeername", "socketpair"),
    *("send", "recv", "sendto", "recvfrom", "shutdown", "setsockopt", "getsockopt", "sendmsg"),
    *("recvmsg", "accept4", "recvmmsg", "sendmmsg"),
]
IPC_CALLS = {
    "semop": (1, [1, 4, 2]),
    "semget": (2, [1, 2, 3]),
    "semctl": (3, [1, 2, 3, 4]),
    "semtimedop": (4, [1, 4, 2, 5]),
    "msgsnd": (11, [1, 4, 2, 3]),
    "msgrcv": (12 | 1 << 16, [1, 4, 2, 5, 3]),
    "msgget": (13, [1, 2]),
    "msgctl": (14, [1, 2, 4]),
    "shmat": (21, [1, 4, 2]),
    "shmdt": (22, [4]),
    "shmget": (23, [1, 2, 3]),
    "shmctl": (24, [1, 2, 4]),
}
SOCKETCALL, IPC, FIRST_STAND_IN = 102, 117, 500

LEAF_CHOICES = {"value", "text", "pointer", "change", "result", "address"}

UNDESCRIBED = Type(*[0] * len(Type._fields))


@dataclass(frozen=True)
class Subject:
    """A call, or one of its cases, which `selections` of (expression, value) lead to."""

    call: str
    name: str
    number: int
    signature: Type
    is_multiplexed: bool = False
    selections: tuple = ()

    def route(self, arguments, word):
        """The number and the registers that make the call."""
        if self.is_multiplexed and self.call in SOCKETCALLS:
            which = Number(word, SOCKETCALLS.index(self.call) + 1)
            return SOCKETCALL, Group(6 * word, [(0, which), (word, Pointer(word, arguments))])
        if self.is_multiplexed:
            which, places = IPC_CALLS[self.call]
            moved = [
                (places[offset // word] * word, node)
                for offset, node in arguments.parts
                if offset // word < len(places)
            ]
            return IPC, Group(6 * word, [(0, Number(word, which)), *moved])
        if self.signature.traits & C.TRAIT_INDIRECT:
            return self.number, Group(6 * word, [(0, Pointer(word, arguments))])
        return self.number, arguments


def with_cases(tables, subject):
    yield subject
    selector = subject.signature.expr
    for value, index in tables.owned(subject.signature).items():
        selections = (*subject.selections, (selector, value))
        case = replace(subject, signature=tables.types[index], selections=selections)
        scope = Scope(Builder(tables, case, JUNK, {}), case.signature, ())
        for selection in reversed(selections):
            scope.solve(*selection, fixes=True)
        names = scope.names_in(selector)[-1:] or [hex(value)]
        yield from with_cases(tables, replace(case, name=" ".join([subject.name, *names])))


def subjects(tables):
    for call, number in tables.calls.items():
        index = tables.entries[C.OWNER_SYSCALLS].get(number)
        subject = Subject(call, call, number, tables.types[index] if index else UNDESCRIBED)
        if call not in UNSTOPPABLE and number < FIRST_STAND_IN:
            yield from with_cases(tables, subject)
        if tables.abi == "i386" and (call in SOCKETCALLS or call in IPC_CALLS):
            name = f"{call} ({'ipc' if call in IPC_CALLS else 'socketcall'})"
            yield from with_cases(tables, replace(subject, name=name, is_multiplexed=True))


def listed(options):
    return options() if callable(options) else options


class Explorer:
    def __init__(self, tables, seed, mixtures):
        self.tables, self.seed, self.mixtures = tables, seed, mixtures
        self._explored = set()

    def samples(self, subject, share=1.0, edge_share=None):
        """For a short round, `share` thins out the choices that lead to no further ones.

        Edges are among those, unless they have a share of their own.
        """
        edge_share = share if edge_share is None else edge_share
        chance = random.Random(f"{self.seed} {subject.name}")
        waiting, made, steps = deque([{}]), [], set()
        while waiting:
            forced = waiting.popleft()
            builder = Builder(self.tables, subject, self.seed, forced)
            if built := builder.call():
                if self.mixtures and not edges.is_last_in(forced):
                    made.append((forced, builder.met))
                if built not in steps:
                    steps.add(built)
                    yield Sample(subject.name, built[0], tuple(forced.items()), built[1])
            elif forced:
                continue
            if edges.is_last_in(forced):
                continue
            for variation in self._variations(forced, builder.met, is_made=bool(built)):
                key = next(reversed(variation))
                is_leaf = built and (key[0] == "names" or key[-1] in LEAF_CHOICES)
                part = edge_share if key[-1] in edges.CHOICES else share if is_leaf else 1
                if chance.random() < part:
                    waiting.append(variation)
        for _ in range(self.mixtures if made else 0):
            forced = self._mixture(*chance.choice(made), chance)
            if built := Builder(self.tables, subject, self.seed, forced).call():
                yield Sample(subject.name, built[0], tuple(forced.items()), built[1])

    def _variations(self, forced, met, is_made):
        for key, choice in met.items():
            if key in self._explored or key in forced:
                continue
            options = listed(choice)
            # A sample that strayed into a case is put right by its selector, and by nothing else.
            if not is_made:
                yield from ({key: option} for option in options[2:3] if key[-1] == "value")
                continue
            self._explored.add(key)
            yield from (forced | {key: option} for option in options)

    @staticmethod
    def _mixture(forced, met, chance):
        keys = [key for key, options in met.items() if listed(options)]
        keys = [keys[0], *chance.sample(keys, min(2, len(keys)))]
        return {key: chance.choice(listed(met[key])) for key in keys} | forced
