-- LuaJIT as a callconv adapter:  callconv run --ffi luajit.exe --ffi-arg luajit.lua
-- On Linux, give a 32-bit luajit in the same way.
local ffi = require("ffi")

ffi.cdef([[
const char *callconv_exchange(const char *answer);
uint32_t GetLastError(void);
]])
local suite = ffi.load(os.getenv("CALLCONV_DLL"))
-- Bound now, so that doing so later cannot change the last error.
local last_error = ffi.os == "Windows" and ffi.C.GetLastError or ffi.errno

-- LuaJIT's manual rules out long double and vectors, aggregates and `...` in callbacks, and passes an aggregate
-- through `...` by reference.
local both = "cdecl stdcall fastcall thiscall bool enum int64 float nested reuse"
local description = table.concat({
  "callconv 1",
  "name " .. jit.version,
  "calls " .. both .. " struct union array packed aligned bitfield variadic promotion last-error",
  "callbacks " .. both,
  "lookup cdecl stdcall fastcall int64 float struct",
  "most-callbacks 40",
}, "\n")

-- Declares a request's C types, and gives its other lines as a table. Each value is a typed pointer.
local function parse(text)
  local request, declarations = { job = text:match("^%S+"), arguments = {}, types = {} }, {}
  for key, rest in text:gmatch("\n(%S+) ([^\n]*)") do
    if key == "c" then declarations[#declarations + 1] = rest else request[key] = tonumber(rest) or rest end
    if key == "argument" then table.insert(request.types, rest) end
  end
  ffi.cdef(table.concat(declarations, "\n"))
  local function pointer(line)
    local type, address = line:match("(%S+) (%d+)")
    return type ~= "void" and ffi.cast(type .. "*", tonumber(address)), type
  end
  for i, line in ipairs(request.types) do request.arguments[i], request.types[i] = pointer(line) end
  request.result = request.result and pointer(request.result)
  return request
end

-- What LuaJIT itself refuses, before any call is made.
local refusals = {
  ["NYI: cannot call"] = "LuaJIT refuses so many bytes of arguments",
  ["cannot convert 'function'"] = "LuaJIT refuses a callback with so many arguments",
  ["invalid value near ':'"] = "LuaJIT refuses a 64-bit bitfield",
}
local function refusal(message)
  for text, reason in pairs(refusals) do
    if message:find(text, 1, true) then return "decline " .. reason end
  end
end

local jobs, callbacks = {}, {}

-- Answers requests until one says to return from a callback.
local function serve(answer)
  while true do
    local text = ffi.string(suite.callconv_exchange(answer))
    if text == "return\n" then return end
    local ok, outcome = pcall(function()
      local request = parse(text)
      return jobs[request.job](request)
    end)
    answer = ok and outcome or refusal(outcome) or "error " .. outcome
  end
end
jit.off(serve) -- The manual asks for this wherever a C call may call back.

function jobs.call(request)
  local values = {}
  for i, type in ipairs(request.types) do
    values[i] = ("a[%d][0]"):format(i)
    -- A Lua number goes through `...` as a double, so the manual has the caller give it its type.
    if request.fixed and i > request.fixed then values[i] = ("ffi.new('%s', %s)"):format(type, values[i]) end
  end
  -- A loop of its own for each case, so that the JIT compiles this very call.
  local loop = assert(loadstring(("local ffi, last_error, f, a, result, count = ... for _ = 1, count do %s f(%s) end return last_error()")
    :format(request.result and "result[0] =" or "", table.concat(values, ", "))))
  local target = ffi.cast(request.id .. "_pointer", request.target)
  return "ok " .. loop(ffi, last_error, target, request.arguments, request.result, request["repeat"])
end

function jobs.callback(request)
  local callback = ffi.cast(request.id .. "_pointer", function(...)
    for i, argument in ipairs(request.arguments) do argument[0] = select(i, ...) end
    serve("entered " .. request.id)
    if request.result then return request.result[0] end
  end)
  callbacks[request.id] = callback
  return "ok " .. tonumber(ffi.cast("uintptr_t", callback))
end

function jobs.free(request)
  callbacks[request.id]:free()
  callbacks[request.id] = nil
  return "ok"
end

function jobs.lookup(request)
  ffi.cdef(("%s asm(%q);"):format(request.prototype, request.name))
  return "ok " .. tonumber(ffi.cast("uintptr_t", ffi.load(request.library)[request.id]))
end

serve(description)
