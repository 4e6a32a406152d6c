-- Removes our hold from each key. Argument: the value.
-- Returns 1 if there was one, else the start of what was in its way, or 0 if that has gone.
local function run(k, a)
    local result = 0
    for i = k + 1, k + n do
        if remove(KEYS[i], ARGV[a + 1]) then
            result = 1
        elseif result == 0 then
            local found = obstacle(i)
            result = found and tostring(found):sub(1, 64) or 0
        end
    end
    return result
end
