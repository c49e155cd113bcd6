-- Indents a line as `cgis fmt` would.
--
-- The code is mostly unfinished when a line needs its indentation, so this reads no syntax tree. It goes through the
-- tokens above the line, and keeps a stack of the brackets that are open and of the statement that each is in.

local M = {}

---@class cgis.Token
---@field text string
---@field column integer
---@field indent integer that of its line
---@field starts_line boolean

--- The top level, or a bracket that is still open. All its numbers are columns.
---@class cgis.Scope
---@field inner integer where a statement or an entry starts
---@field outer integer where the closing bracket stands
---@field is_list boolean whether it holds entries, and not statements
---@field statement cgis.Token? the first token of the statement under way
---@field owner integer? where the `if`, loop or procedure stands that still lacks its body
---@field ifs integer[] where the `if`s stand that could still get an `else`

---@param words string
---@return table<string, boolean>
local function set_of(words)
    local set = {}
    for word in words:gmatch("%S+") do
        set[word] = true
    end
    return set
end

local SECTIONS = set_of("INTERFACE CODE CONTROL")
local CLOSERS = set_of(") ] }")
-- A body follows the parentheses after these.
local HEADS = set_of("if for while forall scan procedure template steps")

--- The line to read from. Nothing is open before a procedure or a section that stands at the margin.
---@param line integer
---@return integer
local function first_line(line)
    for above = line - 1, 1, -1 do
        local word = vim.fn.getline(above):match("^%a+")
        if word == "procedure" or word == "template" or SECTIONS[word] then
            return above
        end
    end
    return 1
end

--- The tokens above a line, without comments and `//@` lines. There are none if the line is inside a comment.
---@param line integer
---@return cgis.Token[]?
local function tokens_above(line)
    local tokens, in_comment = {}, false
    for number = first_line(line), line - 1 do
        local text, indent, count = vim.fn.getline(number), vim.fn.indent(number), #tokens
        local margin = text:find("%S")
        local at = margin
        while at and (in_comment or not text:find("^//", at)) do
            local piece
            if in_comment then
                piece = text:match("^.-%*/", at)
                in_comment = piece == nil
            elseif text:find("^/%*", at) then
                piece, in_comment = "/*", true
            else
                piece = text:match("^#?[%w_]+", at) or text:match('^"[^"]*"?', at) or text:sub(at, at)
                local column = indent + at - margin
                table.insert(tokens, { text = piece, column = column, indent = indent, starts_line = #tokens == count })
            end
            at = piece and text:find("%S", at + #piece)
        end
    end
    return not in_comment and tokens or nil
end

--- Takes a token into the statement under way, or starts or ends one with it.
---@param scope cgis.Scope
---@param token cgis.Token
local function advance(scope, token)
    local text = token.text
    if text == ";" or SECTIONS[text] then
        scope.statement, scope.owner = nil, nil
    elseif text == "else" or text == "do" then
        if text == "else" then
            table.remove(scope.ifs)
        end
        scope.statement, scope.owner = nil, token.indent
    elseif not scope.statement then
        if not scope.owner then
            scope.ifs = {}
        end
        if text == "if" then
            table.insert(scope.ifs, token.indent)
        end
        scope.statement = token
    end
end

--- The scope that the n-th token opens within `scope`.
---@param scope cgis.Scope
---@param tokens cgis.Token[]
---@param n integer
---@return cgis.Scope
local function open(scope, tokens, n)
    local token, following = tokens[n], tokens[n + 1]
    local is_list = token.text ~= "{" or scope.is_list or (n > 1 and tokens[n - 1].text == "=")
    local outer = token.indent
    if not is_list and scope.statement == token then
        outer = scope.owner or outer
    end
    local is_aligned = is_list and following and not following.starts_line
    local inner = is_aligned and following.column or outer + vim.fn.shiftwidth()
    return { inner = inner, outer = outer, is_list = is_list, ifs = {} }
end

--- Notes that a bracket within `scope` has closed, which may end a head, a hint or a whole statement.
---@param scope cgis.Scope
---@param closed cgis.Scope
---@param closer string
local function resume(scope, closed, closer)
    local first = scope.statement
    if not closed.is_list then
        scope.statement, scope.owner = nil, nil
    elseif first and closer == ")" and HEADS[first.text] then
        scope.statement, scope.owner = nil, first.indent
    elseif first and first.text == "#HINT" then
        scope.statement = nil
    end
end

--- The innermost scope after these tokens.
---@param tokens cgis.Token[]
---@return cgis.Scope
local function scope_after(tokens)
    local scopes = { { inner = 0, outer = 0, is_list = false, ifs = {} } }
    for n, token in ipairs(tokens) do
        local scope = scopes[#scopes]
        if not CLOSERS[token.text] then
            if not scope.is_list then
                advance(scope, token)
            end
            if token.text:find("^[(%[{]") then
                table.insert(scopes, open(scope, tokens, n))
            end
        elseif #scopes > 1 then
            table.remove(scopes)
            resume(scopes[#scopes], scope, token.text)
        end
    end
    return scopes[#scopes]
end

--- The indentation of a line of the current buffer, or -1 to keep the one that it has.
---@param line integer
---@return integer
function M.of_line(line)
    local tokens = tokens_above(line)
    if not tokens then
        return -1
    end
    local scope, text = scope_after(tokens), vim.fn.getline(line)
    local start = text:match("^%s*([%w_]+)") or text:match("%S")
    if CLOSERS[start] then
        return scope.outer
    elseif scope.is_list or scope.statement then
        -- The formatter lines up the later lines of a statement in many ways, and those stay.
        local outer = scope.is_list and scope.outer or scope.statement.indent
        if start and vim.fn.indent(line) > outer then
            return -1
        elseif scope.is_list then
            return scope.inner
        end
        return start == "{" and outer or math.max(outer + vim.fn.shiftwidth(), tokens[#tokens].indent)
    elseif start == "else" and #scope.ifs > 0 then
        return scope.ifs[#scope.ifs]
    elseif scope.owner then
        return start == "{" and scope.owner or scope.owner + vim.fn.shiftwidth()
    end
    return scope.inner
end

return M
