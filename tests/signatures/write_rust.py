"""Writes programs in Rust, as version 1.63 takes it."""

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

PROLOGUE = """#![allow(warnings)]
#[inline(never)] fn say(number: i64) { println!("{}", number); }
#[inline(never)] fn case_mark() { hide(0u8); }
#[inline(always)] fn hide<T: Copy>(value: T) -> T { unsafe { std::ptr::read_volatile(&value) } }
#[derive(Clone, Copy)] pub enum Colour { Red, Green = 5, Blue = 9 }
#[derive(Clone, Copy)] struct Object(i64);
struct Token<T>(T);
"""
INTEGERS = [
    Integer(f"{letter}{bits}", bits, letter == "i", f"({{n}}{letter}{bits})")
    for bits in (8, 16, 32, 64, 64, 128)
    for letter in "iu"
]
REALS = [Real("f32", "({}f32)"), Real("f64", "({}f64)")]
COLOURS = {"Red": 0, "Green": 5, "Blue": 9}
OTHERS = [
    truth("bool"),
    text("&'static str", "{}.as_bytes()[0]"),
    Choice("char", [Value(f"'{letter}'", ord(letter), [ord(letter)]) for letter in "xé"]),
    enumeration("Colour", COLOURS, "Colour::"),
    Opaque("&'static u32", INTEGERS[5], "&{}", "(*{})"),
    Opaque("&'static [u16]", INTEGERS[3], "(&[{}] as &[u16])", "{}[0]"),
    Compound("()", [], "()"),
]
# What a closure does first, which decides what it captures, and whether it is given that by value.
CAPTURES = {
    "plain closure": ("", ""),
    "borrowing closure": ("", "hide(x);"),
    "moving closure": ("move", "hide(x); hide(y);"),
    "consuming closure": ("move", "drop(nothing);"),
    "closure that consumes a pair": ("move", "hide(pair.0); drop(pair);"),
}


class Rust(Writer):
    suffix = ".rs"
    styles = [
        "private",
        "private",
        "exported",
        "foreign",
        "pointer",
        "method",
        "located",
        *CAPTURES,
    ]

    def scalar(self, depth):
        return self.random.choice(INTEGERS + 2 * REALS + OTHERS)

    def compound(self, depth):
        makers = [self.struct] * 4 + [self.tuple, self.tuple, self.array, self.option, self.union]
        return self.random.choice(makers)(depth)

    def record(self, kinds, given, keyword):
        name, layout = self.new_name(), self.random.choice(["", "", "#[repr(C)]"])
        body = ", ".join(f"m{i}: {kind.spelling}" for i, kind in enumerate(kinds))
        self.declarations.append(
            f"#[derive(Clone, Copy)] {layout} pub {keyword} {name} {{ {body} }}"
        )
        return Compound(name, fields(kinds[:given]), f"{name} {{{{{slots(given, 'm{}: {{}}')}}}}}")

    def struct(self, depth):
        kinds = self.member_kinds(depth)
        return self.record(kinds, len(kinds), "struct")

    def union(self, depth):
        union = self.record(self.random.choices(INTEGERS + REALS, k=2), 1, "union")
        union.members[0].access = "(unsafe {{ {}.m0 }})"
        return Opaque(union.spelling, union)

    def tuple(self, depth):
        kinds = self.member_kinds(depth)
        members = [Member(f"__{i}", kind, f"({{}}.{i})") for i, kind in enumerate(kinds)]
        spelling = f"({', '.join(kind.spelling for kind in kinds)},)"
        return Compound(spelling, members, f"({slots(len(kinds))},)")

    def array(self, depth):
        element, count = self.scalar(depth), self.random.randint(1, 3)
        return array(f"[{element.spelling}; {count}]", element, count, f"[{slots(count)}]")

    def option(self, depth):
        inner = self.kind(depth)
        return Opaque(f"Option<{inner.spelling}>", inner, "Some({})", "{}.unwrap()")

    def body(self, case, opening=""):
        lines = list(map(str, case.changes))
        if case.takes_addresses:
            lines += [f"hide(&{p.name});" for p in case.parameters if case.pattern(p) != "_"]
        lines += [
            opening,
            *(f"say(({part}) as i64);" for part in [case.number, *case.used_parts()]),
        ]
        for value in case.calls[0].results:
            lines.append(f"hide({value.source})" if case.number % 4 else value.source)
        return "{ " + " ".join(lines) + " }"

    def define(self, case, result, name):
        """The text before the driver, the statements before each call, and what it calls."""
        parameters = ", ".join(
            f"{'mut ' * case.is_changed(p)}{case.pattern(p)}: {p.kind.spelling}"
            for p in case.parameters
        )
        if case.style in CAPTURES:
            mode, opening = CAPTURES[case.style]
            closure = (
                f"#[inline(never)] {mode} |{parameters}| -> {result} {self.body(case, opening)}"
            )
            state = "let (x, y) = hide((1u32, 2.0f64)); let nothing = Token(());"
            return "", f"{state} let pair = Token(hide((3u64, 4u64))); let f = ({closure},).0;", "f"
        rest = f"{parameters}) -> {result} {self.body(case)}"
        if case.style == "method":
            method = f"impl Object {{ #[inline(never)] fn {name}(&self, {rest} }}"
            return method, "", f"hide(Object(1)).{name}"
        before = {
            "exported": "#[no_mangle] pub",
            "foreign": '#[no_mangle] pub extern "C"',
            "located": "#[track_caller]",
        }.get(case.style, "")
        definition = f"#[inline(never)] {before} fn {name}({rest}"
        if case.style in ("pointer", "foreign"):
            abi = 'extern "C"' * (case.style == "foreign")
            return (
                definition,
                "",
                f"hide({name} as {abi} fn({slots(len(case.parameters), '_')}) -> _)",
            )
        return definition, "", name

    def write_case(self, case):
        result = case.results[0].spelling if case.results else "()"
        definition, opening, callee = self.define(case, result, f"case{case.number}_function")
        lines = [definition, f"#[inline(never)] fn case{case.number}_driver() {{"]
        for call in case.calls:
            arguments = [
                value.source if p.is_constant else f"hide({value.source})"
                for p, value in zip(case.parameters, call.arguments, strict=True)
            ]
            lines.append(
                f"case_mark(); {opening} let r: {result} = {callee}({', '.join(arguments)});"
            )
            if case.is_result_used:
                lines += [f"say(({part}) as i64);" for part in case.results[0].parts("r")]
        return "\n".join([*lines, "}"])

    def write_program(self, text):
        drivers = "".join(f"case{case.number}_driver();\n" for case in self.cases)
        return f"{PROLOGUE}{text}\nfn main() {{\n{drivers}}}\n"
