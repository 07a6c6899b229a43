#if RBF_HAS(TEST_ROWS)
/* Runs stored samples through the model. Returns 1 if this board and compiler predict what the
 * exporter did, or else 0. It overwrites s, and leaves it as init does. */
RBF_PUBLIC int rbf_self_test(rbf_state *s)
{
    const rbf_value *stored = RBF(test_vectors);
    int passed = 1;
    rbf_init(s);
    for (int t = 0; t < RBF(TEST_ROWS); t++) {
        rbf_value sample[RBF(INPUTS) + RBF(OUTPUTS)], y_hat[RBF(OUTPUTS)];
        for (int i = 0; i < RBF(INPUTS) + RBF(OUTPUTS); i++, stored++)
            sample[i] = rbf_read_value(stored);
        rbf_step(s, sample, sample + RBF(INPUTS), y_hat);
        for (int r = 0; r < RBF(OUTPUTS); r++, stored++) {
            const rbf_value expected = rbf_read_value(stored);
            const rbf_value slack = rbf_read_value(RBF(test_slack) + r);
            if (rbf_missing(y_hat + r) || y_hat[r] < expected - slack || y_hat[r] > expected + slack)
                passed = 0;
        }
    }
    rbf_init(s);
    return passed;
}
#endif
