"""Chooses a part of the tests. The choice depends only on their names, so it can be repeated."""

import hashlib
import math
from collections import defaultdict


def sample(items, share):
    """One in `share` of each test function's variants, rounded up so that each function runs."""
    variants = defaultdict(list)
    for item in items:
        variants[item.nodeid.partition("[")[0]].append(item)
    chosen = set()
    for group in variants.values():
        # Each share makes an order of its own, so that two samples overlap little.
        group.sort(key=lambda item: hashlib.sha256(f"{share} {item.nodeid}".encode()).digest())
        # The first must not be on the path of seccomp, where many a test is skipped as a repeat.
        first = min(group, key=lambda item: "seccomp" in item.name.partition("[")[2])
        group.sort(key=lambda item: item is not first)
        chosen.update(group[: math.ceil(len(group) / share)])
    return chosen
