// An adapter for `refsvm test`, around a small solver for the linear SVM with a penalised intercept.
//
//     refsvm test --intercept penalized --weights -- node examples/adapter.js
//
// To test your own solver, keep the last six lines and replace `fit`.

const dot = (x, z) => x.reduce((sum, value, j) => sum + value * z[j], 0);

// The intercept is the weight of a constant feature. The dual then has no equality constraint,
// so each alpha in turn can be moved to its best value between 0 and its cost.
function fit(X, y, costs, tol = 1e-6, maxPasses = 1e6) {
  const rows = X.map((x, i) => [...x, 1].map((value) => y[i] * value));
  const alpha = y.map(() => 0);
  const w = rows[0].map(() => 0);
  for (let pass = 0; pass < maxPasses; pass++) {
    let worst = 0;
    rows.forEach((z, i) => {
      const curvature = dot(z, z);
      const best = Math.min(Math.max(alpha[i] + (1 - dot(w, z)) / curvature, 0), costs[i]);
      const step = best - alpha[i];
      z.forEach((value, j) => (w[j] += step * value));
      alpha[i] = best;
      worst = Math.max(worst, Math.abs(step) * Math.max(curvature, 1 / costs[i]) || 0);
    });
    if (worst < tol) return { alpha, w: w.slice(0, -1), b: w[w.length - 1] };
  }
  throw new Error(`no convergence in ${maxPasses} passes`);
}

const { X, y, C, sample_weight, X_new } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
const weights = sample_weight ?? y.map(() => 1);
const costs = weights.map((weight) => weight && weight * (C ?? Infinity));
const { alpha, w, b } = fit(X, y, costs);
const labels_new = X_new.map((x) => (dot(w, x) + b > 0 ? 1 : -1));
console.log(JSON.stringify({ alpha, w, b, labels_new }));
