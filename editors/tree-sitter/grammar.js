/**
 * @file CGiS for tree-sitter. It follows the compiler's parser in crates/syntax, and tests/editors compares the two.
 *
 * A file is a flat list of items and statements. Which of them may stand where is left to the language server.
 */

/** How tightly operators bind, loosest first. */
const LEVELS = [
    "conditional",
    "or",
    "xor",
    "and",
    "bit_or",
    "bit_xor",
    "bit_and",
    "not",
    "extremum",
    "equality",
    "order",
    "shift",
    "sum",
    "product",
    "sign",
    "selector",
];

const BINARY_OPERATORS = {
    or: "or",
    xor: "xor",
    and: "and",
    bit_or: "|",
    bit_xor: "^",
    bit_and: "&",
    extremum: choice("max", "min"),
    equality: choice("==", "!="),
    order: choice("<", "<=", ">", ">="),
    shift: choice("<<", ">>", "<<<", ">>>"),
    sum: choice("+", "-"),
    product: choice("*", "/", "%", "#", "\\"),
};

const ASSIGNMENT_OPERATORS = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "min=", "max="];

/** The words that start a statement or an item, but are not reserved, so that a name may be spelled the same. */
const STATEMENT_WORDS = ["break", "const", "continue", "return", "scan", "steps"];

/** The same for a `//@` line. */
const RUN_WORDS = ["each", "expect", "let", "run", "show", "steps", "swap"];

/** So are these, except before a bracket, which then starts a vector. */
const CONDITION_WORDS = ["require", "until"];

/** @param {string} name */
const level = (name) => LEVELS.indexOf(name) + 1;

/** @param {RuleOrLiteral} entry */
const commas = (entry) => seq(entry, repeat(seq(",", entry)));

/** @param {RuleOrLiteral} entry */
const angled = (entry) => seq("<", commas(entry), ">");

/**
 * @param {GrammarSymbols<string>} $
 * @param {RuleOrLiteral} value
 */
const member = ($, value) => seq(field("value", value), ".", field("field", alias($.identifier, $.field_identifier)));

/**
 * @param {GrammarSymbols<string>} $
 * @param {RuleOrLiteral} value
 */
const element = ($, value) => seq(field("value", value), "[", commas(field("index", $._expression)), "]");

/**
 * A branch or a loop's body, after its hints.
 *
 * @param {GrammarSymbols<string>} $
 * @param {string} name
 */
const body = ($, name) => seq(optional($._hints), field(name, $._statement));

export default grammar({
    name: "cgis",

    word: ($) => $.identifier,

    // A `//@` line may stand wherever a comment may.
    extras: ($) => [/[\s\uFEFF]/, $.comment, $.run_line],

    externals: ($) => ["//@", $._run_line_end, $.number],

    inline: ($) => [$._first_name, $._first_type, $._type, $._run_target],

    supertypes: ($) => [$._statement, $._expression],

    rules: {
        source_file: ($) => repeat(choice($._item, $._statement, $.hint)),

        // Items

        _item: ($) => choice($.header, $.section, $.struct, $.import, $.procedure, $.instance),

        header: ($) => seq("PROGRAM", field("name", $.identifier), ";"),

        section: () => choice("INTERFACE", "CODE", "CONTROL"),

        struct: ($) => seq("struct", field("body", $.field_list), field("name", $._type), ";"),

        field_list: ($) => seq("{", repeat($.field_declaration), "}"),

        field_declaration: ($) =>
            seq(
                field("type", $._type),
                commas(seq(field("name", alias($.identifier, $.field_identifier)), repeat($.length))),
                ";",
            ),

        import: ($) => seq("import", field("path", $.string), ";"),

        procedure: ($) =>
            seq(
                choice("procedure", "steps", seq("template", $.type_parameters, optional("steps"))),
                field("name", choice($.identifier, alias("steps", $.identifier))),
                field("parameters", $.parameters),
                optional($._hints),
                field("body", $.block),
            ),

        type_parameters: ($) => angled($._type),

        parameters: ($) => seq("(", optional(commas($.parameter)), ")"),

        parameter: ($) =>
            seq(
                field("flow", choice("in", "out", "inout", "reduce", "inplace")),
                field("type", $._type),
                $._declared_name,
                optional(seq(field("sizes", $.dimensions), optional(alias($.identifier, $.border)))),
            ),

        dimensions: ($) => angled($.identifier),

        instance: ($) =>
            seq("instance", field("template", $.identifier), angled($._type), field("name", $.identifier), ";"),

        _hints: ($) => repeat1($.hint),

        hint: ($) => seq("#HINT", "(", commas($.hint_entry), ")"),

        hint_entry: ($) =>
            seq(
                optional(seq(field("target", $.identifier), ":")),
                field("name", $.identifier),
                optional(seq("=", field("value", $.number))),
            ),

        // Declarations

        data: ($) =>
            seq(
                choice("intern", seq("extern", field("flow", choice("in", "out", "inout")))),
                field("type", $._type),
                commas($.declarator),
                ";",
            ),

        declarator: ($) => seq($._declared_name, optional(seq(field("sizes", $.sizes), optional(seq(":", $.layout))))),

        sizes: ($) => angled(choice($.number, $.identifier, $.parenthesized_expression)),

        layout: ($) => seq($.identifier, optional(seq("(", $.number, ")", optional(":"), $.identifier))),

        declaration: ($) => seq($._variables, ";"),

        _variables: ($) =>
            seq(choice(seq("const", field("type", $._type)), field("type", $._first_type)), commas($.variable)),

        variable: ($) => seq($._declared_name, optional(seq("=", field("value", $._initializer)))),

        _declared_name: ($) => seq(field("name", $.identifier), repeat($.length)),

        length: ($) => seq("[", $._expression, "]"),

        _initializer: ($) => choice($._expression, $.initializer_list),

        initializer_list: ($) => seq("{", commas($._initializer), "}"),

        _type: ($) => alias($.identifier, $.type_identifier),

        _first_type: ($) => alias(choice($.identifier, ...STATEMENT_WORDS), $.type_identifier),

        _first_name: ($) => choice($.identifier, alias(choice(...STATEMENT_WORDS), $.identifier)),

        // Statements

        _statement: ($) =>
            choice(
                $.block,
                $.empty_statement,
                $.data,
                $.declaration,
                $.assignment_statement,
                $.call_statement,
                $.if_statement,
                $.while_statement,
                $.do_statement,
                $.for_statement,
                $.jump_statement,
                $.gather_statement,
                $.lookup_statement,
                $.writeback_statement,
                $.forall_statement,
                $.scan_statement,
                $.show_statement,
                $.matrix_statement,
            ),

        block: ($) => seq("{", repeat(choice($._statement, $.hint)), "}"),

        empty_statement: () => ";",

        assignment_statement: ($) => seq($._assignments, ";"),

        _assignments: ($) => commas($.assignment),

        assignment: ($) =>
            seq(
                field("target", $._path),
                optional(seq(":", field("mask", $.identifier))),
                choice(
                    seq(field("operator", choice(...ASSIGNMENT_OPERATORS)), field("value", $._expression)),
                    field("operator", choice("++", "--")),
                ),
            ),

        _path: ($) =>
            choice($._first_name, alias($._path_field, $.field_expression), alias($._path_index, $.index_expression)),

        _path_field: ($) => member($, $._path),

        _path_index: ($) => element($, $._path),

        call_statement: ($) => seq(alias($._first_call, $.call_expression), ";"),

        _first_call: ($) => seq(field("function", $._first_name), field("arguments", $.arguments)),

        if_statement: ($) =>
            prec.right(seq("if", $._condition, body($, "consequence"), optional(seq("else", body($, "alternative"))))),

        while_statement: ($) => seq("while", $._condition, body($, "body")),

        do_statement: ($) => prec.right(seq("do", body($, "body"), "while", $._condition, optional(";"))),

        _condition: ($) => seq("(", field("condition", $._expression), ")"),

        for_statement: ($) => seq("for", $.for_header, body($, "body")),

        for_header: ($) =>
            seq(
                "(",
                optional(choice(alias($._variables, $.declaration), alias($._assignments, $.assignment_statement))),
                ";",
                optional(field("condition", $._expression)),
                ";",
                optional(alias($._assignments, $.assignment_statement)),
                ")",
            ),

        jump_statement: () => seq(choice("break", "continue", "return"), ";"),

        gather_statement: ($) =>
            seq(
                "gather",
                field("stream", $.identifier),
                optional(alias($.identifier, $.border)),
                ":",
                commas($.gather_entry),
                ";",
            ),

        gather_entry: ($) => seq(field("name", $.identifier), angled(seq(optional(choice("+", "-")), $.number))),

        lookup_statement: ($) => seq("lookup", field("stream", $.identifier), ":", commas($.positioned_entry), ";"),

        writeback_statement: ($) =>
            seq(
                "writeback",
                field("stream", $.identifier),
                choice(":", "+=", "min", "max"),
                commas($.positioned_entry),
                ";",
            ),

        positioned_entry: ($) => seq(field("name", $.identifier), angled($.identifier)),

        forall_statement: ($) => seq("forall", $.iterators, body($, "body")),

        iterators: ($) => seq("(", choice(commas($.iterator), commas($.counter)), ")"),

        // The two words after `scan` are its axis and `reverse`.
        scan_statement: ($) =>
            seq(
                "scan",
                optional(seq($.identifier, optional($.identifier))),
                alias($._scan_iterators, $.iterators),
                body($, "body"),
            ),

        _scan_iterators: ($) => seq("(", commas($.iterator), ")"),

        iterator: ($) =>
            seq(optional(field("type", $._type)), field("name", $.identifier), "in", field("stream", $._path)),

        counter: ($) => seq(field("name", $.identifier), "<", field("bound", $._expression)),

        show_statement: ($) => seq("show", "(", $._path, ")", ";"),

        matrix_statement: ($) => seq(choice("matvecmul", "matmatmul"), "(", commas($.identifier), ")", ";"),

        // Expressions

        _expression: ($) =>
            choice(
                $.identifier,
                $.number,
                $.boolean,
                $.vector,
                $.parenthesized_expression,
                $.call_expression,
                $.field_expression,
                $.index_expression,
                $.unary_expression,
                $.binary_expression,
                $.conditional_expression,
            ),

        vector: ($) => seq("[", commas($._expression), "]"),

        parenthesized_expression: ($) => seq("(", $._expression, ")"),

        call_expression: ($) => seq(field("function", $.identifier), field("arguments", $.arguments)),

        arguments: ($) => seq("(", optional(commas(choice($._expression, $.string))), ")"),

        field_expression: ($) => prec(level("selector"), member($, $._expression)),

        index_expression: ($) => prec(level("selector"), element($, $._expression)),

        unary_expression: ($) =>
            choice(
                prec(level("sign"), seq(field("operator", choice("+", "-")), field("operand", $._expression))),
                prec(level("not"), seq(field("operator", choice("not", "~")), field("operand", $._expression))),
            ),

        binary_expression: ($) =>
            choice(
                ...Object.entries(BINARY_OPERATORS).map(([name, operator]) =>
                    prec.left(
                        level(name),
                        seq(field("left", $._expression), field("operator", operator), field("right", $._expression)),
                    ),
                ),
            ),

        conditional_expression: ($) =>
            prec.right(
                level("conditional"),
                seq(
                    field("condition", $._expression),
                    "?",
                    field("consequence", $._expression),
                    ":",
                    field("alternative", $._expression),
                ),
            ),

        // `//@` lines

        run_line: ($) => seq("//@", optional($._directive), $._run_line_end),

        _directive: ($) =>
            choice(
                $.run_name,
                $.run_setting,
                $.run_each,
                $.run_let,
                $.run_condition,
                $.run_count,
                $.run_swap,
                $.run_expect,
            ),

        run_name: ($) => seq("run", field("name", $.identifier)),

        run_setting: ($) => $._setting,

        run_each: ($) => seq("each", $._setting),

        run_let: ($) => seq("let", field("name", $.identifier), "=", field("value", $._expression)),

        run_condition: ($) => seq(choice(...CONDITION_WORDS), $._expression),

        run_count: ($) => seq(choice("steps", seq("show", "every")), $.number),

        run_swap: ($) => seq("swap", $.identifier, optional(","), $.identifier),

        run_expect: ($) => seq("expect", $._setting, optional(seq("within", field("tolerance", $.number)))),

        _setting: ($) => seq(field("target", $._run_target), "=", field("value", choice($.string, $._initializer))),

        _run_target: ($) => choice($._run_path, alias(choice(...CONDITION_WORDS), $.identifier)),

        _run_path: ($) =>
            choice(
                $.identifier,
                alias(choice(...RUN_WORDS), $.identifier),
                alias($._run_field, $.field_expression),
                alias($._run_index, $.index_expression),
            ),

        _run_field: ($) => member($, $._run_target),

        _run_index: ($) => element($, $._run_path),

        // Tokens

        identifier: () => /[A-Za-z_][A-Za-z0-9_]*/,

        number: () => token(choice(/0[xX][0-9a-fA-F]+/, /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/)),

        boolean: () => choice("true", "false"),

        string: () => /"[^"\r\n]*"/,

        comment: () => token(choice(/\/\/[^\r\n]*/, /\/\*([^*]|\*+[^*/])*\*+\//)),
    },
});
