[
  (block)
  (field_list)
  (initializer_list)
  (parameters)
  (arguments)
  (data)
  (declaration)
  (assignment_statement)
  (gather_statement)
  (lookup_statement)
  (writeback_statement)
] @indent

["}" ")" "]"] @outdent

; A body without braces, on a line of its own.
((_ ["if" "for" "while" "do" "forall" "scan"] @_head [consequence: (_) @_body body: (_) @_body]) @indent
  (#not-kind-eq? @_body "block")
  (#not-same-line? @_head @_body))
((if_statement "else" @_head alternative: (_) @_body) @indent
  (#not-kind-eq? @_body "block")
  (#not-same-line? @_head @_body))
((if_statement consequence: (_) @_body "else" @outdent)
  (#not-kind-eq? @_body "block"))

([(parameters . (_) @anchor) (arguments . (_) @anchor) (iterators . (_) @anchor) (vector . (_) @anchor)] @align
  (#set! "scope" "tail"))

; A head whose body is not typed yet. The parser gives it up, or supplies a `;` that has no text.
((ERROR ["if" "for" "while" "do" "else" "forall" "scan"]) @indent @extend)
((_ [consequence: (empty_statement) @_body alternative: (empty_statement) @_body body: (empty_statement) @_body]) @indent @extend
  (#eq? @_body ""))
