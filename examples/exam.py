"""Set an exam question, print its key in fractions, and mark two answers."""

from fractions import Fraction

from refsvm import Problem, check_kkt, solve_dual

X, y, C = [[0, 0], [1, 0], [0.5, 1.5], [2, 0], [2, 2], [3, 1]], [-1, -1, -1, 1, 1, 1], 0.8
print(f"Question. Find the soft-margin SVM with C = {C} for the points\n  {X}\nwith the labels {y}.\n")

problem = Problem.from_decimals(X, y, C)
solution = solve_dual(problem, exact=True)
key = solution.exact
print("Key.", key, solution.table(), sep="\n")
print("No other alpha is right." if solution.alpha_is_unique else "Another alpha may be right too.")

for student, b in {"Right b": key.b, "b off by 1/10": key.b + Fraction(1, 10)}.items():
    report = check_kkt(problem, key.alpha, b, w=key.w, tol=0)
    print(f"{student}: {'full marks' if report else 'breaks ' + ', '.join(report.failed)}")
