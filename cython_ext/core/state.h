/* What a running model remembers between samples, and the scratch space of one sample. */

/* A status is 0, or a sum of these. */
#define RBF_WARMING_UP 1   /* the lags are not yet full, so the prediction is a rough guess */
#define RBF_MISSING 2      /* a missing input was held, or a missing output was bridged */
#define RBF_OUTLIER 4      /* the residual is far larger than it has lately been */
#define RBF_OUT_OF_RANGE 8 /* a signal is outside the range seen in training */
#define RBF_DRIFT 16       /* the model as trained no longer fits the plant */

/* Places in the table of rates. */
enum { RBF_RECOVERY, RBF_WEIGHT_RATE, RBF_GAIN_RATE, RBF_UNIT_RATE };

/* All that a forecast starts from. */
typedef struct {
    RBF_ARRAY(rbf_real, lags, RBF(LAGS)); /* each input, then each output, newest first */
#if RBF_HAS(MEMORY)
    RBF_ARRAY(rbf_real, memory, RBF(MEMORY)); /* past residuals, then the hidden state */
#endif
#if RBF_HAS(INTEGRATORS)
    RBF_ARRAY(rbf_value, level, RBF(OUTPUTS)); /* the last value of an integrating output */
#endif
#if RBF_HAS(HOST)
    int slack;                                          /* free places before the lags */
    RBF_ARRAY(rbf_real, memory_room, RBF(MEMORY_ROOM)); /* the signals' taps, then the memory */
#endif
    int seen; /* samples so far, counted until warm-up is over */
} rbf_track;

/* The intermediate results of one sample, on scaled signals. */
typedef struct {
    RBF_ARRAY(rbf_real, v, RBF(TAPS));
#if RBF_HAS(HOST)
    int in_place; /* v is the lags themselves, and tap k is v[sources[k]] */
#endif
#if RBF_HAS(Z_ROOM)
    RBF_ARRAY(rbf_real, z, RBF(Z_ROOM));
#endif
    RBF_ARRAY(rbf_real, rows, RBF(ROW_ROOM)); /* [y_hat(t), s(t+1)] */
    RBF_ARRAY(rbf_real, measured, RBF(OUTPUTS));
    RBF_ARRAY(rbf_real, error, RBF(OUTPUTS));
#if RBF_HAS(UNITS)
    RBF_ARRAY(rbf_real, sums, RBF(ROWS));
#endif
#if RBF_HAS(NARROW)
    RBF_ARRAY(int16_t, narrow, RBF(NARROW)); /* z in 16 bits */
#endif
#if RBF_HAS(FACTORS)
    RBF_ARRAY(rbf_real, factors, RBF(FACTORS)); /* noise terms, or the start-up regressors */
#endif
#if RBF_HAS(LEARNT)
    RBF_ARRAY(rbf_real, psi, RBF(REGRESSORS)); /* [phi, 1, input taps] */
    RBF_ARRAY(rbf_real, steps, RBF(OUTPUTS));
    RBF_ARRAY(rbf_real, trained, RBF(TWIN_ROWS)); /* errors of the trained model, then the probes */
#endif
#if RBF_HAS(GAINS)
    RBF_ARRAY(rbf_real, gains, RBF(GAINS));
#endif
#if RBF_HAS(COVARIANCE)
    RBF_ARRAY(rbf_real, direction, RBF(REGRESSORS));
#endif
#if RBF_HAS(SHIFTS)
    RBF_ARRAY(rbf_real, distances, RBF(UNITS));
#endif
} rbf_work;

typedef struct {
#if RBF_HAS(HOST)
    rbf_model model;
    rbf_work work;
    rbf_track spare;
#endif
    rbf_track track;
    RBF_ARRAY(rbf_real, recent_error, RBF(OUTPUTS));  /* mean size of the last 32 residuals */
    RBF_ARRAY(rbf_real, trained_error, RBF(OUTPUTS)); /* the trained model's, over longer */
    rbf_real doubt; /* 1 or more while the lags hold a spike or a missing value */
#if RBF_HAS(LEARNT)
    /* Changes from the trained model; zero is the model as trained. In order: weights on psi for
     * each output, a gain and an offset for each input, shifts of centres, stretches of widths. */
    RBF_ARRAY(rbf_real, learnt, RBF(LEARNT));
    RBF_ARRAY(rbf_real, kept, RBF(LEARNT));           /* as they were when an input last moved */
    RBF_ARRAY(rbf_real, adapted_error, RBF(OUTPUTS)); /* like trained_error, with the changes */
    RBF_ARRAY(rbf_real, places, RBF(PLACES)); /* each input smoothed, and where it last stood */
    unsigned still;                           /* samples since an input last moved */
    unsigned rollbacks;
    int learning; /* set it to 0 to keep what was learnt and learn no more */
#endif
#if RBF_HAS(TWIN_MEMORY)
    RBF_ARRAY(rbf_real, twins, RBF(TWIN_MEMORY)); /* the memory of the trained model and probes */
#endif
#if RBF_HAS(COVARIANCE)
    RBF_ARRAY(rbf_real, covariance, RBF(COVARIANCE));
#endif
} rbf_state;

#if RBF_HAS(TWINS)
RBF_INLINE rbf_real *rbf_twin_memory(rbf_state *s, int twin)
{
#if RBF_HAS(TWIN_MEMORY)
    return s->twins + twin * RBF(MEMORY);
#else
    (void)twin;
    return s->track.lags; /* never read */
#endif
}
#endif
