-- An exclusive lock is a string that holds its owner's value.
-- Returns the milliseconds that the hold has left, or false if there is none with this value.
local function left_of(key, value)
    return get(key) == value and redis.call('pttl', key)
end
