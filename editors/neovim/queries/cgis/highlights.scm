; Where two patterns match, the later one wins.

(identifier) @variable
(field_identifier) @variable.member
(type_identifier) @type
(number) @number
(boolean) @boolean
(string) @string
(comment) @comment @spell

["(" ")" "[" "]" "{" "}"] @punctuation.bracket
["," ";" ":" "."] @punctuation.delimiter

["=" "+" "-" "+=" "<" ">"] @operator
(_ operator: _ @operator)
(conditional_expression ["?" ":"] @keyword.conditional.ternary)
["and" "or" "xor" "not" "max" "min"] @keyword.operator

(header name: (identifier) @module)
(parameter name: (identifier) @variable.parameter)
(sizes (identifier) @constant)
(dimensions (identifier) @constant)
(layout (identifier) @attribute)
(border) @attribute
(hint_entry (identifier) @attribute)
(run_name name: (identifier) @label)

(procedure name: (identifier) @function)
(instance (identifier) @function)
(call_expression function: (identifier) @function.call)

((call_expression function: (identifier) @function.builtin)
  (#any-of? @function.builtin
    "sin" "cos" "tan" "exp" "exp2" "ln" "ld" "sqrt" "flr" "frc" "abs" "hand" "hor"
    "indexX" "indexY" "indexZ" "indexXY" "indexXYZ" "swap" "sort" "print" "assert"))

([(type_identifier) @type.builtin (call_expression function: (identifier) @type.builtin)]
  (#match? @type.builtin "^((u?int|u?long|bool|float|double)[234]?|(float|double)(2x2|3x3|4x4))$"))

["PROGRAM" "INTERFACE" "CODE" "CONTROL" "gather" "lookup" "writeback" "matvecmul" "matmatmul" "show"] @keyword
"struct" @keyword.type
"import" @keyword.import
["procedure" "steps" "template" "instance"] @keyword.function
["extern" "intern" "const" "in" "out" "inout" "reduce" "inplace"] @keyword.modifier
["if" "else"] @keyword.conditional
["for" "forall" "scan" "while" "do" "break" "continue"] @keyword.repeat
(scan_statement (identifier) @keyword.repeat)
"return" @keyword.return

["#HINT" "//@" "run" "each" "let" "require" "until" "swap" "every" "expect" "within"] @keyword.directive
(run_count ["steps" "show"] @keyword.directive)

; `gc` would take a `//@` line for a comment and remove its slashes, so such a line is put between `/*` and `*/`.
((run_line) @_line
  (#set! bo.commentstring "/* %s */"))
((comment) @_line
  (#lua-match? @_line "^/%* //@")
  (#set! bo.commentstring "/* %s */"))
