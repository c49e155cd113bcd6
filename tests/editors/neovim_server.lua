-- What a user does in Neovim. It runs in an empty folder, after the manual's set-up.

-- How many milliseconds anything may take before it counts as a hang.
local PATIENCE = 90000

local PROGRAM = [[
//@ N = 100
//@ values = x
PROGRAM totals;
INTERFACE
extern in float values<N>;
extern out float doubled<N>;
CODE
import "lib.cgish";
CONTROL
/* é😀 */ forall (v in values, d in dubled) twice(v, d);
]]

local LIBRARY = "procedure twice(in float value, out float result) { result = value * 2; }"

-- Waits until the text that `look` gives matches `pattern`.
local function expect(what, pattern, look)
    local found = vim.wait(PATIENCE, function() return look():find(pattern) ~= nil end, 20)
    assert(found, ("%s should match `%s`, but is `%s`"):format(what, pattern, look()))
end

local function press(keys)
    vim.api.nvim_feedkeys(vim.keycode(keys), "mtx", false)
end

local function go_to(word)
    assert(vim.fn.search(word, "cw") > 0, word)
end

local function text_of(buffer)
    return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

-- Each error's code, and the text that it underlines.
local function errors()
    return vim.iter(vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })):map(function(it)
        return it.code .. " " .. vim.api.nvim_buf_get_text(0, it.lnum, it.col, it.end_lnum, it.end_col, {})[1]
    end):join("\n")
end

local function popup()
    local window = vim.b.lsp_floating_preview
    return window and text_of(vim.api.nvim_win_get_buf(window)) or ""
end

local function lenses()
    return vim.iter(vim.lsp.codelens.get({ bufnr = 0 })):map(function(it) return it.lens.command.title end):join("\n")
end

-- Each inlay hint, after the text that it follows.
local function hints()
    return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):map(function(it)
        local at = it.inlay_hint.position
        return vim.fn.getline(at.line + 1):sub(1, at.character) .. " " .. it.inlay_hint.label
    end):join("\n")
end

vim.fn.mkdir(".git")
vim.fn.writefile({ LIBRARY }, "lib.cgish")
vim.fn.writefile(vim.split(PROGRAM, "\n", { trimempty = true }), "totals.cgis")
vim.cmd.edit("totals.cgis")
expect("the error", "^unknown%-name dubled$", errors)

go_to("dubled")
press("ao<Esc>")
expect("the error", "^$", errors)

go_to("twice")
press("K")
expect("the hover", "twice%(in float value, out float result%)", popup)

vim.lsp.buf.rename("double_it")
expect("the program", "doubled%) double_it%(v, d%);", function() return text_of(0) end)
expect("the import", "^procedure double_it%(", function() return text_of(vim.fn.bufnr("lib.cgish")) end)
expect("the error", "^$", errors)

-- Neovim asks which of a line's lenses is meant.
vim.ui.select = function(items, options, choose)
    choose(vim.iter(items):find(function(it) return options.format_item(it):find("^Run and profile") end))
end

expect("the lenses", "^Run and profile\nPlay$", lenses)
vim.fn.cursor(vim.lsp.codelens.get({ bufnr = 0 })[1].lens.range.start.line + 1, 1)
press("grx")
expect("the time", "double_it%(v, d%); [%d.]+ ms", hints)

go_to("100")
press("ciw200<Esc>")
expect("the time", "stale", hints)
expect("the lens", "[%d.]+ ms on .*stale", lenses)

-- Chooses the code action with this title at the cursor.
local function act(title)
    vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title == title end })
end

go_to("(v, d)")
act("Trace the middle element")
vim.cmd.buffer("lib.cgish")
expect("the traced value", "result = value %* 2; = 200%.0", hints)
go_to("2;")
press("r3")
expect("the traced value", "result = value %* 3; = 300%.0", hints)
act("End the trace")
expect("the hints", "^$", hints)

print("all steps passed")
