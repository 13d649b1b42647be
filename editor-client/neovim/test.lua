-- Opens a faulty file in Neovim, set up as docs/editors.md says, then fixes and saves it.
-- Usage: nvim --headless --clean -n -l test.lua

local here = vim.fs.dirname(vim.fs.abspath(arg[0]))
local manual = table.concat(vim.fn.readfile(here .. "/../../docs/editors.md"), "\n")
assert(load(assert(manual:match("```lua\n(.-)```"))))()

local project = vim.fn.tempname()
vim.fn.mkdir(project .. "/.git", "p")
vim.env.XDG_CACHE_HOME, vim.env.XDG_STATE_HOME = project .. "/.cache", project .. "/.state"
local lines = vim.fn.readfile(here .. "/../../examples/scores.c")
local before = "\t/* é😀 */ "
lines[11] = before .. vim.trim(lines[11])
vim.fn.writefile(lines, project .. "/scores.c")

local function await(what, condition)
  assert(vim.wait(60000, condition, 20), "expected " .. what .. ", with " .. vim.inspect(vim.diagnostic.get(0)))
end

local function only()
  local diagnostics = vim.diagnostic.get(0)
  return #diagnostics == 1 and diagnostics[1] or {}
end

local function act(title)
  vim.api.nvim_win_set_cursor(0, { only().lnum + 1, only().col })
  vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title == title end })
end

vim.cmd("filetype on")
vim.cmd.edit(project .. "/scores.c")
await("the finding", function() return only().code == "out-of-bounds" end)
local found = only()
assert(found.lnum == 10 and lines[11]:sub(found.col + 1, found.end_col) == "scores[player]", vim.inspect(found))
assert(found.message:find('standard input: "10', 1, true), found.message)

local source = vim.api.nvim_get_current_buf()
act("Debug this finding")
await("GDB at the fault", function()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false)):find("11%s+/%*.*scores%[player%] = 1;.*%(gdb%)") ~= nil
end)
vim.cmd("bwipeout!")
vim.api.nvim_set_current_buf(source)

vim.api.nvim_buf_set_lines(0, 0, 0, false, { "// Not saved yet." })
await("it to follow an edit", function() return only().user_data.lsp.range.start.line == 11 end)

vim.cmd("%s/<= 10/< 10/ | write")
await("the fix to clear it", function() return #vim.diagnostic.get(0) == 0 end)

vim.cmd("%s/< 10/< @/ | write")
await("a failure to show", function() return only().code == "failed" end)
io.write("\nneovim: 1 passed, 0 failed\n")
