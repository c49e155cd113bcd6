vim.filetype.add({ extension = { cgis = "cgis", cgish = "cgis" } })
