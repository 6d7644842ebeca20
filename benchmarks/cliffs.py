"""Ordinary data on which a solver can fall off a cliff: raw units, extreme C and thin hard margins."""

import math

import keel
import numpy as np
from measure import header, row, timed

from refsvm import RBF, NotConverged, NotSeparable, Polynomial, Problem, solve_dual


def places(seed, n=5500):
    """Unix day, latitude and longitude."""
    random = np.random.default_rng(seed)
    day = 1.7e9 + 86400.0 * random.integers(0, 7, n)
    latitude, longitude = (np.round(centre + 0.001 * random.normal(size=n), 5) for centre in (40.7, -74))
    y = (longitude + 74) * 3000 - 2 + random.logistic(size=n) > 0
    return np.column_stack([day, latitude, longitude]), y


def timestamps(seed, n=2500):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 8))
    y = X[:, 1] + random.normal(size=n) > 0
    X[:, 0] = 1.7e18 + random.integers(0, 10**16, n)
    return X, y


def scaled(name):
    """To [−1, 1], as svm-scale does."""
    X, y = keel.load(name, standardise=False)
    return 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1, y


def problems():
    draws = range(130, 140)
    yield "day, latitude, longitude: worst of 10", [Problem(*places(k), 0.1) for k in draws]
    yield "the same, penalised b, C = 0.01", [Problem(*places(k), 0.01, intercept="penalized") for k in draws]
    yield "nanosecond timestamps, 2,500×8: worst of 10", [Problem(*timestamps(k)) for k in draws]
    for name in "australian", "german":
        X, y = keel.load(name, standardise=False)
        yield f"raw {name}, `svm-train -t 1`", [Problem(X, y, kernel=Polynomial(3, 1 / X.shape[1], 0))]
    yield "raw pima, `Polynomial(3)`", [Problem(*keel.load("pima", standardise=False), kernel=Polynomial(3))]
    for name in "spambase", "satimage":
        X, y = keel.load(name, standardise=False)
        yield f"raw {name}, `svm-train`'s default RBF", [Problem(X, y, kernel=RBF(1 / X.shape[1]))]
    for name in "spambase", "magic":
        yield f"standardised {name}, `Polynomial(3)`", [Problem(*keel.load(name), kernel=Polynomial(3))]
    yield "banana, RBF, C = 1e7", [Problem(*keel.load("banana"), 1e7, kernel=RBF(0.5))]
    for name, kernel in {"cubic": Polynomial(3, 1 / 8, 1), "RBF": RBF(1 / 8)}.items():
        yield f"scaled pima, {name}, hard margin", [Problem(*scaled("pima"), math.inf, kernel=kernel)]
    X, y = keel.load("australian", standardise=False)
    yield "raw australian, cubic, hard margin", [Problem(X, y, math.inf, kernel=Polynomial(3, 1 / 14, 0))]
    yield "raw australian, degree 5", [Problem(X, y, kernel=Polynomial(5, 1 / X.shape[1], 1))]
    yield "raw australian, wide RBF, hard margin", [Problem(X, y, math.inf, kernel=RBF(1e-10))]
    random = np.random.default_rng(0)
    X, y = random.lognormal(size=(1000, 2000)), random.random(1000) < 0.5
    X *= 10 ** random.uniform(0, 4, 2000)
    yield "1,000×300 in mixed units, cubic", [Problem(X[:, :300], y, kernel=Polynomial(3))]
    yield "1,000×2,000 about 1e12, no intercept", [Problem(X + 1e12, y, intercept="none")]


def outcome(problem):
    try:
        return "proved" if solve_dual(problem).error_bound <= 1e-6 else "certified, w not proved"
    except NotSeparable:
        return "not separable"
    except NotConverged as refusal:
        return "refused, with the optimum in [{:.2g}, {:.2g}]".format(*refusal.report.objective_bounds)


def main():
    header("problem", "seconds", "outcome")
    for name, group in problems():
        seconds, found = max(timed(outcome, problem, runs=1) for problem in group)
        row(name, f"{seconds:.1f}", found)
