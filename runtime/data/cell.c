// Cells as numbers, words and names.
#include "data/cell.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <utf8proc.h>

enum { SHOWN_BYTES = 60, LONGEST_NUMBER = 1100, WORD_DIGITS = 19, EXACT_IN_DOUBLE = 22, EXACT_IN_LONG = 27 };

Cell hn_cell(const char *text) { return (Cell){text, strlen(text)}; }

bool hn_cell_is(Cell cell, const char *text) {
    return strlen(text) == cell.length && memcmp(cell.text, text, cell.length) == 0;
}

static bool is_digit(char byte) { return (unsigned char)(byte - '0') < 10; }
static bool is_space(char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }
static bool is_no_break_space(const char *two) { return two[0] == '\xC2' && two[1] == '\xA0'; }
static char lower(char byte) { return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte); }

Cell hn_trim(Cell cell) {
    const char *from = cell.text, *to = from + cell.length;
    while (from < to) {
        if (is_space(*from))
            from++;
        else if (is_space(to[-1]))
            to--;
        else if (to - from >= 2 && is_no_break_space(from))
            from += 2;
        else if (to - from >= 2 && is_no_break_space(to - 2))
            to -= 2;
        else
            break;
    }
    return (Cell){from, (size_t)(to - from)};
}

size_t hn_count_lines(Cell cell) {
    if (!cell.length) return 0;
    size_t count = 0;
    for (const char *at = cell.text, *end = at + cell.length; (at = memchr(at, '\n', (size_t)(end - at)));
         at++)
        count++;
    return count;
}

const char *hn_show(Context *c, Cell cell) {
    char shown[SHOWN_BYTES + 4];
    size_t at = 0;
    while (at < cell.length && at < SHOWN_BYTES) {
        int32_t character;
        ssize_t width =
            utf8proc_iterate((const uint8_t *)cell.text + at, (ssize_t)(cell.length - at), &character);
        if (width < 0 || utf8proc_category(character) == UTF8PROC_CATEGORY_CC) {
            shown[at++] = '?';
            continue;
        }
        memcpy(shown + at, cell.text + at, (size_t)width);
        at += (size_t)width;
    }
    return hn_format(c, "%.*s%s", (int)at, shown, at < cell.length ? "..." : "");
}

// ---- Numbers ----

#define TENS(p) (p), (p)*10, (p)*100, (p)*1000, (p)*10000, (p)*100000, (p)*1000000
static const double powers[] = {TENS(1.0), TENS(1e7), TENS(1e14), 1e21, 1e22};
static const long double long_powers[] = {TENS(1.0L), TENS(1e7L), TENS(1e14L), TENS(1e21L)};

// Appends a run of digits to `digits`, which wraps round past 19 of them.
static inline const char *take_digits(const char *at, const char *end, uint64_t *digits) {
    for (; at < end && is_digit(*at); at++) *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

// Eight bytes less '0', the first of them lowest.
static inline uint64_t load_eight(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word) ^ 0x3030303030303030;
}

// Appends the eight digits of `word`, of which all but the last `count` are zero. False if any is no digit.
static inline bool take_word(uint64_t word, long count, uint64_t *digits) {
    static const uint32_t shifts[] = {TENS(1), 10000000, 100000000};
    if ((word | (word + 0x7676767676767676)) & 0x8080808080808080) return false;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    *digits = *digits * shifts[count] + (uint32_t)(word * 10000 + (word >> 32));
    return true;
}

// As take_digits, but eight at a time, since the length of a long fraction cannot be predicted.
static inline const char *take_fraction(const char *at, const char *end, uint64_t *digits) {
    const char *first = at;
    while (end - at > 8 && take_word(load_eight(at), 8, digits)) at += 8;
    long rest = end - at;
    if (end - first >= 8 && rest <= 8 &&
        take_word(load_eight(end - 8) & UINT64_MAX << (64 - 8 * rest), rest, digits))
        return end;
    return take_digits(at, end, digits);
}

// Returns the end of "e-12", or NULL if it is malformed.
static const char *take_exponent(const char *at, const char *end, long *exponent) {
    bool negative = ++at < end && *at == '-';
    if (at < end && (*at == '-' || *at == '+')) at++;
    const char *first = at;
    long size = 0;
    for (; at < end && is_digit(*at); at++)
        if (size < 100000) size = size * 10 + (*at - '0');
    *exponent += negative ? -size : size;
    return at > first ? at : NULL;
}

// digits * 10^exponent, if it can be rounded correctly without strtod.
static inline bool scale(uint64_t digits, long exponent, double *value) {
    long size = exponent < 0 ? -exponent : exponent;
    if (digits >> DBL_MANT_DIG == 0 &&
        size <= EXACT_IN_DOUBLE) {  // exact operands, so one rounding (Clinger)
        double exact = (double)(int64_t)digits;
        *value = exponent < 0 ? exact / powers[size] : exact * powers[size];
        return true;
    }
    if (LDBL_MANT_DIG < 64 || size > 2L * EXACT_IN_LONG) return false;
    // Two roundings in a wider type move the result by less than `slack`, so it stands unless near a tie.
    long first = size < EXACT_IN_LONG ? size : EXACT_IN_LONG;
    long double power = long_powers[first] * long_powers[size - first];
    long double wide = exponent < 0 ? digits / power : digits * power, slack = wide * 0x1p-61L;
    *value = (double)(wide - slack);
    return *value == (double)(wide + slack);
}

static bool read_slowly(const char *from, const char *to, double *value) {
    char copy[LONGEST_NUMBER + 1];
    size_t length = (size_t)(to - from);
    if (length > LONGEST_NUMBER) return false;
    for (size_t i = 0; i < length; i++) copy[i] = (char)(from[i] == ',' ? '.' : from[i]);
    copy[length] = '\0';
    *value = hn_strtod(copy, NULL);
    return true;
}

static long leading_zeros(const char *at, const char *end) {
    long zeros = 0;
    for (; at < end && (*at == '0' || *at == '.' || *at == ','); at++) zeros += *at == '0';
    return zeros;
}

bool hn_read_decimal(Cell cell, double *value, char *mark) {
    if (!cell.length) return false;
    const char *at = cell.text, *end = at + cell.length;
    bool negative = *at == '-';
    at += negative | (*at == '+');
    if (cell.length > 3 && memcmp(cell.text, "\u2212", 3) == 0) {  // the typographic minus
        negative = true;
        at += 3;
    }
    const char *first = at;
    uint64_t digits = 0;
    at = take_digits(at, end, &digits);
    long count = at - first, exponent = 0;
    *mark = 0;
    if (at < end && (*at == '.' || *at == ',')) {
        *mark = *at++;
        const char *fraction = at;
        at = take_fraction(at, end, &digits);
        exponent = fraction - at;
        count -= exponent;
    }
    if (at < end && lower(*at) == 'e') at = take_exponent(at, end, &exponent);
    if (!count || at != end) return false;
    bool fits = count <= WORD_DIGITS || count - leading_zeros(first, end) <= WORD_DIGITS;
    if (!(fits && scale(digits, exponent, value)) && !read_slowly(first, end, value)) return false;
    static const double signs[] = {1, -1};  // a branch here would be mispredicted half of the time
    *value *= signs[negative];
    return true;
}

bool hn_read_number(Cell cell, double *value) {
    char mark;
    return hn_read_decimal(cell, value, &mark) && mark != ',';
}

bool hn_may_be_grouped(Cell number) {
    const char *at = number.text, *end = at + number.length;
    while (at < end && (*at == '-' || *at == '+' || *at & 0x80)) at++;
    if (end - at < 5 || end - at > 7 || *at == '0' || (end[-4] != '.' && end[-4] != ',')) return false;
    return is_digit(end[-3]) && is_digit(end[-2]);
}

// ---- Words ----

static bool is_word(Cell cell, const char *word) {
    size_t i = 0;
    while (i < cell.length && word[i] && lower(cell.text[i]) == word[i]) i++;
    return i == cell.length && !word[i];
}

bool hn_read_word(Cell cell, double *value) {
    static const struct {
        char word[10];
        double value;
    } words[] = {
        {"", NAN},
        {"true", 1},
        {"false", 0},
        {"na", NAN},
        {"nan", NAN},
        {"n/a", NAN},
        {"#n/a", NAN},
        {"<na>", NAN},
        {"null", NAN},
        {"none", NAN},
        {".", NAN},
        {"inf", INFINITY},
        {"+inf", INFINITY},
        {"-inf", -INFINITY},
        {"infinity", INFINITY},
        {"+infinity", INFINITY},
        {"-infinity", -INFINITY},
    };
    for (size_t i = 0; i < HN_COUNT(words); i++) {
        if (!is_word(cell, words[i].word)) continue;
        *value = words[i].value;
        return true;
    }
    return false;
}

bool hn_is_missing_label(Cell cell) {
    static const char spellings[][5] = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL"};
    for (size_t i = 0; i < HN_COUNT(spellings); i++)
        if (hn_cell_is(cell, spellings[i])) return true;
    return false;
}

// ---- Names ----

static bool is_ascii(Cell cell) {
    char bits = 0;
    for (size_t i = 0; i < cell.length; i++) bits = (char)(bits | cell.text[i]);
    return !(bits & 0x80);
}

// Text too long for the buffer comes back as it is.
static Cell normalise(Cell cell, utf8proc_option_t options, NameBuffer *buffer) {
    if (is_ascii(cell)) return cell;
    options |= UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    ssize_t count = utf8proc_decompose((const uint8_t *)cell.text, (ssize_t)cell.length, buffer->characters,
                                       NAME_ROOM - 1, options);
    if (count >= NAME_ROOM) return cell;
    if (count >= 0) count = utf8proc_reencode(buffer->characters, count, options);
    return count < 0 ? (Cell){0} : (Cell){buffer->text, (size_t)count};
}

Cell hn_compose(Cell label, NameBuffer *buffer) { return normalise(label, 0, buffer); }

Cell hn_fold(Cell name, NameBuffer *buffer) {
    name = normalise(hn_trim(name), UTF8PROC_CASEFOLD | UTF8PROC_COMPAT | UTF8PROC_IGNORE, buffer);
    size_t length = name.length < NAME_ROOM ? name.length : 0;
    for (size_t i = 0; i < length; i++) {
        char byte = name.text[i];
        buffer->text[i] = (char)(is_space(byte) || byte == '.' || byte == '-' ? '_' : lower(byte));
    }
    buffer->text[length] = '\0';
    return (Cell){buffer->text, length};
}
