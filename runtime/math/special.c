// The table of special functions.
#include "math/special_parts.h"

const Special hn_specials[] = {
    {"inv_Phi", "inv_Phi(p): the standard normal quantile.", 1, hn_inv_Phi},
    {"lbeta", "lbeta(a, b): the log of the beta function.", 2, hn_lbeta},
    {"lchoose", "lchoose(n, k): the log of the binomial coefficient.", 2, hn_lchoose},
    {"log_bessel_i", "log_bessel_i(order, x): the log of the modified Bessel function of the first kind.", 2,
     hn_log_bessel_i},

    {"_log_Phi", "(x): log(Phi(x)).", 1, hn_log_Phi},
    {"_inv_log_Phi", "(log_p): the inverse of _log_Phi.", 1, hn_inv_log_Phi},
    {"_log_vmf_peak", "(p, kappa): the log density of a von Mises-Fisher at its mode.", 2, hn_log_vmf_peak},
    {"_log_radial_moment", "(n, t): the log of the integral over r > 0 of r^n exp(r t - r^2 / 2).", 2,
     hn_log_radial_moment},

    // Logs of tails: the upper one if `upper` is 1. Where a point comes with its log, the log has the slope.
    {"_log_beta_tail", "(a, b, odds, log_odds, upper)", 5, hn_log_beta_tail},
    {"_log_gamma_tail", "(a, x, log_x, upper)", 4, hn_log_gamma_tail},
    {"_log_student_cdf", "(nu, z)", 2, hn_log_student_cdf},
    {"_log_beta_binomial_tail", "(a, b, n, k, upper)", 5, hn_log_beta_binomial_tail},
    {"_log_polar_tail", "(p, kappa, angle, upper): of the angle between a von Mises-Fisher and its mode.", 4,
     hn_log_polar_tail},
    {"_log_von_mises_tail", "(mu, kappa, angle, upper): on (-pi, pi].", 4, hn_log_von_mises_tail},

    // Their inverses.
    {"_beta_logit_quantile", "(a, b, log_p, upper)", 4, hn_beta_logit_quantile},
    {"_gamma_log_quantile", "(a, log_p, upper)", 3, hn_gamma_log_quantile},
    {"_binomial_quantile", "(n, log_odds, log_p, upper)", 4, hn_binomial_quantile},
    {"_poisson_quantile", "(log_rate, log_p, upper)", 3, hn_poisson_quantile},
    {"_neg_binomial_quantile", "(phi, log_mu, log_p, upper)", 4, hn_neg_binomial_quantile},
    {"_beta_binomial_quantile", "(a, b, n, log_p, upper)", 5, hn_beta_binomial_quantile},
    {"_polar_quantile", "(p, kappa, log_p, upper)", 4, hn_polar_quantile},
    {"_von_mises_quantile", "(mu, kappa, log_p, upper)", 4, hn_von_mises_quantile},
};

const size_t hn_special_count = sizeof hn_specials / sizeof *hn_specials;
