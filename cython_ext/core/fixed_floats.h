/* The same functions on floats. A program that calls none of them links no floating-point code. */

/* Signals from number `first` on as integers, in `values`, which it returns. Null stays null. */
RBF_RARE const rbf_value *rbf_encode(const float *x, int first, int count, rbf_value *values)
{
    for (int i = 0; x && i < count; i++) {
        values[i] = RBF_NO_VALUE;
        if (rbf_finite(x + i)) {
            const float bound = 1073741824.0f;
            const float steps = x[i] * RBF_FROM_FLASH(float, RBF(to_integers) + first + i);
            values[i] = (rbf_value)(steps > bound ? bound : steps < -bound ? -bound : steps);
        }
    }
    return x ? values : 0;
}

RBF_RARE void rbf_decode(const rbf_value *values, float *y)
{
    for (int r = 0; r < RBF(OUTPUTS); r++)
        y[r] = (float)values[r] * RBF_FROM_FLASH(float, RBF(to_floats) + r);
}

RBF_PUBLIC int rbf_step(rbf_state *s, const float *u, const float *y, float *y_hat)
{
    rbf_value sample[RBF(INPUTS) + RBF(OUTPUTS)], predicted[RBF(OUTPUTS)];
    const rbf_value *inputs = rbf_encode(u, 0, RBF(INPUTS), sample);
    const rbf_value *outputs = rbf_encode(y, RBF(INPUTS), RBF(OUTPUTS), sample + RBF(INPUTS));
    const int status = rbf_step_fixed(s, inputs, outputs, predicted);
    rbf_decode(predicted, y_hat);
    return status;
}

RBF_PUBLIC int rbf_forecast(const rbf_state *s, int n, const float *future_u, const float *y_now,
                            float *y_hat)
{
    RBF_WORK(w);
    RBF_TRACK_COPY(t);
    rbf_value sample[RBF(INPUTS) + RBF(OUTPUTS)], predicted[RBF(OUTPUTS)];
    int status = 0;
    for (int row = 0; row < n; row++, y_now = 0, y_hat += RBF(OUTPUTS)) {
        const rbf_value *y = rbf_encode(y_now, RBF(INPUTS), RBF(OUTPUTS), sample + RBF(INPUTS));
        const int taken =
            rbf_advance(s, t, w, rbf_encode(future_u, 0, RBF(INPUTS), sample), y, predicted);
        status = row ? status : taken;
        rbf_decode(predicted, y_hat);
        future_u = future_u ? future_u + RBF(INPUTS) : 0;
    }
    return status;
}

RBF_PUBLIC int rbf_predict(const rbf_state *s, const float *u, float *y_hat)
{
    return rbf_forecast(s, 1, u, 0, y_hat);
}
