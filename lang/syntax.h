// What the scanner, the grammar and their helpers share.
#ifndef HN_LANG_SYNTAX_H
#define HN_LANG_SYNTAX_H

#include "lang/lang.h"

typedef struct {
    int kind;  // a character, or a TOKEN_ of parser.h
    Span span;
} Token;

typedef struct {
    const char *path;
    Span span;
} Import;

typedef LIST(Function *) Functions;

// The state of reading one stretch of text.
typedef struct {
    Context *c;
    Module *module;       // receives the statements and definitions
    const Module *scope;  // where those definitions look names up
    const Source *source;
    bool expression_only;

    void *scanner;
    uint32_t offset;                           // of the next byte to scan
    Token first, previous, current, ahead;     // `first` began the current statement
    uint32_t open[NESTING_LIMIT], open_count;  // the offsets of unclosed brackets

    LIST(Import) imports;
    Functions bodies;  // every function and member, in order
} Parser;

// module.c: a copy that ends with a NUL and has no byte order mark, and in which every line ends with '\n'.
Source *hn_new_source(Context *c, const char *name, const char *text, size_t length);

// lexer.l
void hn_start_scanner(Parser *p, uint32_t begin, uint32_t end);
int hn_scan(void *scanner);

// parser.y
void hn_run_parser(Parser *p, uint32_t begin, uint32_t end);

// tokens.c
void hn_start_tokens(Parser *p, uint32_t begin, uint32_t end);
Token hn_next_token(Parser *p);
bool hn_spells(Span span, const char *word);
const char *hn_spelling(Context *c, Span span);

// characters.c: fails unless the span is UTF-8 and, for a name, holds no space or punctuation.
void hn_check_characters(Context *c, Span span, bool is_name);

// mistakes.c
_Noreturn void hn_fail_syntax(Parser *p, const char *expected);
// As hn_fail, but blames a C-style comment earlier on the line if there is one.
_Noreturn void hn_fail_statement(Parser *p, Span where, const char *cause);
_Noreturn void hn_fail_nesting(Context *c, Span where);
// The Hunch form of one of Stan's types, or NULL.
const char *hn_type_advice(Span word);

// check.c: placement, depth and recursion. It also regroups long sums.
void hn_check_module(Context *c, Module *module, const Functions *bodies, bool is_expression);

#endif
