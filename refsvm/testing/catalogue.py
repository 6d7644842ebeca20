"""The cases that `check_solver` runs: named ones and drawn ones, for what a solver has declared."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from numbers import Integral
from typing import Literal

import numpy as np

from ..dual import solve_dual
from ..errors import NotConverged, NotSeparable
from ..problem import Intercept, Loss, Problem
from .drawn import draw
from .named import HARD, KERNELS, TIERS, Recipe

EXAMPLES = {"gentle": 12, "basic": 60, "stress": 0, "large": 2}  # drawn problems for each kernel, by default
# What the drawn problems have in turn, if it was declared.
TRAITS = ("", "-class-weights", "", "-class-weights-negative", "-weights", "-hard")
MARKS = {tier: tier for tier in EXAMPLES} | {"basic": "drawn"}  # what a drawn problem's name calls its tier
DRAWN = re.compile(rf"({'|'.join(KERNELS)})-({'|'.join(MARKS.values())})-\d+-\d+({'|'.join(TRAITS)})")


@dataclass(frozen=True)
class Case:
    """A problem with a name. If it is not `solvable`, a right solver raises an exception."""

    name: str
    problem: Problem
    solvable: bool = True

    @property
    def __name__(self) -> str:  # pytest takes a parameter's id from this
        return self.name

    def __str__(self) -> str:
        return self.name


def cases(
    tier: str = "basic",
    *,
    kernels: Iterable[str] = ("linear",),
    hard_margin: bool = False,
    weights: bool | Literal["class"] = False,
    intercept: Intercept = "free",
    loss: Loss = "hinge",
    examples: int | None = None,
    seed: int = 0,
) -> list[Case]:
    """The cases of one tier, for a solver that supports what is declared.

    `kernels` names some of "linear", "poly" and "rbf". `weights="class"` is for a solver that takes a weight
    for each class, and not for each row. `examples` problems are drawn from `seed`, after the named ones.
    """
    if tier not in list(EXAMPLES):
        raise ValueError(f"tier must be one of {', '.join(map(repr, EXAMPLES))}, not {tier!r}")
    names = _kernel_names(kernels)
    count = EXAMPLES[tier] * len(names) if examples is None else examples
    drawn = drawn_names(tier, names, hard_margin, weights, count, seed)
    chosen = [
        _named(kernel, recipe, intercept, loss)
        for kernel in names
        for recipe in (TIERS[tier](kernel) if tier in TIERS else ())
        if (hard_margin or recipe[3] < HARD)
        and ("sample_weight" not in recipe[4] or _takes(weights, recipe[0]))
    ]
    return chosen + [case_named(name, intercept=intercept, loss=loss) for name in drawn]


def drawn_names(
    tier: str, kernels: Iterable[str], hard_margin: bool, weights: bool | str, examples: int, seed: int
) -> list[str]:
    """The kernels take turns, and so do the traits that were declared."""
    if weights not in (False, True, "class"):
        raise ValueError(f"weights must be False, True or 'class', not {weights!r}")
    for what, number in {"examples": examples, "seed": seed}.items():
        if isinstance(number, bool) or not isinstance(number, Integral) or not 0 <= number < 2**64:
            raise ValueError(f"{what} must be a whole number from 0, not {number!r}")
    kernels, names = _kernel_names(kernels), []
    for k in range(examples):
        index, kernel = k // len(kernels), kernels[k % len(kernels)]
        trait = TRAITS[index % len(TRAITS)]
        declared = hard_margin and tier != "gentle" if trait == "-hard" else _takes(weights, trait)
        names.append(f"{kernel}-{MARKS[tier]}-{seed}-{index}{trait if declared else ''}")
    return names


def _kernel_names(kernels: Iterable[str]) -> list[str]:
    names = [kernels] if isinstance(kernels, str) else list(kernels)
    if not names or not all(isinstance(name, str) and name in KERNELS for name in names):
        raise ValueError(f"kernels must name some of 'linear', 'poly' and 'rbf', not {kernels!r}")
    return list(dict.fromkeys(names))


def _takes(weights: bool | str, name: str) -> bool:
    return "class-weights" in name if weights == "class" else bool(weights)


def case_named(name: str, *, intercept: Intercept = "free", loss: Loss = "hinge") -> Case:
    """The case of any tier or seed that has this name."""
    if drawn := DRAWN.fullmatch(name):
        return Case(name, draw(name, "basic" if drawn[2] == "drawn" else drawn[2], intercept, loss))
    for kernel, recipe in _recipes():
        if name == f"{kernel}-{recipe[0]}":
            return _named(kernel, recipe, intercept, loss)
    raise ValueError(f"no case has the name {name!r}")


def own_cases(given: Iterable[Problem | Case]) -> list[Case]:
    """A user's problems, each named after its place unless it is a `Case`."""
    if not isinstance(given, Iterable):
        raise TypeError(f"cases must be a list of Problems or Cases, not {type(given).__name__}")
    found = []
    for i, item in enumerate(given):
        name, problem = (item.name, item.problem) if isinstance(item, Case) else (f"case-{i}", item)
        if not (isinstance(name, str) and isinstance(problem, Problem)):
            raise TypeError(f"cases must hold Problems or named Cases, but has {item!a:.80} at index {i}")
        found.append(Case(name, problem, _is_solvable(problem)))
    if not found:
        raise ValueError("cases is empty")
    ((name, count),) = Counter(case.name for case in found).most_common(1)
    if count > 1:
        raise ValueError(f"{count} cases have the name {name!r}")
    return found


def _is_solvable(problem: Problem) -> bool:
    try:
        return not problem.hard or bool(solve_dual(problem).report)
    except NotSeparable:
        return False
    except NotConverged:  # its verdict will say so
        return True


def is_ours(case: Case) -> bool:
    """Whether `case_named` gives this case's problem again."""
    try:
        ours = case_named(case.name, intercept=case.problem.intercept, loss=case.problem.loss).problem
    except ValueError:
        return False
    return repr(ours) == repr(case.problem) and all(
        np.array_equal(getattr(ours, part), getattr(case.problem, part)) for part in ("X", "y", "costs")
    )


def could_name(glob: str) -> bool:
    """Whether a name or a glob fits a case of some tier."""
    drawn = ("{}-{}-0-0{}".format(*parts) for parts in product(KERNELS, MARKS.values(), TRAITS))
    named = (f"{kernel}-{recipe[0]}" for kernel, recipe in _recipes())
    return bool(DRAWN.fullmatch(glob)) or any(
        fnmatchcase(name, glob) for names in (drawn, named) for name in names
    )


def _recipes() -> Iterable[tuple[str, Recipe]]:
    return ((kernel, recipe) for tier in TIERS.values() for kernel in KERNELS for recipe in tier(kernel))


def _named(kernel: str, recipe: Recipe, intercept: Intercept, loss: Loss) -> Case:
    name, X, y, C, options = recipe
    problem = Problem(X, y, C, intercept=intercept, loss=loss, **{"kernel": KERNELS[kernel], **options})
    return Case(f"{kernel}-{name}", problem, "inseparable" not in name)
