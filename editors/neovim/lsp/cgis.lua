---@type vim.lsp.Config
return {
    cmd = { "cgis", "lsp" },
    filetypes = { "cgis" },
    root_markers = { ".git" },
    -- Runs start from lenses, and their times are inlay hints.
    on_attach = function(_, buffer)
        vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
        vim.lsp.codelens.enable(true, { bufnr = buffer })
    end,
}
