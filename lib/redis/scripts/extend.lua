-- Makes our hold on each key last at least the ttl. It never adds one. Helpers: the break markers.
-- Arguments: the value, the ttl in ms.
-- Returns 1 if every key has our hold, -1 if break.lua deleted one, else nil.
local function run(k, a)
    local result = 1
    for i = k + 1, k + n do
        if not extend(KEYS[i], ARGV[a + 1], ARGV[a + 2]) then
            if peek(KEYS[i + n]) == '' then
                return -1
            end
            result = false
        end
    end
    return result
end
