-- As GET, but returns true for a key that is not a string.
local function get(key)
    local value = redis.pcall('get', key)
    if type(value) ~= 'table' then
        return value
    end
    return value.err:find('WRONGTYPE') ~= nil or redis.call('get', key)
end
