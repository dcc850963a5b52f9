// Dense linear algebra: vector loops for small matrices, and OpenBLAS, loaded on demand, for large ones.
#include "math/linalg.h"

#include <dlfcn.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/inline.h"

#include "base/context.h"

// ---- OpenBLAS ----

// Fortran takes everything by address, and then the length of each character argument.
typedef const char *Flag;
typedef const int *Size;
typedef const double *In;

struct Blas {
    void *library;
    void (*dgemm)(Flag, Flag, Size, Size, Size, In, In, Size, In, Size, In, double *, Size, size_t, size_t);
    void (*dgemv)(Flag, Size, Size, In, In, Size, In, Size, In, double *, Size, size_t);
    void (*dtrsm)(Flag, Flag, Flag, Flag, Size, Size, In, In, Size, double *, Size, size_t, size_t, size_t,
                  size_t);
    void (*dpotrf)(Flag, Size, double *, Size, int *, size_t);
    void (*dgetrf)(Size, Size, double *, Size, int *, int *);
    void (*dgetrs)(Flag, Size, Size, In, Size, Size, double *, Size, int *, size_t);
    void (*dsyevd)(Flag, Flag, Size, double *, Size, double *, double *, Size, int *, Size, int *, size_t,
                   size_t);
    void (*dgeqrf)(Size, Size, double *, Size, double *, double *, Size, int *);
};

#define INT(size) (&(const int){(int)(size)})
#define BIND(blas, routine) ((blas)->routine = dlsym((blas)->library, #routine "_"))

enum { QR_BLOCK = 32, MOST_QL_SWEEPS = 60 };
static const double one = 1, zero = 0;

Blas *hn_blas_open(hunch_error *error) {
    Blas *blas = hn_allocate(1, sizeof *blas);
    if (!blas) {
        hn_no_memory(error);
        return NULL;
    }
    // It stays loaded, so that a host which compiles many models pays once.
    blas->library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (blas->library && BIND(blas, dgemm) && BIND(blas, dgemv) && BIND(blas, dtrsm) && BIND(blas, dpotrf) &&
        BIND(blas, dgetrf) && BIND(blas, dgetrs) && BIND(blas, dsyevd) && BIND(blas, dgeqrf))
        return blas;
    hn_error(error, HUNCH_BAD_INPUT, "cannot load OpenBLAS: %s", dlerror());
    hn_blas_close(blas);
    return NULL;
}

void hn_blas_close(Blas *blas) {
    if (blas && blas->library) dlclose(blas->library);
    free(blas);
}

// Whether to hand over a job of about a * b * c operations. No size is then 0, which BLAS would reject.
static bool pays(const Blas *blas, size_t a, size_t b, size_t c) {
    const double least = (double)HN_BLAS_WORTH_FROM * HN_BLAS_WORTH_FROM * HN_BLAS_WORTH_FROM / 8;
    return blas && (a | b | c) <= INT_MAX && (double)a * (double)b * (double)c >= least;
}

// ---- Loops along columns ----

typedef double Quad __attribute__((vector_size(32), aligned(8), may_alias));
#define QUAD(pointer) (*(Quad *)(pointer))

INLINE double dot(size_t n, const double *x, const double *y) {
    Quad even = {0}, odd = {0};
    size_t i = 0;
    for (; i + 8 <= n; i += 8) {
        even += QUAD(x + i) * QUAD(y + i);
        odd += QUAD(x + i + 4) * QUAD(y + i + 4);
    }
    even += odd;
    double sum = (even[0] + even[2]) + (even[1] + even[3]);
    for (; i < n; i++) sum += x[i] * y[i];
    return sum;
}

INLINE void add_multiple(size_t n, double factor, const double *x, double *y) {
    size_t i = 0;
    for (; i + 4 <= n; i += 4) QUAD(y + i) += factor * QUAD(x + i);
    for (; i < n; i++) y[i] += factor * x[i];
}

INLINE void divide(size_t n, double *x, double divisor) {
    size_t i = 0;
    for (; i + 4 <= n; i += 4) QUAD(x + i) /= divisor;
    for (; i < n; i++) x[i] /= divisor;
}

// Columns of A that lie `lead` apart, with weights that lie `stride` apart. A second result, whose weights
// lie `twin` on, shares the loads of A.
typedef struct {
    const double *A;
    size_t lead, count;
    const double *weights;
    size_t stride, twin;
} Combination;

// y := (y - A w) * scale if it `subtracts`, and otherwise A w, for one or two `columns` of `rows` each.
typedef struct {
    size_t rows, columns;
    bool subtracts;
    double scale, *y;
} Result;

// The last quad steps back to end with the rows, so there is no tail. All are read before any is written.
INLINE void combine_quads(Combination c, size_t first, size_t end, size_t quads, Result r) {
    Quad sums[10] = {{0}};
#define ROW(s) ((s) / r.columns + 1 < quads ? first + 4 * ((s) / r.columns) : end - 4)
#define EACH_SUM(s) _Pragma("GCC unroll 10") for (size_t s = 0; (s) < quads * r.columns; (s)++)
    for (size_t p = 0; p < c.count; p++)
        EACH_SUM(s)
        sums[s] += c.weights[p * c.stride + s % r.columns * c.twin] * QUAD(c.A + p * c.lead + ROW(s));
    if (r.subtracts) EACH_SUM(s) sums[s] = (QUAD(r.y + s % r.columns * r.rows + ROW(s)) - sums[s]) * r.scale;
    EACH_SUM(s) QUAD(r.y + s % r.columns * r.rows + ROW(s)) = sums[s];
}

// Fewer than four rows take one column only.
INLINE void combine_into(Combination c, Result r) {
    size_t i = 0;
    for (; r.rows - i > 20; i += 16) combine_quads(c, i, i + 16, 4, r);
    switch (r.rows < 4 ? 0 : (r.rows - i + 3) / 4) {
    case 5: combine_quads(c, i, r.rows, 5, r); break;
    case 4: combine_quads(c, i, r.rows, 4, r); break;
    case 3: combine_quads(c, i, r.rows, 3, r); break;
    case 2: combine_quads(c, i, r.rows, 2, r); break;
    case 1: combine_quads(c, i, r.rows, 1, r); break;
    default:
        for (; i < r.rows; i++) {
            double sum = 0;
            for (size_t p = 0; p < c.count; p++) sum += c.weights[p * c.stride] * c.A[p * c.lead + i];
            r.y[i] = r.subtracts ? (r.y[i] - sum) * r.scale : sum;
        }
    }
}

INLINE void combine(size_t rows, Combination c, bool subtracts, double scale, double *y) {
    combine_into(c, (Result){rows, 1, subtracts, scale, y});
}

INLINE void swap_strided(size_t n, double *x, double *y, size_t stride) {
    for (size_t i = 0; i < n * stride; i += stride) {
        double kept = x[i];
        x[i] = y[i];
        y[i] = kept;
    }
}

// ---- Products and triangular factors ----

CLONED static void small_gemm(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k,
                              const double *A, const double *B, double *C) {
    enum { MOST_FLIPPED = HN_BLAS_WORTH_FROM * HN_BLAS_WORTH_FROM };
    double flipped[MOST_FLIPPED];
    size_t stride = transpose_b ? n : 1;
    if (transpose_a && n > 2 && m * k <= MOST_FLIPPED) {  // short dot products are slow
        for (size_t i = 0; i < m; i++)
            for (size_t p = 0; p < k; p++) flipped[i + m * p] = A[p + k * i];
        A = flipped, transpose_a = false;
    }
    size_t j = 0, twin = transpose_b ? 1 : k;
    for (; !transpose_a && m >= 4 && j + 2 <= n; j += 2, C += 2 * m)
        combine_into((Combination){A, m, k, B + j * twin, stride, twin}, (Result){m, 2, .y = C});
    for (; j < n; j++, C += m) {
        const double *b = B + j * twin;
        if (stride == 1 && (transpose_a || m == 1))
            for (size_t i = 0; i < m; i++) C[i] = dot(k, A + i * k, b);
        else if (transpose_a)
            for (size_t i = 0; i < m; i++)
                combine(1, (Combination){A + i * k, 1, k, b, .stride = stride}, false, 1, C + i);
        else
            combine(m, (Combination){A, m, k, b, .stride = stride}, false, 1, C);
    }
}

void hn_gemm(const Blas *blas, bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k,
             const double *A, const double *B, double *C) {
    Flag op_a = transpose_a ? "T" : "N", op_b = transpose_b ? "T" : "N";
    size_t a_rows = transpose_a ? k : m, a_columns = transpose_a ? m : k;
    if (!pays(blas, m, n, k)) {
        small_gemm(transpose_a, transpose_b, m, n, k, A, B, C);
    } else if (n == 1) {
        memset(C, 0, m * sizeof *C);  // some kernels would keep an old NaN if asked to scale C by 0
        blas->dgemv(op_a, INT(a_rows), INT(a_columns), &one, A, INT(a_rows), B, INT(1), &one, C, INT(1), 1);
    } else {
        blas->dgemm(op_a, op_b, INT(m), INT(n), INT(k), &one, A, INT(a_rows), B, INT(transpose_b ? n : k),
                    &zero, C, INT(m), 1, 1);
    }
}

CLONED static void small_cholesky(size_t n, double *A) {
    for (size_t j = 0; j < n; j++) {
        double square = A[j * n + j];
        for (size_t p = 0; p < j; p++) square -= A[p * n + j] * A[p * n + j];
        A[j * n + j] = sqrt(square);
        double scale = A[j * n + j] * (1 / square);  // so that the division need not wait for the root
        combine(n - j - 1, (Combination){A + j + 1, n, j, A + j, .stride = n}, true, scale,
                A + j * n + j + 1);
    }
}

bool hn_cholesky(const Blas *blas, size_t n, double *A) {
    int failed = 0;
    if (pays(blas, n, n, n))
        blas->dpotrf("L", INT(n), A, INT(n), &failed, 1);
    else
        small_cholesky(n, A);
    for (size_t j = 0; j < n; j++) {
        for (size_t i = j + 1; i < n; i++) A[i * n + j] = 0;
        failed |= !(A[j * n + j] > 0 && isfinite(A[j * n + j]));
    }
    return !failed;
}

// In these solves, each column waits only for the one before it, which therefore comes last in its sum.
typedef struct {
    size_t n;
    const double *diagonal;  // the first that is needed
    ptrdiff_t next,
        previous;  // from an element of L to that of the next column solved, and of the one before
    ptrdiff_t direction;
} Substitution;

enum { MOST_KEPT_ORDER = HN_BLAS_WORTH_FROM };

// The results are kept apart too: a quad that overlaps its neighbour could not be read back without a stall.
INLINE void substitute_quads(Substitution s, size_t rows, size_t first, size_t end, size_t quads, double *x) {
    Quad kept[MOST_KEPT_ORDER * 5];
    const Result r = {.columns = 1};
    for (size_t j = 0; j < s.n; j++, s.diagonal += s.next, x += s.direction * (ptrdiff_t)rows) {
        Quad sums[5];
        const double *weight = s.diagonal + (ptrdiff_t)j * s.previous, scale = 1 / *s.diagonal;
        EACH_SUM(q) sums[q] = QUAD(x + ROW(q));
        for (size_t p = 0; p < j; p++, weight -= s.previous)
            EACH_SUM(q) sums[q] -= *weight * kept[p * quads + q];
        EACH_SUM(q) QUAD(x + ROW(q)) = kept[j * quads + q] = sums[q] * scale;
    }
}

INLINE void substitute_row(Substitution s, size_t rows, double *x) {
    ptrdiff_t step = s.direction * (ptrdiff_t)rows;
    for (size_t j = 0; j < s.n; j++, s.diagonal += s.next) {
        const double *weight = s.diagonal + (ptrdiff_t)j * s.previous, scale = 1 / *s.diagonal;
        double *solved = x, sum = x[(ptrdiff_t)j * step];
        for (size_t p = 0; p < j; p++, weight -= s.previous, solved += step) sum -= *weight * *solved;
        *solved = sum * scale;
    }
}

INLINE void substitute(bool transposed, size_t rows, size_t n, const double *L, double *X) {
    ptrdiff_t order = (ptrdiff_t)n;
    Substitution s = transposed ? (Substitution){n, L, order + 1, -order, 1}
                                : (Substitution){n, L + n * n - 1, -order - 1, 1, -1};
    if (!transposed) X += (n - 1) * rows;
    size_t i = 0;
    for (; rows - i > 20; i += 16) substitute_quads(s, rows, i, i + 16, 4, X);
    switch (rows < 4 ? 0 : (rows - i + 3) / 4) {
    case 5: substitute_quads(s, rows, i, rows, 5, X); break;
    case 4: substitute_quads(s, rows, i, rows, 4, X); break;
    case 3: substitute_quads(s, rows, i, rows, 3, X); break;
    case 2: substitute_quads(s, rows, i, rows, 2, X); break;
    case 1: substitute_quads(s, rows, i, rows, 1, X); break;
    default:
        for (; i < rows; i++) substitute_row(s, rows, X + i);
    }
}

CLONED static void small_solve_rows(bool transposed, size_t rows, size_t n, const double *L, double *X) {
    if (n && n <= (rows == 1 ? MOST_KEPT_ORDER / 4 : MOST_KEPT_ORDER)) {
        substitute(transposed, rows, n, L, X);
        return;
    }
    for (size_t step = 0; step < n; step++) {
        size_t j = transposed ? step : n - 1 - step;
        double *x = X + j * rows;
        const double *diagonal = L + j * n + j;
        if (rows == 1 && transposed)  // down L's columns, where a lone row still fills the lanes
            *x /= *diagonal, add_multiple(n - 1 - j, -*x, diagonal + 1, x + 1);
        else if (rows == 1)
            *x = (*x - dot(step, diagonal + 1, x + 1)) / *diagonal;
        else
            combine(rows,
                    transposed ? (Combination){X, rows, step, L + j, .stride = n}
                               : (Combination){x + rows, rows, step, diagonal + 1, .stride = 1},
                    true, 1 / *diagonal, x);
    }
}

void hn_solve_rows(const Blas *blas, bool transposed, size_t rows, size_t n, const double *L, double *X) {
    if (rows > 1 && pays(blas, rows, n, n))
        blas->dtrsm("R", "L", transposed ? "T" : "N", "N", INT(rows), INT(n), &one, L, INT(n), X, INT(rows),
                    1, 1, 1, 1);
    else
        small_solve_rows(transposed, rows, n, L, X);
}

CLONED static void small_lu(size_t n, double *A, int *pivots) {
    for (size_t j = 0; j < n; j++) {
        double *column = A + j * n;
        size_t pivot = j;
        for (size_t i = j + 1; i < n; i++)
            if (fabs(column[i]) > fabs(column[pivot])) pivot = i;
        pivots[j] = (int)pivot + 1;
        swap_strided(n, A + j, A + pivot, n);
        if (column[j] != 0) divide(n - j - 1, column + j + 1, column[j]);
        for (size_t k = j + 1; k < n; k++)
            add_multiple(n - j - 1, -A[k * n + j], column + j + 1, A + k * n + j + 1);
    }
}

bool hn_lu(const Blas *blas, size_t n, double *A, int *pivots) {
    int failed = 0;
    if (pays(blas, n, n, n))
        blas->dgetrf(INT(n), INT(n), A, INT(n), pivots, &failed);
    else
        small_lu(n, A, pivots);
    for (size_t j = 0; j < n; j++) failed |= A[j * n + j] == 0 || !isfinite(A[j * n + j]);
    return !failed;
}

CLONED static void small_lu_solve(size_t n, const double *LU, const int *pivots, double *b) {
    for (size_t j = 0; j < n; j++) swap_strided(1, b + j, b + pivots[j] - 1, 1);
    for (size_t j = 0; j < n; j++) add_multiple(n - j - 1, -b[j], LU + j * n + j + 1, b + j + 1);
    for (size_t j = n; j-- > 0;) {
        b[j] /= LU[j * n + j];
        add_multiple(j, -b[j], LU + j * n, b);
    }
}

void hn_lu_solve(const Blas *blas, size_t n, const double *LU, const int *pivots, size_t columns, double *B) {
    if (pays(blas, n, n, columns))
        blas->dgetrs("N", INT(n), INT(columns), LU, INT(n), pivots, B, INT(n), &(int){0}, 1);
    else
        for (size_t j = 0; j < columns; j++) small_lu_solve(n, LU, pivots, B + j * n);
}

// ---- Orthogonal factors: Golub and Van Loan, Matrix Computations, chapters 5 and 8 ----

INLINE double norm(size_t n, const double *x) {
    double squares = dot(n, x, x), length = 0;
    if (squares > 1e-280 && squares < 1e280) return sqrt(squares);
    for (size_t i = 0; i < n; i++) length = hypot(length, x[i]);
    return length;
}

// Turns x into v, with v[0] = 1, such that I - weight v v' takes x to (*head, 0, ...). Returns the weight.
INLINE double make_reflection(size_t n, double *x, double *head) {
    double first = x[0], rest = norm(n - 1, x + 1);
    x[0] = 1;
    *head = rest == 0 ? first : -copysign(hypot(first, rest), first);
    if (rest == 0) return 0;
    divide(n - 1, x + 1, first - *head);
    return (*head - first) / *head;
}

INLINE void reflect_columns(size_t rows, size_t count, double weight, const double *v, double *A,
                            size_t lead) {
    for (size_t j = 0; j < count; j++)
        add_multiple(rows, -weight * dot(rows, v, A + j * lead), v, A + j * lead);
}

CLONED static void small_qr(size_t rows, size_t columns, double *A) {
    for (size_t j = 0; j < columns && j < rows; j++) {
        double *v = A + j * rows + j, head, weight = make_reflection(rows - j, v, &head);
        if (j + 1 < columns) reflect_columns(rows - j, columns - j - 1, weight, v, v + rows, rows);
        v[0] = head;
    }
}

size_t hn_qr_triangle_scratch(size_t columns) { return (1 + QR_BLOCK) * columns; }

void hn_qr_triangle(const Blas *blas, size_t rows, size_t columns, double *A, double *scratch) {
    if (columns >= HN_BLAS_WORTH_FROM && pays(blas, rows, columns, QR_BLOCK * columns))
        blas->dgeqrf(INT(rows), INT(columns), A, INT(rows), scratch, scratch + columns,
                     INT(QR_BLOCK * columns), &(int){0});
    else
        small_qr(rows, columns, A);
}

// Replaces a symmetric A by the Q for which Q' A Q is tridiagonal. `scratch` holds 2 n.
INLINE void tridiagonalise(size_t n, double *A, double *diagonal, double *beside, double *scratch) {
    double *weights = scratch, *w = scratch + n;
    for (size_t k = 0; k + 1 < n; k++) {
        size_t m = n - k - 1;
        double *v = A + k * n + k + 1, *block = v + n;
        weights[k] = make_reflection(m, v, &beside[k]);
        memset(w, 0, m * sizeof *w);
        combine(m, (Combination){block, n, m, v, .stride = 1}, true, -weights[k], w);
        add_multiple(m, -weights[k] / 2 * dot(m, w, v), v, w);
        for (size_t j = 0; j < m; j++) {
            add_multiple(m, -w[j], v, block + j * n);
            add_multiple(m, -v[j], w, block + j * n);
        }
    }
    for (size_t k = n; k-- > 0;) {
        double *corner = A + k * n + k;
        diagonal[k] = *corner;
        for (size_t i = 0; i < n - k; i++) corner[i] = corner[i * n] = i == 0;
        if (k > 0) reflect_columns(n - k, n - k, weights[k - 1], corner - n, corner, n);
    }
}

INLINE void rotate(size_t n, double *x, double *y, double cosine, double sine) {
    size_t i = 0;
    for (; i + 4 <= n; i += 4) {
        Quad a = QUAD(x + i), b = QUAD(y + i);
        QUAD(x + i) = cosine * a - sine * b;
        QUAD(y + i) = sine * a + cosine * b;
    }
    for (; i < n; i++) {
        double a = x[i], b = y[i];
        x[i] = cosine * a - sine * b;
        y[i] = sine * a + cosine * b;
    }
}

// One implicit QL step with Wilkinson's shift on rows top..bottom, chasing the bulge upwards.
INLINE void ql_sweep(size_t n, size_t top, size_t bottom, double *diagonal, double *beside, double *Q) {
    double gap = (diagonal[top + 1] - diagonal[top]) / (2 * beside[top]);
    double shift = diagonal[top] - beside[top] / (gap + copysign(sqrt(gap * gap + 1), gap));
    double lead = diagonal[bottom] - shift, sine = 1, cosine = 1, moved = 0;
    for (size_t i = bottom; i-- > top;) {
        double bulge = sine * beside[i], kept = cosine * beside[i];
        double radius = norm(2, (const double[]){bulge, lead});
        beside[i + 1] = radius;
        sine = radius == 0 ? 0 : bulge / radius;
        cosine = radius == 0 ? 1 : lead / radius;
        double below = diagonal[i + 1] - moved, mixed = (diagonal[i] - below) * sine + 2 * cosine * kept;
        moved = sine * mixed;
        diagonal[i + 1] = below + moved;
        lead = cosine * mixed - kept;
        rotate(n, Q + i * n, Q + (i + 1) * n, cosine, sine);
    }
    diagonal[top] -= moved;
    beside[top] = lead;
    beside[bottom] = 0;
}

// The matrix has been scaled to order 1, so the absolute term only stops underflow from stalling a sweep.
INLINE bool splits_after(size_t i, const double *diagonal, const double *beside) {
    return fabs(beside[i]) <= DBL_EPSILON / 2 * (fabs(diagonal[i]) + fabs(diagonal[i + 1])) + 1e-100;
}

CLONED static bool small_eigen(size_t n, double *A, double *values, double *scratch) {
    double *beside = scratch;
    tridiagonalise(n, A, values, beside, scratch + n);
    for (size_t top = 0, sweeps = 0; top < n;) {
        size_t bottom = top;
        while (bottom + 1 < n && !splits_after(bottom, values, beside)) bottom++;
        if (bottom == top) {
            top++;
            continue;
        }
        if (++sweeps > MOST_QL_SWEEPS * n) return false;
        ql_sweep(n, top, bottom, values, beside, A);
    }
    for (size_t j = 0; j < n; j++) {
        size_t least = j;
        for (size_t i = j + 1; i < n; i++)
            if (values[i] < values[least]) least = i;
        swap_strided(1, values + j, values + least, 1);
        swap_strided(n, A + j * n, A + least * n, 1);
    }
    return true;
}

static size_t dsyevd_reals(size_t n) { return 1 + 6 * n + 2 * n * n; }
static size_t dsyevd_integers(size_t n) { return 3 + 5 * n; }

size_t hn_symmetric_eigen_scratch(size_t n) { return dsyevd_reals(n) + dsyevd_integers(n); }

bool hn_symmetric_eigen(const Blas *blas, size_t n, double *A, double *values, double *scratch) {
    double largest = DBL_MIN;
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++) {
            if (!isfinite(A[j * n + i])) return false;
            if (fabs(A[j * n + i]) > largest) largest = fabs(A[j * n + i]);
        }
    if (n >= HN_BLAS_WORTH_FROM && pays(blas, n, n, dsyevd_reals(n))) {
        int failed = 0;
        blas->dsyevd("V", "L", INT(n), A, INT(n), values, scratch, INT(dsyevd_reals(n)),
                     (int *)(scratch + dsyevd_reals(n)), INT(dsyevd_integers(n)), &failed, 1, 1);
        return !failed;
    }
    double scale = ldexp(1, -ilogb(largest));
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++) A[i * n + j] = A[j * n + i] = A[j * n + i] * scale;
    if (!small_eigen(n, A, values, scratch)) return false;
    divide(n, values, scale);
    return true;
}
