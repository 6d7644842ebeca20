"""The block phase for kernels: move many rows at once to find the partition."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .pivots import ActiveSet
from .qp import QP, solve_bordered
from .solution import Step


def block_pivots(qp: QP, tell: Callable[[Step], object]) -> ActiveSet:
    n, lo, hi, y = qp.n, qp.lo, qp.hi, qp.y
    beta, g = np.zeros(n), np.zeros(n)
    rng = np.random.default_rng(0)
    b = 0.0
    mu = 0.03 / min(qp.problem.C, 1e4)
    for _ in range(300):
        r = y - g - qp.ridge * beta
        free = (lo < beta) & (beta < hi)
        v = np.where(r > b, beta < hi, beta > lo) * abs(r - b)
        if v.max() < 1e-6:
            break
        (out,) = np.nonzero((v > 1e-7) & ~free)
        k = max(100, n // 40, free.sum() // 2)
        out = out[np.argsort(-v[out] * rng.random(len(out)))[:k]]
        W = np.concatenate([np.flatnonzero(free), out])
        H = qp.hessian(W)
        x, live, rr = beta[W].copy(), np.arange(len(W)), r[W].copy()
        while len(live):
            z = solve_bordered(
                H[np.ix_(live, live)] + mu * np.eye(len(live)),
                np.append(rr[live], (beta[W] - x).sum() - beta.sum())[:, None],
                qp.balanced,
                qp.arithmetic,
            )[:, 0]
            t = x[live] + z[:-1]
            c = t.clip(lo[W][live], hi[W][live])
            pin = c != t
            if not pin.any():
                x[live] = t
                break
            rr -= (c - x[live])[pin] @ H[live[pin]]
            x[live[pin]] = c[pin]
            live = live[~pin]
        step = x - beta[W]
        if not len(live) or step @ r[W] - step @ H @ step / 2 <= 0:
            mu *= 4
            continue
        b = z[-1]
        beta[W] = x
        g += qp.lift(W[step != 0], step[step != 0])
        mu *= 0.5
    return ActiveSet.near(qp, beta, np.arange(n), g)
