vim.bo.commentstring = "// %s"
vim.bo.comments = "s1:/*,mb:*,ex:*/,://@,://"
vim.b.undo_ftplugin = "setlocal commentstring< comments<"

-- Without the compiled grammar, the colours come from the language server alone.
if vim.treesitter.language.add("cgis") then
    vim.treesitter.start()
    vim.wo[0][0].foldmethod = "expr"
    vim.wo[0][0].foldexpr = "v:lua.vim.treesitter.foldexpr()"
    vim.wo[0][0].foldlevel = 99
    vim.b.undo_ftplugin = vim.b.undo_ftplugin
        .. " foldmethod< foldexpr< foldlevel< | call v:lua.vim.treesitter.stop()"
end

require("cgis.debugger").register()
