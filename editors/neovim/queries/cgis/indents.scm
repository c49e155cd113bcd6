; For those who let nvim-treesitter indent all their files. Neovim itself reads no such query, and uses lua/cgis/indent.lua.

[
  (block)
  (field_list)
  (data)
  (declaration)
  (assignment_statement)
  (gather_statement)
  (lookup_statement)
  (writeback_statement)
] @indent.begin

((_ [consequence: (_) @_body body: (_) @_body]) @indent.begin
  (#not-lua-match? @_body "^{"))

([(parameters) (arguments) (iterators) (for_header) (parenthesized_expression)] @indent.align
  (#set! indent.open_delimiter "(")
  (#set! indent.close_delimiter ")"))

["}" "else"] @indent.branch
"}" @indent.end
(comment) @indent.auto
