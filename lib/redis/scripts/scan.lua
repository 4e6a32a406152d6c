-- A few steps of SCAN that keep only what looks like a lock of ours: a key that expires, and holds
-- a value in our format or is a set with our mark. No script can declare the keys that it is about to
-- find. On a server that insists on that, every key is kept, for the caller to inspect.
-- Arguments: the cursor, the pattern. Returns the next cursor and the keys, each followed by a NUL.
local function may_be_ours(key)
    local left = redis.pcall('pttl', key)
    if type(left) == 'table' then
        return left.err:find('undeclared')
    end
    if left < 0 then
        return false
    end
    local start = redis.pcall('getrange', key, 0, 40)
    if type(start) == 'string' then
        return #start == 41 and start:find('^%x+@$')
    end
    if not start.err:find('WRONGTYPE') then
        redis.call('getrange', key, 0, 40)
    end
    return tonumber(redis.pcall('zscore', key, ':redlock-shared') or '')
end

local function scan()
    local found, steps = {ARGV[2]}, 0
    repeat
        local page = redis.call('scan', found[1], 'MATCH', ARGV[3], 'COUNT', 200)
        found[1], steps = page[1], steps + 1
        for _, key in ipairs(page[2]) do
            if #key <= 2100 and may_be_ours(key) and not key:find('\0', 1, true) then
                found[#found + 1] = key
            end
        end
    until found[1] == '0' or steps == 4 or #found > 100
    return table.concat(found, '\0') .. '\0'
end
