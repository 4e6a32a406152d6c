-- Returns what keeps a reader out, or false: another kind of key, or a waiting writer's bar.
local function obstacle(i)
    local bar = redis.pcall('get', KEYS[i + n])
    return not is_shared(KEYS[i]) and get(KEYS[i]) or type(bar) == 'string' and bar
end
