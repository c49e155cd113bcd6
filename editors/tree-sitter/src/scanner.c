// The three tokens of CGiS that need more than a regular expression: the two ends of a `//@` line, and the `1` of `1.xy`.

#include <string.h>

#include "tree_sitter/alloc.h"
#include "tree_sitter/parser.h"

// In the order of `externals` in grammar.js.
enum Token { RUN_LINE_START, RUN_LINE_END, NUMBER };

typedef struct {
    bool in_run_line;
} Scanner;

static const int32_t BYTE_ORDER_MARK = 0xFEFF;

// The most letters of a swizzle.
static const int MAX_SWIZZLE = 4;

static bool is_one_of(int32_t c, const char *letters) { return c > 0 && c < 128 && strchr(letters, c) != NULL; }

static bool is_digit(int32_t c) { return c >= '0' && c <= '9'; }

static bool is_word(int32_t c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Takes `text`, or as much of it as stands here.
static bool take(TSLexer *lexer, const char *text) {
    for (; *text != '\0' && lexer->lookahead == *text; text++) lexer->advance(lexer, false);
    return *text == '\0';
}

// Takes a whole number if a swizzle follows it. The grammar's own pattern would take the dot for a decimal point.
static bool take_number_before_swizzle(TSLexer *lexer) {
    while (is_digit(lexer->lookahead)) lexer->advance(lexer, false);
    lexer->mark_end(lexer);
    if (!take(lexer, ".")) return false;
    int letters = 0;
    for (; letters < MAX_SWIZZLE && is_word(lexer->lookahead); letters++) {
        if (!is_one_of(lexer->lookahead, "xyzwrgba")) return false;
        lexer->advance(lexer, false);
    }
    return letters > 0;
}

bool tree_sitter_cgis_external_scanner_scan(void *payload, TSLexer *lexer, const bool *valid_symbols) {
    Scanner *scanner = payload;
    const char *spaces = scanner->in_run_line ? " \t\f" : " \t\f\r\n";
    while (is_one_of(lexer->lookahead, spaces) || lexer->lookahead == BYTE_ORDER_MARK) lexer->advance(lexer, true);

    // The line ends here even if it is half typed, so that it cannot take in the code below it.
    if (scanner->in_run_line && (lexer->eof(lexer) || is_one_of(lexer->lookahead, "\r\n"))) {
        scanner->in_run_line = false;
        lexer->result_symbol = RUN_LINE_END;
        return true;
    }
    if (is_digit(lexer->lookahead)) {
        lexer->result_symbol = NUMBER;
        return valid_symbols[NUMBER] && take_number_before_swizzle(lexer);
    }
    if (!scanner->in_run_line && take(lexer, "//@")) {
        scanner->in_run_line = true;
        lexer->result_symbol = RUN_LINE_START;
        return true;
    }
    return false;
}

void *tree_sitter_cgis_external_scanner_create(void) { return ts_calloc(1, sizeof(Scanner)); }

void tree_sitter_cgis_external_scanner_destroy(void *payload) { ts_free(payload); }

unsigned tree_sitter_cgis_external_scanner_serialize(void *payload, char *buffer) {
    const Scanner *scanner = payload;
    buffer[0] = (char)scanner->in_run_line;
    return 1;
}

void tree_sitter_cgis_external_scanner_deserialize(void *payload, const char *buffer, unsigned length) {
    Scanner *scanner = payload;
    scanner->in_run_line = length > 0 && buffer[0] != 0;
}
