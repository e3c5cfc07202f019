"""Reads known.txt, and says which differences it excuses. That file explains its own form."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from comparison import twin_of

PADDING = re.compile(r"\) +=")


@dataclass
class Reason:
    """One paragraph: its labels by ABI, and the patterns for each tracer's line."""

    labels: dict = field(default_factory=lambda: {"x86_64": [], "i386": []})
    ours: list = field(default_factory=list)
    theirs: list = field(default_factory=list)
    choices: str = ""

    def concerns(self, label, difference):
        is_listed = is_among(label, self.labels[difference.abi])
        is_listed |= is_among(twin_of(label), self.labels["x86_64"])
        return is_listed and re.search(self.choices, difference.choices)


def is_among(label, labels):
    return any(label == each or (" " in each and label.startswith(f"{each} ")) for each in labels)


def reason_of(paragraph):
    reason = Reason()
    for line in paragraph.splitlines():
        if line.startswith(("< ", "> ")):
            (reason.ours if line[0] == "<" else reason.theirs).append(re.compile(line[2:]))
        elif line.startswith("? "):
            reason.choices = line[2:]
        elif not line.startswith("#"):
            abi, _, labels = line.rpartition(": ")
            reason.labels[abi or "x86_64"] += labels.split(", ")
    return reason


REASONS = list(map(reason_of, Path(__file__).with_suffix(".txt").read_text().split("\n\n")))


def labels(abi):
    return [label for reason in REASONS for label in reason.labels[abi]]


def without(patterns, line):
    line = PADDING.sub(") =", line)
    for pattern in patterns:
        line = pattern.sub("", line)
    return line


def excuses(label, difference):
    reasons = [reason for reason in REASONS if reason.concerns(label, difference)]
    ours, theirs = difference.ours, difference.theirs
    for reason in reasons:
        ours, theirs = without(reason.ours, ours), without(reason.theirs, theirs)
        if ours == theirs:
            return True
    return False


def unexcused(differences):
    """Those of each label's differences that no paragraph excuses."""
    return {
        label: news
        for label, found in differences.items()
        if (news := [each for each in found if not excuses(label, each)])
    }
