-- As extend.lua, but also puts our hold on a key that has room for it. Helpers: the break markers.
-- Arguments: the value, the ttl in ms.
-- Returns 1 if every key has our hold now, -1 if break.lua deleted one, else nil.
local function run(k, a)
    local value, ttl = ARGV[a + 1], ARGV[a + 2]
    for i = k + 1, k + n do
        if peek(KEYS[i + n]) == '' then
            return -1
        end
    end
    for i = k + 1, k + n do
        if not (extend(KEYS[i], value, ttl) or create(KEYS[i], value, ttl)) then
            return false
        end
    end
    return 1
end
