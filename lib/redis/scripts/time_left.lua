-- Argument: the value. Returns the milliseconds that all its holds have left, or nil if one is gone.
local function run(k, a)
    local shortest = math.huge
    for i = k + 1, k + n do
        local left = left_of(KEYS[i], ARGV[a + 1])
        if not left then
            return false
        end
        shortest = math.min(shortest, left)
    end
    return shortest
end
