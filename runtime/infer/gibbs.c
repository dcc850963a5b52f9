// Gibbs sampling: each iteration is one sweep of the target's updates. A user's proposal is such an update.
#include "infer/checkpoint.h"
#include "infer/walker.h"

enum { DEFAULT_WARMUP = 500, MOST_THIN = 1024 };

typedef struct {
    bool is_random;
    uint64_t sweeps;  // since the last draw
} Scan;

static void gibbs_open(Run *run) {
    const char *scan = run->options.scan ? run->options.scan : "systematic";
    bool is_random = strcmp(scan, "random") == 0;
    if (!run->target->sweep)
        hn_error(run->context.error, HUNCH_BAD_OPTION, "this target has no conditionals to sample from");
    else if (!is_random && strcmp(scan, "systematic") != 0)
        hn_error(run->context.error, HUNCH_BAD_OPTION,
                 "there is no scan '%s'; choose from systematic, random", scan);
    else {
        for (size_t i = 0; i < run->options.chains; i++) {
            Scan *state = run->chains[i].state = hn_run_alloc(run, 1, sizeof *state);
            state->is_random = is_random;
        }
        return;
    }
    hn_escape(&run->context);
}

static double sweep(Chain *chain, bool tunes) {
    const Target *target = chain->run->target;
    const Scan *scan = chain->state;
    SweepReport report =
        target->sweep(chain->work, chain->position, &chain->rng, (SweepOptions){scan->is_random, tunes});
    chain->counts.evaluations += 1 + (uint64_t)(report.cost / hn_evaluation_cost(target));
    return report.acceptance;
}

static void warm_up_chain(Chain *chain) {
    Run *run = chain->run;
    for (uint64_t i = 0; i < run->stage.warmup && !hn_warmup_is_interrupted(chain); i++) {
        if (chain->worker == 0) run->warmup_fraction = (double)i / (double)run->stage.warmup;
        sweep(chain, true);
    }
}

static void gibbs_warm_up(Run *run) {
    run->stage.warmup = run->options.warmup < 0 ? DEFAULT_WARMUP : (uint64_t)run->options.warmup;
    hn_each_chain(run, warm_up_chain);
}

// Only a sweep that ends in a draw needs the joint density.
static double take_sweep(Chain *chain) {
    Scan *scan = chain->state;
    double acceptance = sweep(chain, false);
    if (++scan->sweeps < chain->run->stage.thin) return acceptance;
    scan->sweeps = 0;
    chain->stats[0] = hn_chain_density(chain, chain->position, NULL);
    return acceptance;
}

static void gibbs_step(Chain *chain) { take_sweep(chain); }

static void proposal_step(Chain *chain) { chain->stats[1] = take_sweep(chain); }

static void gibbs_archive(Chain *chain, Archive *archive) {
    hn_archive_numbers(archive, chain->run->target->dimension, chain->position);
}

static const char *const stat_names[] = {"lp__"};

const Backend hn_gibbs = {
    .info = {.name = "gibbs",
             .stat_names = stat_names,
             .stat_count = HN_COUNT(stat_names),
             .is_gradient_free = true},
    .takes = TAKES_SCAN | TAKES_BLOCKS,
    .most_thin = MOST_THIN,
    .open = gibbs_open,
    .warm_up = gibbs_warm_up,
    .step = gibbs_step,
    .archive = gibbs_archive,
};

const Backend hn_mh_with_proposal = {
    .info = {.name = "mh",
             .stat_names = hn_mh_stat_names,
             .stat_count = HN_COUNT(hn_mh_stat_names),
             .is_gradient_free = true},
    .takes = TAKES_PROPOSAL,
    .most_thin = MOST_THIN,
    .open = gibbs_open,
    .warm_up = gibbs_warm_up,
    .step = proposal_step,
    .archive = gibbs_archive,
};
