"""Other uses of the solvers, each against what a user would compare it with."""

import warnings
from importlib.util import find_spec
from statistics import geometric_mean

import keel
import numpy as np
from measure import header, row, timed
from sklearn.svm import SVC, LinearSVC

from refsvm import RBF, Linear, Polynomial, Precomputed, Problem, solve_dual, solve_primal


def dual(X, y, C, **options):
    return lambda: solve_dual(Problem(X, y, C, **options))


def sample(X, y, n):
    rows = np.random.RandomState(0).permutation(len(y))[:n]
    return X[rows], y[rows]


# Each use yields pairs of calls on one data set: ours, and the other.


def primal_with_a_kernel(X, y, C):
    if len(y) >= 1400:
        (X, y), kernel = sample(X, y, 1400), RBF(1 / X.shape[1])
        yield lambda: solve_primal(Problem(X, y, C, kernel=kernel)), dual(X, y, C, kernel=kernel)


def precomputed(X, y, C):
    if len(y) >= 4000:
        X, y = sample(X, y, 4000)
        K = RBF(1 / X.shape[1])(X, X)
        shifted = K + 1e-6 * np.eye(len(K))
        yield dual(K, y, C, kernel=Precomputed()), lambda: np.linalg.cholesky(shifted)


def few_rows(X, y, C):
    for n in 20, 45, 64, 100, 200:
        (Z, t), gamma = sample(X, y, n), 1 / X.shape[1]
        for name, kernel in {"linear": Linear(), "rbf": RBF(gamma)}.items():
            model = SVC(C=C, kernel=name, gamma=gamma)
            yield dual(Z, t, C, kernel=kernel), lambda model=model, Z=Z, t=t: model.fit(Z, t)


def like_linear_svc(X, y, C):
    yield dual(X, y, C, loss="squared_hinge", intercept="penalized"), lambda: LinearSVC(C=C).fit(X, y)


def rbf(X, y, C, kind=SVC, **options):
    if len(y) >= 1000:
        gamma = 1 / X.shape[1]
        yield dual(X, y, C, kernel=RBF(gamma)), lambda: kind(C=C, gamma=gamma, **options).fit(X, y)


def rbf_against_intelex(X, y, C):
    from sklearnex.svm import SVC

    return rbf(X, y, C, SVC, tol=1e-9)


def polynomial(X, y, C):
    for degree in (2, 3) if 1000 <= len(y) <= 8000 else ():
        kernel = Polynomial(degree, 1 / X.shape[1], 1)
        model = SVC(C=C, kernel="poly", **vars(kernel))
        yield dual(X, y, C, kernel=kernel), lambda model=model: model.fit(X, y)


USES = [
    (primal_with_a_kernel, "`solve_primal`, RBF, 1,400 rows", "`solve_dual`", "0.067×"),
    (precomputed, "`solve_dual`, precomputed, 4,000 rows", "one Cholesky factor", "0.5×"),
    (few_rows, "`solve_dual`, linear and RBF, 20 to 200 rows", "SVC()", "0.6×"),
    (like_linear_svc, "`solve_dual`, squared hinge, penalised b", "LinearSVC()", "1×"),
    (rbf, "`solve_dual`, RBF, n ≥ 1,000", "SVC()", "2×, none below 0.8×"),
    (polynomial, "`solve_dual`, degree 2 and 3, 1,000 ≤ n ≤ 8,000", "SVC()", "2.9×"),
]
if find_spec("sklearnex"):
    USES.append((rbf_against_intelex, "`solve_dual`, RBF, n ≥ 1,000", "intelex's SVC(tol=1e-9)", "2×"))


def ratios(use, names):
    for name in names:
        for C in 1, 100:
            for ours, other in use(*keel.load(name), C):
                yield timed(other, runs=5, patience=2)[0] / timed(ours, runs=5, patience=2)[0]


def main():
    header("use", "against", "target", "tuned sets", "worst", "held-out sets", "worst")
    for use, *words in USES:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = [list(ratios(use, names)) for names in (keel.TUNED, keel.HELD_OUT)]
        row(*words, *(f"{f(values):.2g}×" for values in found for f in (geometric_mean, min)))
