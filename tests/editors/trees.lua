-- Parses each text in texts.json with the plugin's grammar, and writes the named and the missing nodes to trees.json.

local function collect(node, nodes)
    if node:named() or node:missing() then
        local kind = node:missing() and "MISSING" or node:type()
        table.insert(nodes, { kind, (select(3, node:start())), (select(3, node:end_())) })
    end
    for child in node:iter_children() do
        collect(child, nodes)
    end
    return nodes
end

assert(vim.treesitter.language.add("cgis"))
local trees = vim.tbl_map(function(text)
    local root = vim.treesitter.get_string_parser(text, "cgis"):parse()[1]:root()
    return { has_error = root:has_error(), nodes = collect(root, {}) }
end, vim.json.decode(vim.fn.readblob("texts.json")))
vim.fn.writefile({ vim.json.encode(trees) }, "trees.json")

print("all steps passed")
