// Random bits from Threefry, and uniform, normal and exponential draws from them.
#include "math/rng.h"

#include <Random123/threefry.h>

#ifdef __x86_64__
#define FOR_EACH_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

enum { BLOCKS = RNG_WORDS / 4 };

void hn_rng_start(Rng *rng, uint64_t seed, uint64_t stream, uint64_t purpose) {
    *rng = (Rng){.seed = seed, .stream = stream, .purpose = purpose, .used = RNG_WORDS};
}

FOR_EACH_CPU static void encrypt_counters(Rng *rng) {
    threefry4x64_key_t key = {{rng->seed, rng->stream, rng->purpose, 0}};
    uint64_t first = rng->refills * BLOCKS;
    for (uint64_t i = 0; i < BLOCKS; i++) {
        threefry4x64_ctr_t counter = {{first + i, 0, 0, 0}}, block = threefry4x64(counter, key);
        rng->words[i] = block.v[0];
        rng->words[i + BLOCKS] = block.v[1];
        rng->words[i + 2 * BLOCKS] = block.v[2];
        rng->words[i + 3 * BLOCKS] = block.v[3];
    }
}

void hn_rng_refill(Rng *rng) {
    encrypt_counters(rng);
    rng->refills++;
    rng->used = 0;
}

static double height_within(Rng *rng, const Ziggurat *ziggurat, size_t layer) {
    double bottom = ziggurat->height[layer];
    return bottom + hn_uniform(rng) * (ziggurat->height[layer + 1] - bottom);
}

// Marsaglia (1964), Technometrics 6(1).
static double normal_beyond(Rng *rng, double start) {
    for (;;) {
        double excess = hn_exponential(rng) / start;
        if (2 * hn_exponential(rng) > excess * excess) return start + excess;
    }
}

double hn_normal_at_edge(Rng *rng, size_t layer, double x) {
    if (layer == 0) return copysign(normal_beyond(rng, hn_normal_ziggurat.width[1]), x);
    return height_within(rng, &hn_normal_ziggurat, layer) < exp(-x * x / 2) ? x : hn_normal(rng);
}

double hn_exponential_at_edge(Rng *rng, size_t layer, double x) {
    if (layer == 0) return hn_exponential_ziggurat.width[1] + hn_exponential(rng);
    return height_within(rng, &hn_exponential_ziggurat, layer) < exp(-x) ? x : hn_exponential(rng);
}

void hn_fill_uniform(Rng *rng, size_t count, double *out) {
    for (size_t i = 0; i < count; i++) out[i] = hn_uniform(rng);
}

void hn_fill_normal(Rng *rng, size_t count, double *out) {
    for (size_t i = 0; i < count; i++) out[i] = hn_normal(rng);
}

void hn_fill_exponential(Rng *rng, size_t count, double *out) {
    for (size_t i = 0; i < count; i++) out[i] = hn_exponential(rng);
}
