"""The comparison on i386, for which strace 7.2 may be built without the layouts.

So an older strace that has them is asked too, and either's line is accepted. If strata's is
neither, the same sample is made for x86-64. The older one judges only what the two versions show
alike there; otherwise the sample has no judge.
"""

from builder import Builder
from comparison import lines_of, twin_of
from samples import subjects

ABI = "i386"


def twins(described, samples, seed):
    """Each sample that x86-64 has too, with the step that the same choices give there."""
    by_name = {subject.name: subject for subject in subjects(described)}
    for sample in samples:
        forced = {(twin_of(first), *rest): value for (first, *rest), value in sample.variation}
        subject = by_name.get(twin_of(sample.subject))
        # What is mapped of an i386 struct may be too little for its larger twin.
        for choices in forced, {key: forced[key] for key in forced if key[-1] != "mapped"}:
            if built := subject and Builder(described, subject, seed, choices).call():
                yield sample._replace(step=built[1])


def compare(bench, tracers, style, findings, seed):
    """`tracers` are strata, strace 7.2 and the older strace."""
    lines = list(lines_of(bench, ABI, style, *tracers))
    suspects = [sample for sample, our, *theirs in lines if our not in theirs]
    bench.prepare("x86_64", list(twins(bench.tables["x86_64"], suspects, seed)))
    disputed = {
        (twin.subject, twin.variation)
        for twin, _, their, old in lines_of(bench, "x86_64", style, *tracers)
        if their != old
    }
    for sample, our, their, old in lines:
        is_disputed = (sample.subject, sample.variation) in disputed
        findings.add(
            sample, ABI, style, our, their if our == their else None if is_disputed else old
        )
