// Random bits from Threefry, and uniform, normal and exponential draws from them.
#include "math/rng.h"

#include <Random123/threefry.h>

#ifdef __x86_64__
#define FOR_EACH_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

// Random123's authors know of no flaw in Threefry4x64 from 12 rounds up; 16 leaves a margin. It is only adds,
// rotations and exclusive ors, so it vectorises where Philox's wide products do not.
enum { ROUNDS = 16, BLOCKS = RNG_WORDS / 4, LANES = 8 };

void hn_rng_start(Rng *rng, uint64_t seed, uint64_t stream, uint64_t purpose) {
    *rng = (Rng){.seed = seed, .stream = stream, .purpose = purpose, .used = RNG_WORDS};
}

FOR_EACH_CPU static void encrypt_counters(Rng *rng) {
    threefry4x64_key_t key = {{rng->seed, rng->stream, rng->purpose, 0}};
    uint64_t first = rng->refills * BLOCKS;
    for (uint64_t i = 0; i < BLOCKS; i++) {
        threefry4x64_ctr_t counter = {{first + i, 0, 0, 0}}, block = threefry4x64_R(ROUNDS, counter, key);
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

// How many of the `wanted` words are ready, which is at least one.
static size_t words_ready(Rng *rng, size_t wanted) {
    if (rng->used >= RNG_WORDS) hn_rng_refill(rng);
    size_t left = RNG_WORDS - rng->used;
    return wanted < left ? wanted : left;
}

FOR_EACH_CPU static void units_from_words(size_t count, double *restrict out,
                                          const uint64_t *restrict words) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++) out[i + lane] = hn_unit_from_bits(words[i + lane]);
    for (; i < count; i++) out[i] = hn_unit_from_bits(words[i]);
}

void hn_fill_uniform(Rng *rng, size_t count, double *out) {
    for (size_t done = 0; done < count;) {
        size_t ready = words_ready(rng, count - done);
        units_from_words(ready, out + done, rng->words + rng->used);
        rng->used += ready;
        done += ready;
    }
}

static inline __attribute__((always_inline)) void
fill_from_ziggurat(Rng *rng, size_t count, double *out, const Ziggurat *ziggurat, double (*unit)(uint64_t),
                   double (*at_edge)(Rng *, size_t, double)) {
    for (const double *end = out + count; out < end;) {
        size_t ready = words_ready(rng, (size_t)(end - out)), i = 0, layer = 0;
        const uint64_t *words = rng->words + rng->used;
        for (; i < ready; i++) {
            layer = words[i] % ZIGGURAT_LAYERS;
            out[i] = unit(words[i]) * ziggurat->width[layer];
            if (__builtin_expect(fabs(out[i]) >= ziggurat->width[layer + 1], 0)) break;
        }
        rng->used += i;
        out += i;
        if (i == ready) continue;
        rng->used++;
        *out = at_edge(rng, layer, *out);
        out++;
    }
}

void hn_fill_normal(Rng *rng, size_t count, double *out) {
    fill_from_ziggurat(rng, count, out, &hn_normal_ziggurat, hn_signed_unit_from_bits, hn_normal_at_edge);
}

void hn_fill_exponential(Rng *rng, size_t count, double *out) {
    fill_from_ziggurat(rng, count, out, &hn_exponential_ziggurat, hn_unit_from_bits, hn_exponential_at_edge);
}
