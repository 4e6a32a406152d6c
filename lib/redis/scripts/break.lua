-- Deletes someone's hold. It leaves a marker for as long as the hold would have lasted, or a renewing
-- holder could take the gap for a restart and refill it. Helper: the marker.
-- Argument: the value, which inspect.lua may have cut short. Returns an enum break_result.
local function run(k, a)
    local key, value, left = KEYS[k + 1], ARGV[a + 1]
    local found = get(key)
    if found == true then
        if not is_shared(key) then
            return -1
        end
        left = left_of(key, value)
        remove(key, value)
    elseif found and found:sub(1, 512) == value then
        left = redis.call('pttl', key)
        redis.call('del', key)
    end
    if left and left > 0 then
        redis.pcall('set', KEYS[k + 2], '', 'PX', digits(left))
    end
    return left and 1 or 0
end
