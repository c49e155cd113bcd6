; Where two patterns match, the later one wins.

(identifier) @variable
(field_identifier) @variable.other.member
(type_identifier) @type
(number) @constant.numeric
(boolean) @constant.builtin.boolean
(string) @string
(comment) @comment

["(" ")" "[" "]" "{" "}"] @punctuation.bracket
["," ";" ":" "."] @punctuation.delimiter

["=" "+" "-" "+=" "<" ">"] @operator
(_ operator: _ @operator)
(conditional_expression ["?" ":"] @operator)
["and" "or" "xor" "not" "max" "min"] @keyword.operator

(header name: (identifier) @namespace)
(parameter name: (identifier) @variable.parameter)
(sizes (identifier) @constant)
(dimensions (identifier) @constant)
(layout (identifier) @attribute)
(border) @attribute
(hint_entry (identifier) @attribute)
(run_name name: (identifier) @label)

(procedure name: (identifier) @function)
(instance (identifier) @function)
(call_expression function: (identifier) @function)

((call_expression function: (identifier) @function.builtin)
  (#any-of? @function.builtin
    "sin" "cos" "tan" "exp" "exp2" "ln" "ld" "sqrt" "flr" "frc" "abs" "hand" "hor"
    "indexX" "indexY" "indexZ" "indexXY" "indexXYZ" "swap" "sort" "print" "assert"))

([(type_identifier) @type.builtin (call_expression function: (identifier) @type.builtin)]
  (#match? @type.builtin "^((u?int|u?long|bool|float|double)[234]?|(float|double)(2x2|3x3|4x4))$"))

["PROGRAM" "INTERFACE" "CODE" "CONTROL" "gather" "lookup" "writeback" "matvecmul" "matmatmul" "show"] @keyword
"struct" @keyword.storage.type
"import" @keyword.control.import
["procedure" "steps" "template" "instance"] @keyword.function
["extern" "intern" "const" "in" "out" "inout" "reduce" "inplace"] @keyword.storage.modifier
["if" "else"] @keyword.control.conditional
["for" "forall" "scan" "while" "do" "break" "continue"] @keyword.control.repeat
(scan_statement (identifier) @keyword.control.repeat)
"return" @keyword.control.return

["#HINT" "//@" "run" "each" "let" "require" "until" "swap" "every" "expect" "within"] @keyword.directive
(run_count ["steps" "show"] @keyword.directive)
