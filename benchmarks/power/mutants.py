"""Rewrite LIBSVM's source so that one build holds all its one-line mutants, and a variable picks one."""

import re
import subprocess
from typing import NamedTuple

# The functions that train and apply a two-class C-SVC.
FUNCTIONS = re.compile(
    r"(static inline double powi|int Cache::get_data|void Cache::swap_index|class Kernel|Kernel::Kernel"
    r"|double Kernel::|\w+ Solver::|class SVC_Q|static void solve_c_svc|static void svm_group_classes"
    r"|svm_model \*svm_train|double svm_predict_values)"
)
# Where a line has an expression: before it, the expression, and after it.
PLACES = [
    r"(\s*(?:else )?(?:if|while) ?\()(.*)(\)\s*(?:return;|do_shrinking\(\);)?)",
    r"(\s*for ?\([^;]*;)([^;]*)(;.*)",
    r"(\s*return ?)(.+)(;)",
    r"(\s*(?:const )?(?:double|int|bool) \w+ ?=)([^,]*|.*\(.*)(;)",
]
STATEMENT = r"(\s*(?:if\(.*?\) )?)(?!if\()([-+]*\w[^ (;]*(?: [-+*]?=[^;]*|\([^;]*)?);"
LEFT_ALONE = r"alloc|new |memcpy|\bdelete|\bfree\(|info\(|printf|break;|Kernel\(int"
OPPOSITES = [
    ("i", "j"), ("C_i", "C_j"), ("Q_i", "Q_j"), ("Cp", "Cn"), ("Gmax1", "Gmax2"), ("si", "sj"), ("ci", "cj"),
    ("px", "py"), ("min", "max"), ("is_upper_bound", "is_lower_bound"), ("active_size", "l"),
    ("true", "false"), ("0", "1"), ("+", "-"), ("+=", "-="), ("++", "--"), ("*", "/"), ("==", "!="),
    ("&&", "||"), ("<", ">"), ("<=", ">="),
]  # fmt: skip
SLIPS = [("<", "<="), (">", ">="), ("+=", "="), ("*=", "="), ("2", "1"), ("!", ""), ("fabs", "")]
CHANGES = [*OPPOSITES, *(pair[::-1] for pair in OPPOSITES), *SLIPS]
TOKEN = re.compile(r"->\*?|\+\+|--|&&|\|\||[-+*/<>=!]=|[\w.]+|\S")


class Mutant(NamedTuple):
    line: int  # in svm.cpp
    original: str
    changed: str

    def __str__(self):
        return f"line {self.line}: {self.original.strip()}  =>  {self.changed.strip() or 'deleted'}"


def build(source, driver, library):
    """Compile the mutants with the driver, and return those that the compiler took. Mutant 0 is none."""
    lines = source.read_text().splitlines()
    sites = dict(_sites(lines))
    mutants = [
        Mutant(number, expression, changed)
        for number, (_, expression, _, is_statement) in sites.items()
        for changed in [*_variants(expression), *([""] if is_statement else [])]
    ]
    rewritten = source.with_name("mutated.cpp")
    while True:
        rewritten.write_text(_switched(lines, sites, mutants) + f'\n#include "{driver}"\n')
        command = ["c++", "-O2", "-w", "-shared", "-fPIC", rewritten, "-o", library]
        compiler = subprocess.run(command, capture_output=True, text=True)
        if compiler.returncode == 0:
            return [None, *mutants]
        refused = {int(k) for k in re.findall(r"^mutant:(\d+):\d+: error", compiler.stderr, re.MULTILINE)}
        if not refused:
            raise RuntimeError(compiler.stderr)
        mutants = [mutant for k, mutant in enumerate(mutants, 1) if k not in refused]


def _sites(lines):
    inside = False
    for number, line in enumerate(lines, 1):
        inside = bool(FUNCTIONS.match(line)) or (inside and not line.startswith("}"))
        code = line.split("//")[0].rstrip()
        if not (inside and line.startswith("\t")) or re.search(LEFT_ALONE, code):
            continue
        if place := next(filter(None, (re.fullmatch(pattern, code) for pattern in PLACES)), None):
            yield number, (*place.groups(), False)
        elif statement := re.fullmatch(STATEMENT, code):
            yield number, (statement[1], statement[2], ";", True)


def _variants(expression):
    for token in TOKEN.finditer(expression):
        for old, new in CHANGES:
            if token[0] == old:
                yield f"{expression[: token.start()]}{new}{expression[token.end() :]}"


def _switched(lines, sites, mutants):
    """Each mutant gets a line that bears its number, so that the compiler's errors name it."""
    choices = {}
    for k, mutant in enumerate(mutants, 1):
        choices.setdefault(mutant.line, []).append((k, mutant.changed or "0"))
    text = ["static int mutant, mutant_line;"]
    for number, line in enumerate(lines, 1):
        if number in choices:
            before, expression, after, is_statement = sites[number]
            kind = "(void)" if is_statement else ""
            others = "".join(
                f'\n#line {k} "mutant"\nmutant == {k} ? {kind}({changed}) :' for k, changed in choices[number]
            )
            kept = f"{kind}({expression})"
            others += f'\n#line {number} "svm.cpp"\n{kept}'
            line = f"{before}(mutant_line != {number} ? {kept} :{others}){after}"
        text.append(line)
    return "\n".join(text)
