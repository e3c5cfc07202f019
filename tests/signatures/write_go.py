"""Writes programs in Go."""

from cases import Writer
from kinds import Compound, Integer, Member, Opaque, Real, array, fields, slots, text, truth

PROLOGUE = """package main
import ("os"; "strconv")
type Object struct { x int64; y float64 }
//go:noinline
func say(number int64) { os.Stdout.WriteString(strconv.FormatInt(number, 10) + "\\n") }
//go:noinline
func case_mark() {}
func bit(truth bool) int { if truth { return 1 }; return 0 }
"""
INTEGERS = [
    Integer(f"{sign}int{bits}", bits, not sign, f"{sign}int{bits}({{n}})")
    for bits in (8, 16, 32, 64)
    for sign in ("", "u")
]
REALS = [Real("float32", "float32({})"), Real("float64", "float64({})")]
OTHERS = [
    truth("bool", "bit({})"),
    text("string", "{}[0]"),
    Opaque("[]int16", INTEGERS[2], "[]int16{{{}}}", "{}[0]"),
    Opaque("interface{}", INTEGERS[4], "interface{{}}({})", "{}.(int32)"),
    Opaque("map[int]int32", INTEGERS[4], "map[int]int32{{0: {}}}", "{}[0]"),
    Compound("struct{}", [], "struct{{}}{{}}"),
]


class Go(Writer):
    suffix = ".go"
    styles = ["plain", "plain", "value method", "pointer method", "closure", "generic"]
    most_results = 3

    def scalar(self, depth):
        return self.random.choice(INTEGERS + 2 * REALS + OTHERS)

    def compound(self, depth):
        return self.random.choice([self.struct] * 4 + [self.array, self.complex])(depth)

    def struct(self, depth):
        kinds = self.member_kinds(depth)
        name, body = self.new_name(), "; ".join(f"m{i} {k.spelling}" for i, k in enumerate(kinds))
        self.declarations.append(f"type {name} struct {{ {body} }}")
        return Compound(name, fields(kinds), f"{name}{{{{{slots(len(kinds))}}}}}")

    def array(self, depth):
        element, count = self.kind(depth), self.random.randint(0, 3)
        spelling = f"[{count}]{element.spelling}"
        escaped = spelling.replace("{}", "{{}}")
        return array(spelling, element, count, f"{escaped}{{{{{slots(count)}}}}}")

    def complex(self, depth):
        name, real = self.random.choice([("complex64", REALS[0]), ("complex128", REALS[1])])
        members = [Member("re", real, "real({})"), Member("im", real, "imag({})")]
        return Compound(name, members, "complex({}, {})")

    def signature_and_body(self, case):
        parameters = ", ".join(f"{case.pattern(p)} {p.kind.spelling}" for p in case.parameters)
        lines = list(map(str, case.changes))
        lines += [f"say(int64({part}))" for part in [case.number, *case.used_parts()]]
        lines.append(f"return {', '.join(value.source for value in case.calls[0].results)}")
        names = self.random.choice([["", "", ""], ["_", "result1", "_"]])
        results = ", ".join(
            f"{name} {kind.spelling}" for name, kind in zip(names, case.results, strict=False)
        )
        return f"({parameters}) ({results}) {{ {'; '.join(lines)} }}"

    def write_case(self, case):
        name, rest = f"case{case.number}_function", self.signature_and_body(case)
        head, callee = {
            "value method": (f"(o Object) {name}", f"Object{{1, 2}}.{name}"),
            "pointer method": (f"(o *Object) {name}", f"(&Object{{1, 2}}).{name}"),
            "generic": (f"{name}[T any]", f"{name}[int]"),
        }.get(case.style, (name, name))
        definition, opening = f"//go:noinline\nfunc {head}{rest}", ""
        if case.style == "closure":
            definition = f"var {name} func{rest.partition(' { ')[0]}"
            closure = rest.replace(f"say(int64({case.number}))", "say(number)", 1)
            opening = f"number := int64({case.number}); {name} = func{closure}"
        lines = [definition, f"//go:noinline\nfunc case{case.number}_driver() {{ {opening}"]
        for call in case.calls:
            calling = f"{callee}({', '.join(value.source for value in call.arguments)})"
            if case.is_result_used:
                names = slots(len(case.results), "r{}")
                calling = f"{names} := {calling}; {slots(len(case.results), '_')} = {names}"
                for index, kind in enumerate(case.results):
                    calling += "".join(f"; say(int64({p}))" for p in kind.parts(f"r{index}"))
            lines.append(f"{{ case_mark(); {calling} }}")
        return "\n".join([*lines, "}"])

    def write_program(self, text):
        drivers = "".join(f"case{case.number}_driver()\n" for case in self.cases)
        return f"{PROLOGUE}{text}\nfunc main() {{\n{drivers}}}\n"
