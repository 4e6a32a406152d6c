-- Returns the values of up to 1000 readers, each followed by a NUL.
local function run()
    local values = {}
    if is_shared(KEYS[1]) then
        values = redis.call('zrevrange', KEYS[1], 0, 999)
    end
    if values[#values] == MARK then
        values[#values] = nil
    end
    values[#values + 1] = ''
    return table.concat(values, '\0')
end
