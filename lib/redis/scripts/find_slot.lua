-- The locks are a name's slots. Argument: a value, or '' to find those that are free.
-- Returns a string with '1' for each slot that matches, and '0' for the others.
local n = tonumber(ARGV[1])
local function find_slot(k, a)
    local wanted, marks = ARGV[a + 1] ~= '' and ARGV[a + 1], {}
    for i = 1, n do
        local found = redis.pcall('get', KEYS[k + i])
        if type(found) == 'table' and not found.err:find('WRONGTYPE') then
            return found
        end
        marks[i] = found == wanted and '1' or '0'
    end
    return table.concat(marks)
end
