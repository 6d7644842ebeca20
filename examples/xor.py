"""XOR: a proof that no line separates it, and a kernel that does. Writes xor.png."""

import math

import matplotlib.pyplot as plt

from refsvm import NotSeparable, Polynomial, Problem, plot, solve_dual

X = [[-1, -1], [1, 1], [-1, 1], [1, -1]]
y = [-1, -1, 1, 1]
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="compressed")

problem = Problem(X, y, C=math.inf)
try:
    solve_dual(problem)
except NotSeparable as proof:
    print("No line works. These weights give both classes the same mean:", *proof.witness)
    plot.witness(problem, proof, left).set_title("Linear: the hulls cross")

solution = solve_dual(problem.replace(kernel=Polynomial(2)), exact=True)
print("With K = (1 + x.z)^2, alpha is", *solution.exact.alpha, "and b is", solution.exact.b)
print(solution.table())
assert list(solution.predict(X)) == y
plot.boundary(solution, right).set_title("K = (1 + x·z)²: f = −x₁x₂")
figure.savefig("xor.png")
print("Wrote xor.png")
