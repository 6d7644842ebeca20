"""Solvers with one fault each, of the kinds that real SVM implementations have shipped."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from refsvm import Linear, solve_dual
from refsvm.testing import Answer


class Fault(NamedTuple):
    kind: str
    fit: object
    cause: str  # the right diagnosis, if there is one
    words: str  # what the right diagnosis must say
    declared: dict


FAULTS = {}


def fault(kind, cause="", words="", **declared):
    def register(fit):
        FAULTS[fit.__name__] = Fault(kind, fit, cause, words, declared)
        return fit

    return register


def right(problem, **changes):
    """The optimal alpha and b, of a changed problem if there are changes."""
    solution = solve_dual(problem.replace(**changes))
    return Answer(alpha=solution.alpha, b=solution.b)


def primal(problem, **changes):
    solution = solve_dual(problem.replace(**changes))
    return Answer(w=solution.w, b=solution.b)


def values(problem, alpha):
    return problem.kernel(problem.X, problem.X) @ (alpha * problem.y)


def smo(problem, steps=20_000, K=None):
    """Sequential minimal optimisation on the most violating pair, with LIBSVM's default stop."""
    y, upper = problem.y, problem.costs
    K = problem.kernel(problem.X, problem.X) if K is None else K
    low, high = np.minimum(y * upper, 0), np.maximum(y * upper, 0)
    beta, r = np.zeros(len(y)), y.copy()
    for _ in range(steps):
        i, j = np.where(beta < high, r, -np.inf).argmax(), np.where(beta > low, r, np.inf).argmin()
        if r[i] - r[j] < 1e-3:
            break
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        step = min((r[i] - r[j]) / curvature, high[i] - beta[i], beta[j] - low[j])
        beta[[i, j]] += step, -step
        r -= step * (K[i] - K[j])
    return Answer(alpha=abs(beta), b=(r[i] + r[j]) / 2)


def with_b(problem, choose):
    """The right alpha, and a b chosen from it and from the b that puts each row on the margin."""
    alpha = right(problem).alpha
    return Answer(alpha=alpha, b=choose(alpha, problem.y - values(problem, alpha)))


@fault("intercept", "b", words="w is right and b is wrong")
def b_from_a_vector_at_C(problem):
    return with_b(problem, lambda alpha, b: b[alpha.argmax()])


@fault("intercept", "b")
def b_averaged_over_all_support_vectors(problem):
    return with_b(problem, lambda alpha, b: b[alpha > 0].mean())


@fault("intercept", "b")
def b_from_predicted_signs(problem):
    return with_b(problem, lambda alpha, b: np.mean(problem.y - np.sign(problem.y - b)))


@fault("intercept", "b", words="sign of b is flipped")
def b_negated(problem):
    answer = right(problem)
    return replace(answer, b=-answer.b)


@fault("intercept", "b")
def b_left_at_zero(problem):
    return replace(primal(problem), b=0.0)


@fault("intercept", "b", words="NaN")
def b_nan_without_a_free_vector(problem):
    def mean_over_free(alpha, b):
        free = (alpha > 0) & (alpha < problem.C)
        return b[free].mean() if free.any() else math.nan

    return with_b(problem, mean_over_free)


@fault("signs and export", "w")
def y_applied_twice(problem):
    answer = right(problem)
    return replace(answer, w=(answer.alpha * problem.y * problem.y) @ problem.X)


@fault("signs and export", "signed alpha")
def alpha_exported_with_signs(problem):
    answer = right(problem)
    return replace(answer, alpha=answer.alpha * problem.y)


@fault("signs and export", "sign", words="sign flipped")
def first_label_taken_as_positive(problem):
    return primal(problem, y=problem.y * problem.y[0])


@fault("signs and export", "w")
def w_shifted_by_one_feature(problem):
    return replace(right(problem), w=np.roll(primal(problem).w, 1))


@fault("signs and export", "decision")
def decisions_cast_to_integers(problem):
    answer = right(problem)
    return replace(answer, decision=(values(problem, answer.alpha) + answer.b).astype(int))


@fault("signs and export", "decision")
def decisions_without_b(problem):
    answer = right(problem)
    return replace(answer, decision=values(problem, answer.alpha))


@fault("constraints", "box", words="outside the box")
def wrong_clipping_bound(problem):
    return right(problem, sample_weight=np.where(problem.y < 0, 1.25, 1))


@fault("constraints", "balance", words="sum(alpha y)")
def balance_dropped(problem):
    alpha = right(problem, intercept="none").alpha
    return Answer(alpha=alpha, b=np.median(problem.y - values(problem, alpha)) + 0.25)


@fault("C", "C", words="another C: 1,")
def C_ignored(problem):
    return primal(problem, C=1.0)


@fault("C", "C", words="2C")
def C_doubled(problem):
    return primal(problem, C=2 * problem.C)


@fault("C", "C", words="C/n")
def C_divided_by_n(problem):
    return right(problem, C=problem.C / len(problem.y))


@fault("C", "C", words="about 5,")
def C_times_five(problem):
    return primal(problem, C=5 * problem.C)


@fault("C", "C", words="hard margin")
def hard_margin_solved(problem):
    return right(problem, C=math.inf)


@fault("formulation", "intercept", words="penalised intercept")
def intercept_penalised(problem):
    return primal(problem, intercept="penalized")


@fault("formulation", "intercept", words="no intercept")
def intercept_missing(problem):
    return right(problem, intercept="none")


@fault("formulation", "loss", words="squared hinge")
def hinge_squared(problem):
    return primal(problem, loss="squared_hinge")


@fault("formulation", "loss and intercept")
def liblinear_defaults(problem):
    return primal(problem, loss="squared_hinge", intercept="penalized")


@fault("formulation", "scaling", words="standardised")
def features_standardised(problem):
    X = standardised(problem, 0)
    return Answer(decision=solve_dual(problem.replace(X=X)).decision_function(X))


@fault("support threshold", "threshold")
def small_alphas_dropped(problem):
    answer = right(problem)
    return replace(answer, alpha=np.where(answer.alpha < 1e-5, 0, answer.alpha))


@fault("weights", "weights", weights=True)
def weights_ignored(problem):
    return right(problem, sample_weight=None)


@fault("weights", "rows", weights=True)
def indices_shifted_by_zero_weights(problem):
    answer = right(problem)
    return replace(answer, alpha=np.append(answer.alpha[problem.active], problem.costs[problem.costs == 0]))


@fault("kernel", "kernel", words="1/(2 gamma^2)", kernels=["rbf"])
def gamma_taken_as_sigma(problem):
    return right(problem, kernel=replace(problem.kernel, gamma=0.5 / problem.kernel.gamma**2))


@fault("kernel", "kernel", words="gamma/2", kernels=["rbf"])
def gamma_halved(problem):
    return right(problem, kernel=replace(problem.kernel, gamma=problem.kernel.gamma / 2))


@fault("kernel", "kernel", words="about 0.75", kernels=["rbf"])
def gamma_tripled(problem):
    return right(problem, kernel=replace(problem.kernel, gamma=3 * problem.kernel.gamma))


@fault("kernel", "kernel", words="coef0", kernels=["poly"])
def coef0_ignored(problem):
    return right(problem, kernel=replace(problem.kernel, coef0=0.0))


@fault("kernel", "decision", kernels=["rbf"])
def another_kernel_for_predictions(problem):
    answer = right(problem)
    return replace(answer, decision=values(problem.replace(kernel=Linear()), answer.alpha) + answer.b)


@fault("stopping", "early", words="stopped early")
def ten_steps(problem):
    return smo(problem, 10)


@fault("stopping", "early")
def silent_iteration_cap(problem):
    return smo(problem, 300)


@fault("precision", "precision", tier="stress")
def float32_kernel(problem):
    K = problem.kernel(problem.X, problem.X).astype(np.float32).astype(float)
    return smo(problem, K=K) if problem.X.min() > 50 else right(problem)  # elsewhere it only takes long


@fault("hang or crash", tier="stress")
def crash_when_every_alpha_is_at_C(problem):
    answer = right(problem)
    return replace(answer, b=answer.b + 0 / int((answer.alpha < problem.C).sum()))


@fault("hang or crash", tier="stress")
def crash_on_a_singular_gram_matrix(problem):
    if len(np.unique(problem.X, axis=0)) < len(problem.X):
        raise np.linalg.LinAlgError("Singular matrix")
    return right(problem)


@fault("hang or crash", "inseparable", tier="stress", hard_margin=True)
def answers_the_hard_margin_on_xor(problem):
    return right(problem, C=min(problem.C, 1e12))


def predicting(problem, **changes):
    """The right answer, with its functions."""
    solution = solve_dual(problem)
    parts = {"alpha": solution.alpha, "b": solution.b}
    parts |= {"decision_function": solution.decision_function, "predict": solution.predict}
    return Answer(**parts | {name: make(solution) for name, make in changes.items()})


@fault("prediction", "predict")
def labels_against_the_sign(problem):
    return predicting(problem, predict=lambda s: lambda X: -s.predict(X))


@fault("prediction", "predict")
def labels_without_b(problem):
    return predicting(problem, predict=lambda s: lambda X: np.where(s.decision_function(X) > s.b, 1, -1))


@fault("prediction", "sign")
def only_labels_and_those_flipped(problem):
    return Answer(predict=lambda X, s=solve_dual(problem): -s.predict(X))  # noqa: B008


@fault("prediction", "malformed", words="-1 or +1")
def labels_of_zero_and_one(problem):
    return predicting(problem, predict=lambda s: lambda X: s.predict(X) > 0)


@fault("prediction", "decision_function", kernels=["rbf"])
def kernel_among_the_queries(problem):
    def make(s):
        signed = s.alpha * problem.y
        return lambda X: problem.kernel(X, np.resize(X[::-1], problem.X.shape)) @ signed + s.b

    return predicting(problem, decision_function=make)


@fault("prediction", "decision_function")
def lone_row_read_as_empty(problem):
    return predicting(problem, decision_function=lambda s: lambda X: s.decision_function(X * (len(X) > 1)))


@fault("prediction", "decision_function", kernels=["rbf"])
def sparse_kernel_skips_zeros(problem):
    def make(s):
        def f(Z):
            apart = (Z[:, None] - problem.X) * (Z[:, None] != 0)
            return np.exp(-problem.kernel.gamma * (apart**2).sum(axis=2)) @ (s.alpha * problem.y) + s.b

        return f

    return predicting(problem, decision_function=make)


@fault("size", "decision_function", tier="large", examples=0)
def wrong_past_4096_queries(problem):
    return predicting(
        problem, decision_function=lambda s: lambda X: np.resize(s.decision_function(X[:4096]), len(X))
    )


@fault("class weights", "weights", words="swapped", weights="class")
def class_weights_swapped(problem):
    weights = problem.weights
    return primal(
        problem, sample_weight=np.where(problem.y > 0, weights[problem.y < 0][0], weights[problem.y > 0][0])
    )


@fault("class weights", "weights", words="class +1 alone", weights="class")
def only_the_positive_class_weighted(problem):
    return right(problem, sample_weight=np.where(problem.y > 0, problem.weights, 1))


@fault("two conventions", "C and intercept", words="C/n")
def mean_loss_with_a_penalised_intercept(problem):
    return primal(problem, C=problem.C / len(problem.y), intercept="penalized")


def standardised(problem, ddof):
    deviation = problem.X.std(axis=0, ddof=ddof)
    return (problem.X - problem.X.mean(axis=0)) / np.where(deviation, deviation, 1)


@fault("formulation", "scaling", words="n - 1")
def standardised_as_in_R(problem):
    return right(problem, X=standardised(problem, 1))


@fault("two conventions", "scaling and w", words="raw rows")
def w_rebuilt_from_the_raw_rows(problem):
    answer = right(problem, X=standardised(problem, 1))
    return Answer(w=(answer.alpha * problem.y) @ problem.X, b=answer.b)


@fault("signs and export", "decimals", words="4 decimals")
def printed_with_four_decimals(problem):
    answer = right(problem)
    return Answer(alpha=answer.alpha.round(4), b=round(answer.b, 4))


@fault("kernel")
def labels_left_out_of_Q(problem):
    return smo(problem, K=np.outer(problem.y, problem.y) * problem.kernel(problem.X, problem.X))


@fault("state", "state", words="earlier calls")
def b_kept_from_the_last_call(problem, last=[0.0]):  # noqa: B006 (that is the fault)
    answer = primal(problem)
    b, last[0] = last[0], answer.b
    return replace(answer, b=b)


@fault("overflow", "malformed", words="NaN", tier="stress", kernels=["poly"])
def kernel_overflows_float32(problem):
    with np.errstate(all="ignore"):
        K = problem.kernel(problem.X, problem.X).astype(np.float32)
        answer = right(problem)
        return replace(answer, alpha=answer.alpha + 0 * K.diagonal())
