// The table of special functions.
#include "math/special_parts.h"

const Special hn_specials[] = {
    {"Phi", "Phi(x): the standard normal distribution function.", 1, hn_Phi},
    {"inv_Phi", "inv_Phi(p): the standard normal quantile.", 1, hn_inv_Phi},
    {"lbeta", "lbeta(a, b): the log of the beta function.", 2, hn_lbeta},
    {"lchoose", "lchoose(n, k): the log of the binomial coefficient.", 2, hn_lchoose},

    {"_log_Phi", "(x): log(Phi(x)).", 1, hn_log_Phi},
    {"_inv_log_Phi", "(log_p): the inverse of _log_Phi.", 1, hn_inv_log_Phi},
    {"_log_rising_excess", "(x, n): lgamma(x + n) - lgamma(x) - n log(x).", 2, hn_log_rising_excess},
    {"_log_poisson_peak", "(k): k log(k) - k - lgamma(k + 1), for k > 0.", 1, hn_log_poisson_peak},
};

const size_t hn_special_count = sizeof hn_specials / sizeof *hn_specials;
