-- What the plugin does without the language server. The arguments are files that are indented well.

-- How many milliseconds anything may take before it counts as a hang.
local PATIENCE = 90000

vim.lsp.enable("cgis", false)

local function equal(what, found, wanted)
    assert(vim.deep_equal(found, wanted), ("%s is %s, not %s"):format(what, vim.inspect(found), vim.inspect(wanted)))
end

local function press(keys)
    vim.api.nvim_feedkeys(vim.keycode(keys), "mtx", false)
end

local function go_to(text)
    vim.fn.cursor(1, 1)
    assert(vim.fn.search("\\V" .. text, "cW") > 0, text)
end

local function has_lines(what, wanted)
    equal(what .. "'s length", vim.fn.line("$"), #wanted)
    for number, line in ipairs(wanted) do
        equal(("%s:%d"):format(what, number), vim.fn.getline(number), line)
    end
end

-- The capture that colours the start of `text`.
local function colour_of(text)
    go_to(text)
    local captures = vim.treesitter.get_captures_at_pos(0, vim.fn.line(".") - 1, vim.fn.col(".") - 1)
    local colours = vim.iter(captures):filter(function(it) return it.capture ~= "spell" and it.capture ~= "_line" end)
    return vim.iter(colours:totable()):fold({ pattern_id = 0 }, function(last, it)
        return it.pattern_id >= last.pattern_id and it or last
    end).capture
end

vim.cmd.edit("totals.cgis")
vim.treesitter.get_parser():parse(true)
local COLOURS = {
    ["//@"] = "keyword.directive",
    ["small"] = "label",
    ["100"] = "number",
    ["INTERFACE"] = "keyword",
    ["extern"] = "keyword.modifier",
    ["float"] = "type.builtin",
    ["N>"] = "constant",
    ["// Doubles"] = "comment",
    ["twice(in"] = "function",
    ["value,"] = "variable.parameter",
    ["abs"] = "function.builtin",
    ["+ value"] = "operator",
    ["forall"] = "keyword.repeat",
    ["twice(v"] = "function.call",
}
for text, colour in pairs(COLOURS) do
    equal("the colour of " .. text, colour_of(text), colour)
end

go_to("result = sum")
-- Neovim finds the folds in the background.
assert(vim.wait(PATIENCE, function() return vim.fn.foldlevel(".") > 0 end, 10), "there is no fold")
press("zc")
equal("the fold", { vim.fn.foldclosed("."), vim.fn.foldclosedend(".") }, { 10, 13 })
press("zo")

local COMMENTED = { ["    result = sum;"] = "    // result = sum;", ["//@   N = 100"] = "/* //@   N = 100 */" }
for line, commented in pairs(COMMENTED) do
    go_to(line)
    press("gcc")
    equal("the comment", vim.fn.getline("."), commented)
    vim.treesitter.get_parser():parse(true)
    press("gcc")
    equal("the line", vim.fn.getline("."), line)
end

-- The grammar's scanner has a state, which must come out the same when only a part of the text is parsed again.
local function tree()
    return vim.treesitter.get_parser():parse(true)[1]:root():sexpr()
end
local whole = tree()
for offset = 1, vim.fn.line2byte(5) do
    vim.cmd("goto " .. offset)
    press("i<Del><Del><Esc>")
    assert(tree())
    vim.cmd("silent undo")
    equal("the tree after an edit at byte " .. offset, tree(), whole)
end

-- Neovim reads no indent query itself, but it can tell that this one fits the grammar.
assert(vim.treesitter.query.get("cgis", "indents"))

local indented = vim.fn.readfile("indented.cgis")
vim.cmd.edit({ "typed.cgis", bang = true })
local keys = vim.iter(indented):map(function(line) return (vim.trim(line):gsub("<", "<lt>")) end)
press("i" .. keys:join("<CR>") .. "<Esc>")
has_lines("the typed program", indented)
vim.cmd("%left")
press("gg=G")
has_lines("the program that was indented anew", indented)

assert(#arg > 0)
for _, path in ipairs(arg) do
    vim.cmd.edit({ path, bang = true })
    vim.cmd("silent normal gg=G")
    has_lines(path, vim.fn.readfile(path))
end

print("all steps passed")
