"""Cuts the step core's text down to what one model uses.

These are edits of text, not a C parser. They rely on the core's own style: four spaces an indent,
a function's braces in the first column, and a blank line between definitions.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import compress

__all__ = ["prune", "replace_calls", "resolve_parts"]

_BODY = r"(?:(?P=indent) .*\n)+"
_IF = re.compile(
    rf"^(?P<indent> +)if \((?P<test>[01])\)(?: \{{)?\n(?P<then>{_BODY})"
    rf"(?:(?P=indent)(?:\}} )?else(?: \{{)?\n(?P<otherwise>{_BODY}))?(?:(?P=indent)\}}\n)?",
    re.MULTILINE,
)
_IDLE_LOOP = re.compile(
    rf"^(?: +RBF_UNROLL\n)?(?P<indent> +)for \([^;]*; 0;.*\n{_BODY}(?:(?P=indent)\}}\n)?",
    re.MULTILINE,
)
_COMMENT = r"/\*(?:[^*]|\*(?!/))*\*/"
_PRIVATE = "INLINE|RARE|TINY|SHARED|KERNEL"
_SIGNATURE = r"[^(\n]*?(?P<name>\w+)\((?P<parameters>[^)]*)\)"
_BLOCK = r"(?P<body> \{.*\}$|\n\{\n(?:.*\n)*?\})"
_FUNCTION = re.compile(rf"^RBF_(?P<kind>{_PRIVATE}|PUBLIC) {_SIGNATURE}{_BLOCK}", re.MULTILINE)
_DEFINITION = re.compile(
    rf"^(?:{_COMMENT}\n)?(?:RBF_(?:{_PRIVATE}) {_SIGNATURE}{_BLOCK}"
    r"|static const \w+ (?P<table>\w+)\[[^;]*;"
    r"|#define (?P<macro>\w+).*(?:(?<=\\)\n.*)*)\n",
    re.MULTILINE,
)


def prune(text: str, sizes: Mapping[str, int], public: Collection[str]) -> str:
    """`text` without the parts that these sizes rule out, and without all that is then unused.

    Functions marked RBF_PUBLIC stay, and so do the macros named in `public`. `RBF(NAME)` becomes
    `RBF_NAME`, and `RBF(name)` becomes `rbf_name`.
    """
    text = _fold_conditions(resolve_parts(text, sizes), sizes)
    text = re.sub(r"\bRBF\(([a-z_]+)\)", r"rbf_\1", re.sub(r"\bRBF\(([A-Z_]+)\)", r"RBF_\1", text))
    return _drop_unused(_drop_unused_parameters(text), public)


def replace_calls(text: str, name: str, rewrite: Callable[..., str]) -> str:
    """Replace each `name(a, b, ...)` by `rewrite(a, b, ...)`, the innermost first."""
    for call in reversed(list(re.finditer(rf"\b{name}\(", text))):
        arguments, depth, start, at = [], 1, call.end(), call.end()
        while depth:
            depth += (text[at] == "(") - (text[at] == ")")
            if not depth or (depth == 1 and text[at] == ","):
                arguments.append(text[start:at].removeprefix(" "))
                start = at + 1
            at += 1
        text = text[: call.start()] + rewrite(*arguments) + text[at:]
    return text


def resolve_parts(text: str, sizes: Mapping[str, int]) -> str:
    """Resolve `#if RBF_HAS(NAME)`. Other conditionals are for the user's compiler."""
    kept: list[str] = []
    blocks: list[bool | None] = []  # for each open conditional: taken, not taken, or not ours
    after_else = False
    for line in text.splitlines(keepends=True):
        if part := re.match(r"#if RBF_HAS\((\w+)\)", line):
            blocks.append(bool(sizes.get(part[1])))
        elif line.startswith("#else") and blocks[-1] is not None:
            blocks[-1] = not blocks[-1]
        elif line.startswith("#endif") and blocks.pop() is not None:
            pass
        else:
            if line.startswith("#if"):
                blocks.append(None)
            if False in blocks:
                after_else = line.endswith("else\n")
            else:
                kept.append(line[4:] if after_else else line)
                after_else = after_else and ";" not in line
    return "".join(kept)


def _fold_conditions(text: str, sizes: Mapping[str, int]) -> str:
    """Take the branches that the sizes decide, and drop the loops that never run."""

    def truth(test: re.Match[str]) -> str:
        return str(int(bool(sizes[test["size"]]) != bool(test["negated"])))

    def branch(found: re.Match[str]) -> str:
        taken = found["then"] if found["test"] == "1" else found["otherwise"] or ""
        return re.sub("^    ", "", taken, flags=re.MULTILINE)

    size = r"(?P<negated>!?)RBF\((?P<size>[A-Z_]+)\)"
    text = re.sub(rf"(?:(?<=if \()|(?<=; )){size}(?=\)| &&)", truth, text)
    text = re.sub(r"(?<=[( ])1 && ", "", text)
    text = re.sub(r"(?<=if \()0 && .*(?=\))|(?<=; )0 && [^;]*", "0", text)
    for name in (name for name, size in sizes.items() if not size):
        text = re.sub(rf"(?<== 0; )(\w+ && )?\w+ < RBF\({name}\);", "0;", text)
    text, folded = _IDLE_LOOP.sub("", text), 1
    while folded:
        text, folded = _IF.subn(branch, text)
    return re.sub(r"^(    return\b[^;]*;\n)(?: .*\n)+", r"\1", text, flags=re.MULTILINE)


def _drop_unused_parameters(text: str) -> str:
    """The host passes its state everywhere, for the sizes. Here most functions do without it.

    Callers come after what they call, so one pass is enough.
    """
    text = re.sub(r"^ +\(void\)\w+(, \(void\)\w+)*;\n", "", text, flags=re.MULTILINE)
    position = 0
    while function := _FUNCTION.search(text, position):
        position = function.start() + 1
        words = set(re.findall(r"(?<![>.\w])\w+", re.sub(_COMMENT, "", function["body"])))
        used = {name: name in words for name in re.findall(r"(\w+)(?:,|$)", function["parameters"])}
        if function["kind"] == "PUBLIC":
            casts = "".join(f"    (void){name};\n" for name in used if not used[name])
            opening = function.start("body") + len("\n{\n")
            text = text[:opening] + casts + text[opening:]
        elif not all(used.values()):
            call = partial(_shorter_call, function["name"], list(used.values()))
            text = replace_calls(text, function["name"], call)
    return text


def _shorter_call(name: str, used: list[bool], *arguments: str) -> str:
    kept = ", ".join(argument.strip() for argument in compress(arguments, used))
    declares = "rbf_state" in arguments[0]
    return f"{name}({kept or 'void' * declares})"


def _drop_unused(text: str, public: Collection[str]) -> str:
    """Drop each function, table and macro that nothing else mentions, until none is left."""
    mentions = Counter([*re.findall(r"\w+", re.sub(_COMMENT, "", text)), *public])

    def keep(found: re.Match[str]) -> str:
        return found[0] if mentions[found["name"] or found["table"] or found["macro"]] > 1 else ""

    shorter = _DEFINITION.sub(keep, text)
    return text if shorter == text else _drop_unused(shorter, public)
