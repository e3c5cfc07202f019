"""Writes programs in C and C++."""

from cases import Writer
from kinds import (
    Choice,
    Compound,
    Integer,
    Member,
    Opaque,
    Real,
    Value,
    array,
    enumeration,
    fields,
    slots,
    text,
    truth,
)

PROLOGUE = """#include <stdbool.h>
#ifdef __cplusplus
#include <string>
extern "C"
#endif
int printf(const char *, ...);
#define APART __attribute__((noinline))
#define HIDE(value) __asm__ volatile("" : : "r"(&value) : "memory")
#define NOTE(number) notes[noted++] = (number)
long long notes[4096];
int noted;
APART void flush(void) { for (int i = 0; i < noted; i++) printf("%lld\\n", notes[i]); noted = 0; }
APART void say(long long number) { NOTE(number); flush(); }
APART void case_mark(void) { flush(); }
enum colour { RED, GREEN = 5, BLUE = -3 };
"""
INTEGERS = [
    Integer(f"{sign} {name}", bits, sign == "signed", f"({sign} {name}){{low}}ULL")
    for name, bits in [("char", 8), ("short", 16), ("int", 32), ("long long", 64)]
    for sign in ("signed", "unsigned")
]
WIDE = [
    Integer(name, 128, name == "__int128", f"({name})((__uint128_t){{high}}ULL << 64 | {{low}}ULL)")
    for name in ("__int128", "__uint128_t")
]
REALS = [Real("float", "{}f"), Real("double", "{}")]
COLOURS = {"RED": 0, "GREEN": 5, "BLUE": -3}
OTHERS = [
    truth("bool"),
    text("const char *", "{}[0]"),
    Real("long double", "{}L"),
    enumeration("enum colour", COLOURS),
    Choice("void *", [Value(f"(void *){n}", hex(n), [n]) for n in (0x1230, 0x77700)], "(long){}"),
]


class C(Writer):
    suffix = ".c"
    styles = ["extern", "extern", "static", "static", "variadic", "pointer"]
    cast = "({0})"

    def scalar(self, depth):
        return self.random.choice(INTEGERS + 2 * REALS + OTHERS + WIDE * (self.word_bits == 64))

    def compound(self, depth):
        makers = [self.struct] * 6 + [self.bit_fields, self.union, self.complex, self.vector]
        return self.random.choice(makers)(depth)

    def record(self, members, body, keyword="struct"):
        name = self.new_name()
        self.declarations.append(f"typedef {keyword} {name} {{ {body} }} {name};")
        return Compound(name, members, self.cast.format(name) + f"{{{{{slots(len(members))}}}}}")

    def struct(self, depth):
        kinds, body = self.member_kinds(depth), ""
        for index, kind in enumerate(kinds):
            bounds = ""
            if self.random.random() < 0.15:
                count = self.random.randint(1, 3)
                kinds[index], bounds = array("", kind, count, f"{{{{{slots(count)}}}}}"), [count]
            body += f"{kind.spelling} m{index}{bounds}; "
        layout = self.random.choice([""] * 10 + ["packed", "aligned(16)"])
        return self.record(fields(kinds), body, f"struct __attribute__(({layout}))")

    def bit_fields(self, depth):
        widths = [self.random.randint(2, 31) for _ in range(self.random.randint(1, 4))]
        kinds = [Integer("int", width, True, "{n}") for width in widths]
        return self.record(fields(kinds), "".join(f"int m{i}:{w}; " for i, w in enumerate(widths)))

    def union(self, depth):
        first, second = self.random.choices(INTEGERS + 4 * REALS, k=2)
        body = f"{first.spelling} m0; {second.spelling} m1;"
        union = self.record(fields([first]), body, "union")
        return Opaque(union.spelling, union)

    def complex(self, depth):
        real = self.random.choice(REALS)
        members = [Member("re", real, "__real__ {}"), Member("im", real, "__imag__ {}")]
        name = f"{real.spelling} _Complex"
        return Compound(name, members, f"({name})({{}} + {{}} * 1.0fi)")

    def vector(self, depth):
        if self.word_bits == 32:
            return self.struct(depth)
        name, count = self.new_name(), self.random.choice([2, 4])
        self.declarations.append(f"typedef float {name} __attribute__((vector_size({4 * count})));")
        return array(name, REALS[0], count, self.cast.format(name) + f"{{{{{slots(count)}}}}}")

    def body(self, case):
        lines = list(map(str, case.changes))
        lines += [f"HIDE({p.name});" for p in case.parameters if case.takes_addresses]
        verb = "NOTE" if case.is_leaf else "say"
        lines += [f"{verb}({part});" for part in [case.number, *case.used_parts()]]
        for kind, value in zip(case.results, case.calls[0].results, strict=True):
            lines.append(f"{kind.spelling} r = {value.source};")
            lines.append("HIDE(r); return r;" if case.number % 4 else "return r;")
        return "{ " + " ".join(lines) + " }"

    def parameter_list(self, case):
        return ", ".join(f"{p.kind.spelling} {p.name}" for p in case.parameters)

    def define(self, case, result, name):
        """The text before the driver, the driver's first statements, and what it calls."""
        more = ", ..." * (case.style == "variadic")
        head = f"APART {result} {name}({self.parameter_list(case)}{more})"
        definition = f"{'static ' * (case.style != 'extern')}{head} {self.body(case)}"
        if case.style == "pointer":
            return definition, f"__typeof__({name}) *volatile callee = {name};", "callee"
        return definition, "", name

    def write_case(self, case):
        result = case.results[0].spelling if case.results else "void"
        definition, opening, callee = self.define(case, result, f"case{case.number}_function")
        lines = [definition, f"APART void case{case.number}_driver(void) {{ {opening}"]
        for call in case.calls:
            lines.append("{ case_mark();")
            arguments = []
            for p, value in zip(case.parameters, call.arguments, strict=True):
                arguments.append(value.source if p.is_constant else p.name)
                if not p.is_constant:
                    lines.append(f"{p.kind.spelling} {p.name} = {value.source}; HIDE({p.name});")
            calling = f"{callee}({', '.join(arguments)});"
            if case.is_result_used:
                saying = "".join(f" say({part});" for part in case.results[0].parts("r"))
                calling = f"{result} r = {calling}{saying}"
            lines.append(calling + " }")
        return "\n".join([*lines, "}"])

    def write_program(self, text):
        drivers = "".join(f"case{case.number}_driver();\n" for case in self.cases)
        return f"{PROLOGUE}{text}\nint main(void) {{\n{drivers}flush(); }}\n"


class Cxx(C):
    suffix = ".cc"
    styles = ["extern", "static", "method", "virtual", "lambda", "template"]
    cast = "{0}"

    def scalar(self, depth):
        is_string = not depth and self.random.random() < 0.05
        return text("std::string", "{}[0]") if is_string else super().scalar(depth)

    def compound(self, depth):
        makers = [super().compound] * 6 + [self.managed, self.managed, self.derived, self.empty]
        return self.random.choice(makers)(depth)

    def managed(self, depth):
        """A class with special members, which decide whether it goes by reference."""
        kinds = self.member_kinds(depth)
        name, indexes = self.new_name(), range(len(kinds))
        copies = ", ".join(f"m{i}(other.m{i})" for i in indexes)
        special = self.random.choice(
            [
                f"~{name}() {{}}",
                f"~{name}() = default;",
                f"{name}(const {name} &other) : {copies} {{}}",
                f"{name}(const {name} &) = default;",
                "virtual void method() {}",
            ]
        )
        declared = [f"{kind.spelling} m{i}" for i, kind in enumerate(kinds)]
        setting = ", ".join(f"m{i}(m{i})" for i in indexes)
        body = f"{'; '.join(declared)}; {name}({', '.join(declared)}) : {setting} {{}} {special}"
        return self.record(fields(kinds), body)

    def derived(self, depth):
        base, own = self.struct(depth), self.scalar(depth)
        name = self.new_name()
        self.declarations.append(f"struct {name} : {base.spelling} {{ {own.spelling} own; }};")
        members = [Member(base.spelling, base, "{}"), Member("own", own, "{}.own")]
        return Compound(name, members, name + "{{{}, {}}}")

    def empty(self, depth):
        return self.record([], "")

    def define(self, case, result, name):
        parameters, body = self.parameter_list(case), self.body(case)
        if case.style == "lambda":
            body = body.replace(f"({case.number});", "(number);", 1)
            function = f"[{self.random.choice('=&')}]({parameters}) APART -> {result} {body}"
            return "", f"int number = {case.number}; HIDE(number); auto f = {function};", "f"
        if case.style == "template":
            return f"template <int> APART {result} {name}({parameters}) {body}", "", f"{name}<1>"
        if case.style in ("method", "virtual"):
            head = f"{'virtual ' * (case.style == 'virtual')}APART {result} method({parameters})"
            return f"struct {name} {{ {head} {body} }};", f"{name} object;", "object.method"
        return super().define(case, result, name)
