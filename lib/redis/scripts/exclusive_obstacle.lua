-- Returns what keeps an exclusive lock out, or false.
local function obstacle(i)
    return get(KEYS[i])
end
