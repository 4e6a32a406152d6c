-- run_fetched.lua replaces peek and delete with ones that are cheaper in a batch.

-- As GET, but returns an error and does not raise it.
local function peek(key)
    return redis.pcall('get', key)
end

local function delete(key)
    return redis.call('del', key)
end

-- As GET, but returns true for a key that is not a string.
local function get(key)
    local value = peek(key)
    if type(value) ~= 'table' then
        return value
    end
    return value.err:find('WRONGTYPE') ~= nil or redis.call('get', key)
end
