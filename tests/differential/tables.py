"""The compiled descriptions, as tests/tools/list-tables prints them. See src/core/desc/tables.h."""

import gc
import json
import re
import subprocess
from collections import defaultdict, namedtuple
from functools import cache
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[2]
ABIS = ("x86_64", "i386", "aarch64")

Type = namedtuple(
    "Type", "kind format traits size align min_size inner expr owner first count notes"
)
Field = namedtuple("Field", "name type condition location site traits")
Expr = namedtuple("Expr", "op a b value")


def enum_members(header):
    text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
    for body in re.findall(r"^enum \w+ {(.*?)}", text, re.MULTILINE | re.DOTALL):
        for position, (name, bit) in enumerate(re.findall(r"(\w+)(?: = 1 << (\d+))?", body)):
            yield name, 1 << int(bit) if bit else position


# The constants of tables.h: C.TYPE_STRUCT, C.FIELD_HIDDEN and so on.
C = SimpleNamespace(**dict(enum_members(ROOT / "src/core/desc/tables.h")))


class Tables:
    def __init__(self, abi, listed):
        self.abi, self.word, self.calls = abi, listed["word"], listed["calls"]
        self.types = [Type(*item) for item in listed["types"]]
        self.fields = [Field(*item) for item in listed["fields"]]
        self.exprs = [Expr(*item) for item in listed["exprs"]]
        self._texts = listed["texts"]
        self.entries = defaultdict(dict)
        for owner, key, value in listed["entries"][1:]:
            self.entries[owner][self.text(key) if owner < C.OWNER_SYSCALLS else key] = value
        self.constants = self.entries[C.OWNER_CONSTANTS]
        self.named_types = {
            name: self.types[index] for name, index in self.entries[C.OWNER_TYPES].items()
        }
        self.type_names = {type: name for name, type in reversed(self.named_types.items())}

    def text(self, index):
        return self._texts[index : self._texts.index("\n", index)]

    def fields_of(self, type):
        """A signature's are its arguments, its result and its notes."""
        more = 1 + type.notes if type.kind == C.TYPE_SIGNATURE else 0
        return self.fields[type.first : type.first + type.count + more]

    def owned(self, type):
        """An enum's names, a switch's arms or a signature's cases, by value."""
        return self.entries[type.owner] if type.owner else {}

    def core(self, type):
        while type.kind in (C.TYPE_CALLBACK, C.TYPE_WRAP, C.TYPE_CHANGING, C.TYPE_SIZED):
            type = self.types[type.inner]
        return type

    def name_of(self, type, value):
        """What an enum, or one that it falls back on, calls the value."""
        while (type := self.core(type)).kind == C.TYPE_ENUM:
            if value in self.owned(type):
                return self.text(self.owned(type)[value])
            type = self.types[type.inner]
        return None


def lister_beside(strata):
    return Path(strata).parent / "tests/tools/list-tables"


@cache
def load(lister):
    """The Tables of each ABI."""
    lines = subprocess.run([lister], capture_output=True, check=True).stdout.splitlines()
    loaded = {abi: Tables(abi, json.loads(line)) for abi, line in zip(ABIS, lines, strict=True)}
    gc.freeze()  # Samples are built of cycles, and each collection would go through the tables.
    return loaded
