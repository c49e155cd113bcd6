vim.bo.expandtab = true
vim.bo.shiftwidth = 4
vim.bo.softtabstop = -1
vim.bo.indentexpr = "v:lua.require'cgis.indent'.of_line(v:lnum)"
vim.bo.indentkeys = "0{,0},0),0],!^F,o,O,e"
vim.b.undo_indent = "setlocal expandtab< shiftwidth< softtabstop< indentexpr< indentkeys<"
