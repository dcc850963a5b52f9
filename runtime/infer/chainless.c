// Hands the results of a method without chains to the run's sink.
#include "infer/chainless.h"

const char *const hn_chainless_stats[1] = {"lp__"};

bool hn_report_progress(Run *run, double fraction) {
    const Sink *sink = run->sink;
    if (sink->progress && !run->interrupted && !sink->progress(sink->user, false, fraction))
        run->interrupted = run->report->interrupted = true;
    return !run->interrupted;
}

void hn_begin_draws(Run *run, size_t count) {
    const Sink *sink = run->sink;
    if ((sink->reserve && !sink->reserve(sink->user, count, run->context.error)) ||
        !sink->begin(sink->user, 0, &(Adaptation){.thin = 1}, run->context.error))
        hn_escape(&run->context);
}

void hn_give_draw(Run *run, double log_density, const double *row) {
    if (!run->sink->draw(run->sink->user, 0, &log_density, row, run->context.error)) hn_escape(&run->context);
}

Findings hn_no_findings(void) { return (Findings){.log_evidence = NAN, .log_evidence_se = NAN}; }

void hn_give_findings(Run *run, Findings findings) {
    const Sink *sink = run->sink;
    findings.warnings = run->context.warnings.items, findings.warning_count = run->context.warnings.count;
    if (sink->conclude && !sink->conclude(sink->user, &findings, run->context.error))
        hn_escape(&run->context);
}
