[
  (struct)
  (procedure)
  (if_statement)
  (while_statement)
  (do_statement)
  (for_statement)
  (forall_statement)
  (scan_statement)
  (gather_statement)
  (initializer_list)
  (comment)
] @fold

(block (block) @fold)
