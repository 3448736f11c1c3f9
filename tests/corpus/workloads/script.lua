-- Exercises the interpreter, the collector, the compiler and the libraries in turn.

local seed = 1
local function random(bound)
  seed = (seed * 1103515245 + 12345) & 0x7fffffff
  return (seed >> 8) % bound + 1
end

local function calls()
  local function paths(x, y)
    if x == 0 or y == 0 then return 1 end
    return paths(x - 1, y) + paths(x, y - 1)
  end
  local function sum(first, ...)
    if first then return first + sum(...) end
    return 0
  end
  local total = paths(9, 10)
  for i = 1, 5000 do
    local function scaled(x) return x * i end
    total = total + sum(scaled(1), scaled(2), 3, 4)
  end
  return total
end

local function integers()
  local composite, primes, bits = {}, 0, 0
  for n = 1, 100000 do composite[n] = false end
  for n = 2, #composite do
    if not composite[n] then
      primes, bits = primes + 1, (bits << 3 | bits >> 61) ~ n // 3
      for multiple = n * n, #composite, n do composite[multiple] = true end
    end
  end
  return primes, bits
end

local function floats()
  local beads = {}
  for i = 1, 12 do beads[i] = { x = math.sin(i), y = i / 7, dx = 0.0, dy = 0.0 } end
  for _ = 1, 300 do
    for _, a in ipairs(beads) do
      for j = 1, #beads do
        local x, y = beads[j].x - a.x, beads[j].y - a.y
        local pull = 0.001 / math.sqrt(x * x + y * y + 0.1)
        a.dx, a.dy = a.dx + x * pull, a.dy + y * pull
      end
      a.x, a.y = a.x + a.dx, a.y + a.dy
    end
  end
  return ("%.12f %.12f"):format(beads[1].x, beads[12].y)
end

local function objects()
  local Node = {}
  Node.__index = Node
  Node.__add = function(left, right) return setmetatable({ left = left, right = right }, Node) end
  function Node:size() return self.left and 1 + self.left:size() + self.right:size() or 1 end
  local function grow(depth)
    return depth == 0 and setmetatable({}, Node) or grow(depth - 1) + grow(depth - 1)
  end
  local total = 0
  for round = 1, 16 do total = total + grow(7 + round % 4):size() end
  return total
end

local function strings()
  local words = {}
  for i = 1, 8000 do
    words[i] = string.char(96 + random(26), 96 + random(9)):rep(random(3)) .. random(40)
  end
  local text, counts, distinct = table.concat(words, " "), {}, {}
  for letters, digits in text:gmatch("(%a+)(%d+)") do
    counts[letters] = (counts[letters] or 0) + tonumber(digits)
  end
  for letters in pairs(counts) do distinct[#distinct + 1] = letters end
  table.sort(distinct)
  local swapped, changes = text:gsub("(%l)(%l)%1", "%2%1"):upper():gsub("%f[%d]1%d", string.reverse)
  local packed = string.pack("<i4s2d", changes, distinct[1], 0.25)
  return #distinct, #swapped, utf8.len(text), string.unpack("<i4s2d", packed)
end

local function sorting()
  local items = {}
  for _ = 1, 6000 do table.insert(items, { key = random(100000) }) end
  table.sort(items, function(a, b) return a.key < b.key end)
  for _ = 1, 20 do table.remove(items, random(#items)) end
  return items[1].key, items[3000].key, items[#items].key
end

local function control()
  local numbers = coroutine.wrap(function()
    for i = 1, math.huge do coroutine.yield(i) end
  end)
  local failures = 0
  for _ = 1, 12000 do
    local ok = pcall(function(n) if n % 3 == 0 then error({ n }) end end, numbers())
    if not ok then failures = failures + 1 end
  end
  return failures
end

local function compiling()
  local operators, total = { "+", "-", "*", "&", "|", "~" }, 0
  local function expression(depth)
    if depth == 0 then return random(2) == 1 and "x" or tostring(random(999)) end
    return "(" .. expression(depth - 1) .. operators[random(6)] .. expression(depth - 1) .. ")"
  end
  local template = "local x = ... for i = 1, 3 do if x > i then x = %s else x = #{ %s } end end return x"
  for i = 1, 250 do
    local chunk = assert(load(template:format(expression(5), expression(3))))
    total = total ~ assert(load(string.dump(chunk)))(i)
  end
  return total
end

for _, part in ipairs({ calls, integers, floats, objects, strings, sorting, control, compiling }) do
  print(part())
end
