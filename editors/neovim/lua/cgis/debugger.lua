-- Tells nvim-dap of `cgis dap`.

local M = {}

---@param name string
---@param arguments table<string, any> further launch arguments
---@return table
local function launch(name, arguments)
    return vim.tbl_extend("error", { type = "cgis", request = "launch", name = name, program = "${file}" }, arguments)
end

---@param prompt string
---@return fun(): string
local function asking(prompt)
    return function() return vim.fn.input(prompt) end
end

--- Does nothing without nvim-dap, and leaves alone what the user has set up.
function M.register()
    local found, dap = pcall(require, "dap")
    if not found then
        return
    end
    dap.adapters.cgis = dap.adapters.cgis or { type = "executable", command = "cgis", args = { "dap" } }
    dap.configurations.cgis = dap.configurations.cgis or {
        launch("Debug this program", {}),
        launch("Debug one of its runs", { run = asking("Run: ") }),
        launch("Debug one element", { element = asking("Position, as in 3, 4: "), stopOnEntry = true }),
    }
end

return M
