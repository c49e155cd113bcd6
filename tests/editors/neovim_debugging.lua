-- Starts the adapter and launches a program as the plugin tells nvim-dap to. This script stands in for nvim-dap, which
-- has no package to install, so it tests the plugin's side alone.

-- How many milliseconds anything may take before it counts as a hang.
local PATIENCE = 90000

-- The line of `result = sum;`.
local LINE = 12

local dap = { adapters = {}, configurations = {} }
package.loaded.dap = dap
vim.lsp.enable("cgis", false)
vim.cmd.edit("totals.cgis")

-- Launches with a breakpoint, gives `answer` to any prompt, and tells the first stop's line and `value` there.
local function first_stop(configuration, answer)
    local adapter, received = dap.adapters[configuration.type], ""
    assert(adapter.type == "executable")
    local process = vim.system({ adapter.command, unpack(adapter.args) }, {
        stdin = true,
        stdout = function(_, text) received = received .. (text or "") end,
    })
    local function wait_for(field, value)
        local found
        vim.wait(PATIENCE, function()
            for length, start in received:gmatch("Content%-Length: (%d+)\r\n\r\n()") do
                local is_whole, message = pcall(vim.json.decode, received:sub(start, start + length - 1))
                found = found or is_whole and message[field] == value and message
            end
            return found
        end, 10)
        assert(found and found.success ~= false, received)
        return found.body
    end
    local sent = 0
    local function request(command, arguments)
        sent = sent + 1
        local text = vim.json.encode({ seq = sent, type = "request", command = command, arguments = arguments })
        process:write(("Content-Length: %d\r\n\r\n%s"):format(#text, text))
        return wait_for("request_seq", sent)
    end

    local file = vim.fn.expand("%:p")
    vim.fn.input = function() return answer end
    request("initialize", { adapterID = "nvim-dap" })
    request(configuration.request, vim.tbl_map(function(value)
        return type(value) == "function" and value() or value == "${file}" and file or value
    end, configuration))
    wait_for("event", "initialized")
    request("setBreakpoints", { source = { path = file }, breakpoints = { { line = LINE } } })
    request("configurationDone")
    local frame = request("stackTrace", { threadId = wait_for("event", "stopped").threadId }).stackFrames[1]
    local value = request("evaluate", { expression = "value", frameId = frame.id }).result
    request("disconnect")
    process:write(nil)
    process:wait(PATIENCE)
    return ("%d: %s"):format(frame.line, value)
end

local program, run, element = unpack(dap.configurations.cgis)
local stops = { first_stop(program), first_stop(run, "small"), first_stop(element, "7") }
assert(vim.deep_equal(stops, { "12: 20.0", "12: 20.0", "11: 27.0" }), vim.inspect(stops))

print("all steps passed")
