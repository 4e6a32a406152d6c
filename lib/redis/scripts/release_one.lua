-- All that release.lua does for one exclusive lock, as a whole script in half the bytes. A caller
-- with one lock at a time pays for every byte and function on every node: a tenth of its rate.
local value, held = redis.pcall('get', KEYS[1]), 0
if value == ARGV[2] then
    held = redis.call('del', KEYS[1])
elseif type(value) == 'table' and not value.err:find('WRONGTYPE') then
    return value
end
local ids = redis.pcall('get', KEYS[2])
if type(ids) ~= 'string' then
    return held
elseif ids ~= '' then
    wake(KEYS[2], ids)
    held = held + 2
end
redis.pcall('publish', KEYS[2], '')
return held
