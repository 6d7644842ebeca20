"""The two ways in which a solver declines to return an answer."""

from fractions import Fraction

from .solution import Solution


class NotSeparable(ValueError):
    """No hyperplane separates the classes, so the hard margin has no solution.

    `witness` holds one weight a row. The weights sum to 1 in each class, and the two weighted
    means are the same point. With `intercept="none"` they sum to 1 in all, and Σ weight·y·x = 0.
    """

    def __init__(self, witness: tuple[Fraction, ...]) -> None:
        super().__init__(witness)
        self.witness = witness

    def __str__(self) -> str:
        rows = [i for i, weight in enumerate(self.witness) if weight]
        return (
            f"the classes are not separable: rows {rows} prove it, with the weights in .witness. "
            "Give a finite C for a soft margin."
        )


class NotConverged(RuntimeError):
    """The solver could not certify an answer. `solution` is its best one, and `report` the verdict on it."""

    def __init__(self, hint: str, solution: Solution) -> None:
        super().__init__(hint, solution)
        self.hint = hint
        self.solution = solution
        self.report = solution.report

    def __str__(self) -> str:
        if not self.report.ok:
            return f"{self.hint}\n{self.report}"
        # A small gap was not enough, so the report's verdict would mislead.
        lower, upper = self.report.objective_bounds
        return (
            f"{self.hint}\nproved: {lower!r} <= optimum <= {upper!r}, |w - w*| <= {self.report.w_radius:.1e}"
        )
