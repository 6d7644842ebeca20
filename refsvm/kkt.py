"""The checker: the KKT conditions, and the verdict on an answer. It imports no solver.

Every quantity here is an `Interval`, which carries its own rounding error. So the verdict is the
one that exact arithmetic would give: where rounding could change it, the work is done again with
more digits.
"""

from fractions import Fraction
from typing import Any

from . import inputs
from ._numbers.arithmetic import ladder
from ._numbers.budget import budget_for
from ._numbers.interval import Interval, lesser, positive
from ._proof.allowance import Allowance
from ._proof.measure import Measured
from ._proof.residual import Residual, exceeds, unmeasured, write_report
from .model import Model
from .problem import Problem, require_problem
from .report import Report

COARSE = 0.01  # an answer says too little if one of its ulps moves a margin by more than this
LOOSE = 20  # digits are added if rounding widens the bounds on the optimum by this many times tol


def row_gaps(problem: Problem, alpha: Any, C: Any, surplus: Any) -> Any:
    """Each row's share tᵢ of the duality gap, where surplusᵢ = yᵢf(xᵢ) − 1 and α is in its box.

    No share is negative, and all are 0 exactly when complementary slackness holds.
    """
    xi, beyond = positive(-surplus), positive(surplus)
    if problem.hard:
        return alpha * abs(surplus)
    if problem.squared:  # here the optimum has α = 2Cξ
        apart = xi - alpha / C / 2
        return C * apart * apart + alpha * beyond
    return (C - alpha) * xi + alpha * beyond


class Conditions:
    """The conditions on one answer, each as a residual and the scale that it should be small on.

    A condition that holds by construction is None. The answer `a` has, for the rows that take part:

        alpha, b, C     as in the derivation, with beta = C − α
        surplus         y·f(x) − 1
        imbalance       Σαy, less b if the intercept is penalised
        w_squared       ‖w‖², and w_error = w − Σαyx if a w was given
        clipped         α clipped to its box
        feasible        α̂, which is that with the heavier class scaled down until Σα̂y = 0
        mismatch        ‖w − ŵ‖², where ŵ = Σα̂yφ(x)
    """

    def __init__(self, answer: Measured) -> None:
        self.a, self.problem = answer, answer.problem
        self.xi = positive(-answer.surplus)
        self.S = answer.w_squared / 2  # the objective, which for the hard margin has no slacks
        if not self.problem.hard:
            self.S = self.S + answer.C @ (self.xi * self.xi if self.problem.squared else self.xi)
        self.t = row_gaps(self.problem, answer.clipped, answer.C, answer.surplus)
        self.residuals = [
            self.stationarity(),
            self.balance(),
            self.dual_feasibility(),
            self.primal_feasibility(),
            self.complementary_slackness(),
            self.duality_gap(),
        ]

    def stationarity(self) -> Residual | None:
        """w = Σαᵢyᵢxᵢ. Both sides are squared, which keeps them rational."""
        a = self.a
        if a.w_error is None:
            return None
        return Residual(a.w_error @ a.w_error, lesser(2 * self.S, a.w_terms @ a.w_terms), squared=True)

    def balance(self) -> Residual | None:
        """Σαᵢyᵢ = 0, or b if the intercept is penalised."""
        if self.problem.intercept == "none":
            return None
        return Residual(abs(self.a.imbalance), self.a.alpha_sum)

    def dual_feasibility(self) -> Residual | None:
        """0 ≤ αᵢ ≤ Cᵢ, and αᵢ = 0 on a row of weight 0."""
        a = self.a
        if a.in_box and a.ignored is None:
            return None
        outside = positive(-a.alpha) / a.largest_alpha
        if self.problem.bounded:
            outside = outside + positive(-a.beta) / a.C
        if a.ignored is not None:
            outside = a.on_all_rows(outside, abs(a.ignored) / a.largest_alpha)
        return Residual(outside, rows=outside)

    def primal_feasibility(self) -> Residual | None:
        """yᵢf(xᵢ) ≥ 1 for the hard margin, as slacks make up for the soft one; and b = 0 if there is none."""
        b = abs(self.a.b) if self.problem.intercept == "none" else None
        if not self.problem.hard:
            return None if b is None else Residual(b)
        worst = self.xi if b is None else self.xi + positive(b - self.xi)
        return Residual(worst, rows=worst)

    def complementary_slackness(self) -> Residual:
        """αᵢ(yᵢf(xᵢ) − 1 + ξᵢ) = 0 and (Cᵢ − αᵢ)ξᵢ = 0, summed over the rows."""
        return Residual(self.t.sum(), self.S, rows=self.t)

    def duality_gap(self) -> Residual:
        """P(w, b) − D(α̂) = ½‖w − ŵ‖² + Σtᵢ. Nothing cancels on the right, so a tiny gap keeps its digits."""
        a = self.a
        if not self.problem.hard:
            t = self.t if a.feasible is a.clipped else row_gaps(self.problem, a.feasible, a.C, a.surplus)
            return Residual(a.mismatch / 2 + t.sum(), self.S, rows=self.t)
        # The hard margin's P belongs to (w, b)/μ, which is feasible if the least margin μ is positive.
        least = a.surplus.min()
        mu = positive(least + 1)
        if mu.upper <= 0:
            return Residual(mu + 1, mu, rows=self.t)
        rest = a.mismatch / 2 + a.feasible @ a.surplus  # ½‖w‖² − D
        return Residual(mu * mu * rest - self.S * least * (least + 2), self.S, rows=self.t)

    def primal(self) -> Interval | None:
        """P, an upper bound on the optimum. None if no multiple of (w, b) is sure to meet the hard margin."""
        if not self.problem.hard:
            return self.S
        mu = self.a.surplus.min() + 1
        return self.S / (mu * mu) if mu.lower > 0 else None

    def dual(self) -> Interval:
        """D(α̂) = L(w, b, α̂) − ½‖w − ŵ‖², a lower bound on the optimum."""
        a = self.a
        D = (a.w_squared - a.mismatch) / 2 - a.feasible @ a.surplus
        return D - a.feasible @ (a.feasible / a.C) / 4 if self.problem.squared else D


def check_kkt(problem: Problem, alpha: Any, b: Any, *, w: Any = None, tol: float = 1e-6) -> Report:
    """Check a claimed answer against the KKT conditions.

    `alpha` is unsigned, with one value a row. `w` is for the linear kernel, and defaults to Σαyx.
    The numbers may be floats of any width, `Decimal`s or `Fraction`s. An answer that is empty or
    not finite fails.
    """
    require_problem(problem)
    tol = inputs.tolerance(tol, or_zero=True)
    if w is not None and not problem.linear:
        raise ValueError(f"w can be checked for the linear kernel only, not for {problem.kernel}")
    parts = {
        "alpha": inputs.exact_vector(alpha, "alpha", len(problem.y)),
        "b": inputs.exact_vector(b, "b", 1),
    }
    if w is not None:
        parts["w"] = inputs.exact_vector(w, "w", problem.X.shape[1])
    for name, values in parts.items():
        if flaw := inputs.flaw(values):
            return unmeasured(problem, tol, w is not None, flaw=f"{name} {flaw}")
    return certify(Model(problem, parts["alpha"], parts["b"][0], parts.get("w")), tol)


def certify(model: Model, tol: float, *, strict: bool = False) -> Report:
    """The report on a finite, well-formed answer, from the first arithmetic that settles it."""
    problem, answer, report = model.problem, None, None
    # An answer in fractions deserves bounds that are exact, too.
    in_fractions = problem.rational and model.holds(Fraction)
    for arithmetic in ladder(problem.rational):
        with arithmetic.active(), budget_for(problem.X.size):
            answer = Measured(model, arithmetic, tol, strict, earlier=answer)
            conditions = Conditions(answer)
            if (found := verdict(conditions, tol)) is not None:
                report = found
                if is_tight(conditions, 0 if in_fractions else tol):
                    break
    return unmeasured(problem, tol, model.w is not None) if report is None else report


def verdict(conditions: Conditions, tol: float) -> Report | None:
    """The report, or None if rounding could decide it.

    A condition fails if its residual is over `tol` even after one ulp of each supplied number has been
    forgiven. A solver's own answer is held to a `strict` gap, with nothing forgiven.
    """
    answer = conditions.a
    limit = Interval.of(tol, answer.bounds)
    failed = [exceeds(residual, limit) for residual in conditions.residuals]  # each True, False or None
    if failed != [False] * len(failed):
        forgiven = [exceeds(r, limit) for r in Conditions(Allowance(answer).forgiven()).residuals]
        if answer.strict:
            forgiven[-1] = True
        failed = [_both(first, second) for first, second in zip(failed, forgiven, strict=True)]
    if None in failed:
        return None
    coarse: list[bool | None] = []
    if not (answer.strict or any(failed)):
        limit = Interval.of(1.0, answer.bounds) / round(1 / COARSE)
        coarse = [
            exceeds(Residual(*part), limit) for part in Allowance(answer).coarseness(limit, conditions.S)
        ]
    if None in coarse and not any(coarse):
        return None
    return write_report(
        answer, tol, conditions.residuals, failed, any(coarse), conditions.primal(), conditions.dual()
    )


def is_tight(conditions: Conditions, tol: float) -> bool:
    """Whether rounding has left the objective its digits."""
    P = conditions.primal()
    if P is None:
        return bool(conditions.a.surplus.min().upper <= -1)
    return bool(P.radius <= P.arithmetic.number(LOOSE * tol) * P.mid)


def _both(first: bool | None, second: bool | None) -> bool | None:
    """`first and second`, where None is unknown."""
    return False if False in (first, second) else first and second
