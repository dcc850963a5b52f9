// The words of ops.h, for a vector of LANES doubles. The build supplies LANES.
#ifndef HN_KERNELS_VECTOR_H
#define HN_KERNELS_VECTOR_H

#include <stdbool.h>
#include <stddef.h>

#include "kernels/remainders.h"
#include "math/special.h"

#define INLINE static inline __attribute__((always_inline))

typedef double Vec __attribute__((vector_size(LANES * sizeof(double))));
typedef int64_t Mask __attribute__((vector_size(LANES * sizeof(double))));
typedef Vec Unaligned __attribute__((aligned(sizeof(double)), may_alias));

#define AT(pointer) (*(Unaligned *)(pointer))
#define ALL(x) ((double)(x) - (Vec){0})
#define WHERE(condition, yes, no) blend(condition, yes, no)
#define ABSOLUTE(x) ((Vec)((Mask)(x)&INT64_MAX))

INLINE Vec blend(Mask condition, Vec yes, Vec no) {
    return (Vec)(((Mask)yes & condition) | ((Mask)no & ~condition));
}

INLINE Mask first_lanes(size_t count) {
    static const double lanes[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return AT(lanes) < (double)(int)count;
}

INLINE double sum_lanes(Vec v) {
#if LANES == 8
    v += __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3);
#endif
#if LANES >= 4
    return (v[0] + v[2]) + (v[1] + v[3]);
#else
    return v[0] + v[1];
#endif
}

#define EACH_LANE(value)                                                \
    __extension__({                                                     \
        Vec each_;                                                      \
        for (int lane = 0; lane < LANES; lane++) each_[lane] = (value); \
        each_;                                                          \
    })
#define EACH(f, x) EACH_LANE(f((x)[lane]))
#define EACH3(f, x, y, z) EACH_LANE(f((x)[lane], (y)[lane], (z)[lane]))

#ifdef __x86_64__
// glibc's libmvec, by the names that the x86-64 vector ABI gives its functions.
#if LANES == 8
#define VECTOR_ABI "_ZGVeN8"
#elif LANES == 4
#define VECTOR_ABI "_ZGVdN4"
#else
#define VECTOR_ABI "_ZGVbN2"
#endif
#define UNARY_LIBM(X) \
    X(exp)            \
    X(expm1) X(log) X(log1p) X(log10) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(tanh) X(erf) X(erfc)
#define DECLARE(f) Vec vector_##f(Vec) __asm__(VECTOR_ABI "v_" #f) __attribute__((const));
UNARY_LIBM(DECLARE)
Vec vector_pow(Vec, Vec) __asm__(VECTOR_ABI "vv_pow") __attribute__((const));
Vec vector_atan2(Vec, Vec) __asm__(VECTOR_ABI "vv_atan2") __attribute__((const));
#define LIBM(f, x) vector_##f(x)
#define LIBM2(f, x, y) vector_##f(x, y)
#else
#define LIBM(f, x) EACH(f, x)
#define LIBM2(f, x, y) EACH_LANE(f((x)[lane], (y)[lane]))
#endif

// The library leaves its vector path for a result of 0, and impossible states make many of those.
INLINE Vec exponential(Vec x) {
    Mask vanishes = x < -746;
    return blend(vanishes, ALL(0), LIBM(exp, blend(vanishes, ALL(0), x)));
}

#define EXPONENTIAL(x) exponential(x)
#define GAMMA(f, x) vector_##f(x)

INLINE bool in_stirling_range(Vec x) {
    return sum_lanes(blend((x > 1e-100) & (x < 1e30), ALL(0), ALL(1))) == 0;
}

// Both gamma functions step up by 8 and use Stirling's series. The factors of x (x + 1) ... (x + 7) pair
// up as t, t + 6, t + 10 and t + 12, with t = x (x + 7).
INLINE Vec vector_lgamma(Vec x) {
    if (!in_stirling_range(x)) return EACH(hn_lgamma, x);
    Vec t = x * (x + 7), z = x + 8, r = 1 / z, s = r * r;
    Vec series = 1.0 / 1188 + s * (-691.0 / 360360 + s * (1.0 / 156));
    series = r * (1.0 / 12 + s * (-1.0 / 360 + s * (1.0 / 1260 + s * (-1.0 / 1680 + s * series))));
    Vec rising = (t * (t + 6)) * ((t + 10) * (t + 12));
    return (z - 0.5) * LIBM(log, z) - z + 0.91893853320467274178 + series - LIBM(log, rising);
}

INLINE Vec vector_digamma(Vec x) {
    if (!in_stirling_range(x)) return EACH(hn_digamma, x);
    Vec t = x * (x + 7), z = x + 8, r = 1 / z, s = r * r;
    Vec series = 1.0 / 132 + s * (-691.0 / 32760 + s * (1.0 / 12));
    series = s * (1.0 / 12 + s * (-1.0 / 120 + s * (1.0 / 252 + s * (-1.0 / 240 + s * series))));
    Vec low = t * (t + 6), high = (t + 10) * (t + 12);
    Vec steps = (2 * x + 7) * (((2 * t + 6) * high + (2 * t + 22) * low) / (low * high));
    return LIBM(log, z) - 0.5 * r - series - steps;
}

#endif
