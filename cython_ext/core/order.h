RBF_TINY rbf_real rbf_min(rbf_real a, rbf_real b) { return a < b ? a : b; }
RBF_TINY rbf_real rbf_max(rbf_real a, rbf_real b) { return a > b ? a : b; }
RBF_TINY rbf_real rbf_abs(rbf_real x) { return rbf_max(x, -x); }
RBF_TINY rbf_real rbf_clamp(rbf_real x, rbf_real bound) { return rbf_max(rbf_min(x, bound), -bound); }
