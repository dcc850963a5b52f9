// Random bits from Threefry, and uniform, normal and exponential draws from them.
#include "math/rng.h"

#include <Random123/threefry.h>

#include "math/batches.h"

// Random123's authors know of no flaw in Threefry4x64 from 12 rounds up; 16 leaves a margin. It is only adds,
// rotations and exclusive ors, so it vectorises where Philox's wide products do not.
enum { ROUNDS = 16, BLOCKS = RNG_WORDS / 4 };

void hn_rng_start(Rng *rng, uint64_t seed, uint64_t stream, uint64_t purpose) {
    *rng = (Rng){.seed = seed, .stream = stream, .purpose = purpose, .used = RNG_WORDS};
}

VECTORISED void encrypt_counters(Rng *rng) {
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

// Spends whole groups of words, as many as are ready up to `wanted`. Less than a group is thrown away.
INLINE const uint64_t *take_groups(Rng *rng, size_t wanted, size_t *groups) {
    if (rng->used > RNG_WORDS - GROUP) hn_rng_refill(rng);
    const uint64_t *words = rng->words + rng->used;
    size_t ready = RNG_WORDS - rng->used;
    *groups = hn_batch_size(wanted < ready ? wanted : ready) / GROUP;
    rng->used += *groups * GROUP;
    return words;
}

VECTORISED void make_units(size_t groups, double *restrict out, const uint64_t *restrict words) {
    for (size_t i = 0; i < groups * GROUP; i++) out[i] = hn_unit_from_bits(words[i]);
}

void hn_fill_uniform(Rng *rng, size_t count, double *out) {
    size_t done = 0;
    for (size_t groups; count - done >= GROUP; done += groups * GROUP) {
        const uint64_t *words = take_groups(rng, count - done, &groups);
        make_units(groups, out + done, words);
    }
    for (; done < count; done++) out[done] = hn_uniform(rng);
}

// Picks a point in (lowest, 1) times each layer's width, and marks those that are not under the next layer.
VECTORISED uint64_t pick_points(size_t groups, double *restrict out, uint64_t *restrict layers,
                                const uint64_t *restrict words, const double *restrict width, double lowest) {
    uint64_t at_edge = 0;
    for (size_t i = 0; i < groups * GROUP; i++) {
        uint64_t layer = layers[i] = words[i] % ZIGGURAT_LAYERS;
        double x = out[i] = (lowest + (1 - lowest) * hn_unit_from_bits(words[i])) * width[layer];
        at_edge |= (uint64_t)(fabs(x) >= width[layer + 1]) << i;
    }
    return at_edge;
}

// Returns how many it drew, which leaves less than a group.
INLINE size_t fill_from_ziggurat(Rng *rng, size_t count, double *out, const Ziggurat *ziggurat, double lowest,
                                 double (*settle)(Rng *, size_t, double)) {
    size_t done = 0;
    for (size_t groups; count - done >= GROUP; done += groups * GROUP) {
        const uint64_t *words = take_groups(rng, count - done, &groups);
        uint64_t layers[BATCH];  // settling may refill the words
        uint64_t at_edge = pick_points(groups, out + done, layers, words, ziggurat->width, lowest);
        while (at_edge) {
            size_t i = hn_take_mark(&at_edge);
            out[done + i] = settle(rng, layers[i], out[done + i]);
        }
    }
    return done;
}

void hn_fill_normal(Rng *rng, size_t count, double *out) {
    size_t done = fill_from_ziggurat(rng, count, out, &hn_normal_ziggurat, -1, hn_normal_at_edge);
    for (; done < count; done++) out[done] = hn_normal(rng);
}

void hn_fill_exponential(Rng *rng, size_t count, double *out) {
    size_t done = fill_from_ziggurat(rng, count, out, &hn_exponential_ziggurat, 0, hn_exponential_at_edge);
    for (; done < count; done++) out[done] = hn_exponential(rng);
}
