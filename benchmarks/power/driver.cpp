// Calls LIBSVM on dense arrays. It is compiled at the end of the mutated source.
// Each process fits one mutant and then ends, so nothing is freed.

static svm_node *sparse_row(const double *x, int d) {
    svm_node *row = new svm_node[d + 1], *next = row;
    for (int j = 0; j < d; j++)
        if (x[j] != 0) *next++ = {j + 1, x[j]};
    next->index = -1;
    return row;
}

extern "C" void choose(int number, int line) {
    mutant = number;
    mutant_line = line;
    svm_set_print_string_function([](const char *) {});
}

// `settings` holds the kernel's type, degree, gamma and coef0, then C and the weights of -1 and +1.
extern "C" svm_model *train(int n, int d, double *X, double *y, double *settings, double *alpha, double *b) {
    svm_problem problem = {n, y, new svm_node *[n]};
    for (int i = 0; i < n; i++) problem.x[i] = sparse_row(X + i * d, d);
    int labels[] = {-1, 1};
    svm_parameter parameter = {};
    parameter.kernel_type = settings[0];
    parameter.degree = settings[1];
    parameter.gamma = settings[2];
    parameter.coef0 = settings[3];
    parameter.C = settings[4];
    parameter.nr_weight = 2;
    parameter.weight_label = labels;
    parameter.weight = settings + 5;
    parameter.eps = 1e-3;
    parameter.shrinking = 1;
    parameter.cache_size = 10;  // megabytes, so that a few thousand rows overflow it
    svm_model *model = svm_train(&problem, &parameter);
    for (int k = 0; k < model->l; k++) {
        int i = model->sv_indices[k] - 1;
        if (i < 0 || i >= n) abort();
        alpha[i] = model->sv_coef[0][k] * model->label[0] * y[i];
    }
    *b = -model->rho[0] * model->label[0];
    return model;
}

extern "C" void predict(svm_model *model, int n, int d, double *X, double *decisions, double *labels) {
    for (int i = 0; i < n; i++) {
        labels[i] = svm_predict_values(model, sparse_row(X + i * d, d), decisions + i);
        decisions[i] *= model->label[0];
    }
}
