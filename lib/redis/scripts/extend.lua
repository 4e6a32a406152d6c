-- Makes our hold on each key last at least the ttl. It never adds one. Helpers: the break markers.
-- Arguments: the value, the ttl in ms.
-- Returns 1 if every key has our hold, -1 if break.lua deleted one, else nil.
local function run(k, a)
    local result = 1
    for i = k + 1, k + n do
        local left = left_of(KEYS[i], ARGV[a + 1])
        if not left then
            if peek(KEYS[i + n]) == '' then
                return -1
            end
            result = false
        elseif left < tonumber(ARGV[a + 2]) then
            prolong(KEYS[i], ARGV[a + 1], ARGV[a + 2])
        end
    end
    return result
end
