vim.lsp.enable("cgis")
