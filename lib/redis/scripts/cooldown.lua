-- A cooldown is a string with the value that started it. Whoever finds one copies it to the nodes that
-- lack it, so deleting it is not enough: each node also lists the last few that were withdrawn, by the
-- first 40 bytes of their values, with a newline before and after each.
-- Helpers: the cooldowns, the lists. Arguments, but for `read`: the value, a ttl in ms.
local n = tonumber(ARGV[1])

local function text(key)
    local value = redis.pcall('get', key)
    return type(value) == 'string' and value:sub(1, 512):match('^%Z*') or ''
end

local function is_withdrawn(value, list)
    return list:find('\n' .. value:sub(1, 40) .. '\n', 1, true)
end

-- Returns the PTTL, the value and the list of each name, each followed by a NUL.
local function read(k)
    local fields = {}
    for i = 1, n do
        local key = KEYS[k + n + i]
        fields[i] = string.format('%.0f', redis.call('pttl', key)) .. '\0' .. text(key) .. '\0'
            .. text(KEYS[k + 2 * n + i]) .. '\0'
    end
    return table.concat(fields)
end

-- Sets none if a name has another value, and else each that was not withdrawn. Returns 1 if that is all
-- of them, else 0. Someone's copy may have come first.
local function set(k, a)
    local value, all = ARGV[a + 1], 1
    for i = k + n + 1, k + 2 * n do
        if redis.call('pttl', KEYS[i]) ~= -2 and text(KEYS[i]) ~= value then
            return 0
        end
    end
    for i = k + n + 1, k + 2 * n do
        if is_withdrawn(value, text(KEYS[i + n])) then
            all = 0
        elseif redis.call('pttl', KEYS[i]) < tonumber(ARGV[a + 2]) then
            -- A full node lets a script write only once it has begun with a write that frees memory.
            redis.call('del', KEYS[i])
            redis.call('set', KEYS[i], value, 'PX', ARGV[a + 2])
        end
    end
    return all
end

local function withdraw(k, a)
    local value = ARGV[a + 1]
    for i = k + n + 1, k + 2 * n do
        local list, left = text(KEYS[i + n]), tonumber(ARGV[a + 2])
        if text(KEYS[i]) == value then
            left = math.max(left, redis.call('pttl', KEYS[i]))
            redis.call('del', KEYS[i])
        end
        if not is_withdrawn(value, list) then
            list = (list == '' and '\n' or list:sub(-(11 * 41 + 1))) .. value:sub(1, 40) .. '\n'
        end
        left = math.max(left, redis.call('pttl', KEYS[i + n]))
        -- For a full node, as above.
        redis.call('del', KEYS[i + n])
        redis.call('set', KEYS[i + n], list, 'PX', string.format('%.0f', left))
    end
    return 1
end
