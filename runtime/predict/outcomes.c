// Tells outcomes from other variables, and what they are drawn from.
#include "predict/outcomes.h"

#include <math.h>
#include <string.h>

bool hn_is_outcome(const Variable *variable) {
    for (size_t k = 0; k < variable->factors.count; k++)
        if (variable->given.node || variable->factors.items[k]->kind == FACTOR_OBSERVED) return true;
    return false;
}

void hn_each_name(const Expr *expr, void (*visit)(void *user, const char *name), void *user) {
    if (expr->kind == EXPR_NAME) visit(user, expr->name);
    for (size_t i = 0; i < expr->items.count; i++) hn_each_name(expr->items.items[i], visit, user);
}

static void clear_if_named(void *wanted, const char *name) {
    const char **sought = wanted;
    if (*sought && strcmp(*sought, name) == 0) *sought = NULL;
}

static bool reads(const Expr *expr, const char *name) {
    hn_each_name(expr, clear_if_named, &name);
    return !name;
}

Law hn_predictive_law(Elaborator *e, const Factor *factor) {
    Law law = *factor->law;
    const Exprs *arguments = &factor->statement->value->items;
    if (!law.censored || arguments->count != 3) return law;
    if (reads(arguments->items[1], factor->variable->name)) law.floor = hn_real_value(e, -INFINITY);
    if (reads(arguments->items[2], factor->variable->name)) law.ceiling = hn_real_value(e, INFINITY);
    law.requirements.count = 0;  // one of them compares the bounds
    return law;
}
