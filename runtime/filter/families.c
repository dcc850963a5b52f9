// Follows runs of related particles through resampling, and estimates the log evidence's error from them.
#include "filter/families.h"

#include "filter/sums.h"

// How much more concentrated than at first the newer partition grows before another is made. More gives a
// longer lag, and fewer families to estimate from.
#define RENEWAL 0.03

static Partition even_partition(size_t particles) {
    Partition partition = {0};
    for (size_t i = 0; i <= FAMILIES; i++) partition.starts[i] = (uint32_t)(i * particles / FAMILIES);
    for (size_t i = 0; i < FAMILIES; i++)
        partition.shares[i] = (partition.starts[i + 1] - partition.starts[i]) / (double)particles;
    partition.drift = hn_concentration(&partition);
    return partition;
}

void hn_start_families(Families *families, size_t particles) {
    Partition even = even_partition(particles);
    *families = (Families){even, even, even, 0};
}

double hn_concentration(const Partition *partition) {
    double total = 0;
    for (size_t i = 0; i < FAMILIES; i++) total += partition->shares[i] * partition->shares[i];
    return total;
}

// What the steps since the partition was made have added to the variance of the log evidence.
static double variance_since(const Partition *partition) {
    double concentration = hn_concentration(partition);
    return (concentration - partition->drift) / fmax(1 - concentration, 1.0 / FAMILIES);
}

double hn_evidence_error(const Families *families) {
    return sqrt(fmax(families->settled_variance + variance_since(&families->older), 0));
}

// The first particle whose ancestor is not before `ancestor`.
static uint32_t first_heir(const uint32_t *ancestors, size_t count, uint32_t ancestor) {
    const uint32_t *at = ancestors;
    for (size_t half; count > 1; count -= half) {
        half = count / 2;
        at += at[half - 1] < ancestor ? half : 0;
    }
    return (uint32_t)(at - ancestors) + (*at < ancestor);
}

static void inherit(Partition *partition, const Swarm *swarm) {
    for (size_t i = 1; i <= FAMILIES; i++) {
        partition->starts[i] = first_heir(swarm->ancestors, swarm->count, partition->starts[i]);
        double share = (partition->starts[i] - partition->starts[i - 1]) / (double)swarm->count;
        partition->drift += (share - partition->shares[i - 1]) * (share - partition->shares[i - 1]);
        partition->shares[i - 1] = share;
    }
}

void hn_inherit_families(Families *families, const Swarm *swarm) {
    if (!swarm->was_resampled) return;
    if (swarm->plan->first_carried.count) inherit(&families->first, swarm);
    inherit(&families->older, swarm);
    inherit(&families->newer, swarm);
    Partition even = even_partition(swarm->count);
    if (hn_concentration(&families->newer) < even.drift + RENEWAL) return;
    families->settled_variance += variance_since(&families->older) - variance_since(&families->newer);
    families->older = families->newer, families->newer = even;
}

static void weigh(Partition *partition, const Swarm *swarm) {
    const uint32_t *starts = partition->starts;
    for (size_t i = 0; i < FAMILIES; i++)
        partition->shares[i] =
            hn_total_of(swarm->kernels, swarm->weights + starts[i], starts[i + 1] - starts[i]) /
            swarm->tally.total;
}

void hn_weigh_families(Families *families, const Swarm *swarm) {
    weigh(&families->older, swarm);
    weigh(&families->newer, swarm);
}

bool hn_families_fit(const Families *families, size_t particles) {
    const Partition *partitions[] = {&families->first, &families->older, &families->newer};
    for (size_t k = 0; k < HN_COUNT(partitions); k++)
        for (size_t i = 0; i < FAMILIES; i++)
            if (partitions[k]->starts[i] > partitions[k]->starts[i + 1] ||
                partitions[k]->starts[i + 1] > particles)
                return false;
    return true;
}
