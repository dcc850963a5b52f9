// Kernels that move and add up elements, and the table of all kernels for one instruction set.
#include "kernels/per_isa.h"
#include "kernels/vector.h"

// Calls `body` on each stretch of a strided map that lies in one run.
#define FOR_EACH_RUN(map, first, count, body)                                                         \
    do {                                                                                              \
        size_t row = (first) ? (first) / (map)->run : 0, skip = (first)-row * (map)->run;             \
        for (size_t done = 0, n; done < (count); done += n, row++, skip = 0) {                        \
            n = (map)->run - skip < (count)-done ? (map)->run - skip : (count)-done;                  \
            int64_t start = (map)->offset + (int64_t)row * (map)->jump + (int64_t)skip * (map)->step; \
            body;                                                                                     \
        }                                                                                             \
    } while (0)

INLINE void gather_run(double *out, const double *from, int64_t step, size_t count) {
    if (step == 1)
        for (size_t i = 0; i < count; i += LANES) AT(out + i) = AT(from + i);
    else if (step == 0)
        for (size_t i = 0; i < count; i += LANES) AT(out + i) = ALL(*from);
    else
        for (size_t i = 0; i < count; i++) out[i] = from[(int64_t)i * step];
}

static void gather(const Instruction *in, size_t first, size_t count) {
    const Map *map = in->detail;
    const double *from = in->operands[0];
    double *out = hn_result(in, first);
    if (map->table) {
        const int32_t *table = map->table + first;
        for (size_t i = 0; i < count; i += LANES) AT(out + i) = EACH_LANE(from[table[i + lane]]);
        return;
    }
    FOR_EACH_RUN(map, first, count, gather_run(out + done, from + start, map->step, n));
}

static void pick(const Instruction *in, size_t first, size_t count) {
    const double *from = in->operands[0], *index = hn_operand(in, 1, first);
    double *out = hn_result(in, first), extent = (double)*(const size_t *)in->detail;
    for (size_t i = 0; i < count; i++)
        out[i] = index[i] >= 0 && index[i] < extent ? from[(int64_t)index[i]] : NAN;
}

INLINE Vec term(const double *x, const double *y, bool is_product, size_t i) {
    if (is_product) return AT(x + i) * AT(y + i);
    return AT(x + i);
}

INLINE double add_up(const double *x, const double *y, bool is_product, size_t count) {
#define TERM(i) term(x, y, is_product, i)
    Vec total = {0};
    size_t i = 0;
    if (count >= 4 * LANES) {
        Vec second = {0}, third = {0}, fourth = {0};
        for (; i + 4 * LANES <= count; i += 4 * LANES) {
            total += TERM(i), second += TERM(i + LANES);
            third += TERM(i + 2 * LANES), fourth += TERM(i + 3 * LANES);
        }
        total = (total + second) + (third + fourth);
    }
    for (; i + LANES <= count; i += LANES) total += TERM(i);
    if (i < count) total += blend(first_lanes(count - i), TERM(i), ALL(0));
    return sum_lanes(total);
}

INLINE void scatter_run(double *out, const double *x, int64_t step, size_t count, bool adds) {
    size_t i = 0;
    if (step == 0 && adds) {
        *out += add_up(x, x, false, count);
        return;
    }
    if (step == 1)
        for (; i + LANES <= count; i += LANES) {
            Vec value = AT(x + i);
            if (adds) value += AT(out + i);
            AT(out + i) = value;
        }
    for (; i < count; i++) out[(int64_t)i * step] = adds ? out[(int64_t)i * step] + x[i] : x[i];
}

INLINE void scatter(const Instruction *in, size_t first, size_t count, bool adds) {
    const Map *map = in->detail;
    const double *x = hn_operand(in, 0, first);
    double *out = in->out;
    if (map->table) {
        const int32_t *table = map->table + first;
        for (size_t i = 0; i < count; i++) out[table[i]] = adds ? out[table[i]] + x[i] : x[i];
        return;
    }
    FOR_EACH_RUN(map, first, count, scatter_run(out + start, x + done, map->step, n, adds));
}

INLINE void sum(const Instruction *in, size_t first, size_t count, bool adds) {
    double total = add_up(hn_operand(in, 0, first), NULL, false, count);
    *in->out = adds ? *in->out + total : total;
}

INLINE void dot(const Instruction *in, size_t first, size_t count, bool adds) {
    double total = add_up(hn_operand(in, 0, first), hn_operand(in, 1, first), true, count);
    *in->out = adds ? *in->out + total : total;
}

#define STORING_AND_ADDING(f)                                                                          \
    static void f##_storing(const Instruction *in, size_t first, size_t n) { f(in, first, n, false); } \
    static void f##_adding(const Instruction *in, size_t first, size_t n) { f(in, first, n, true); }
STORING_AND_ADDING(scatter)
STORING_AND_ADDING(sum)
STORING_AND_ADDING(dot)

#define QUOTE_(word) #word
#define QUOTE(word) QUOTE_(word)

const Kernels PER_ISA(hn_kernels) = {
    .name = QUOTE(ISA),
    .elementwise = PER_ISA(hn_elementwise_kernels),
    .gather = gather,
    .pick = pick,
    .scatter = {scatter_storing, scatter_adding},
    .sum = {sum_storing, sum_adding},
    .dot = {dot_storing, dot_adding},
    .tape = PER_ISA(hn_run_tape),
};
