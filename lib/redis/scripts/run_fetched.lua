-- Runs a batch that reads all its keys with one MGET, and deletes with one DEL, since a call from
-- Lua costs more than the work that it does. MGET takes a key of another type for none. So this
-- suits only a script to which that is the same, and which reads no key after it has written it.

-- Returns each key's value; or nil if the user may not run MGET, or two commands share a key.
local function fetch()
    -- Where the server lets us ask first, a refusal stays out of its ACL log.
    local asked, may = pcall(redis.acl_check_cmd, 'mget', KEYS[1])
    local values, by_key = (may or not asked) and redis.pcall('mget', unpack(KEYS)), {}
    if not values or values.err then
        return nil
    end
    for i, key in ipairs(KEYS) do
        if by_key[key] ~= nil then
            return nil
        end
        by_key[key] = values[i]
    end
    return by_key
end

local fetched, unwanted = fetch(), {}
if fetched then
    peek = function(key)
        return fetched[key]
    end
    delete = function(key)
        unwanted[#unwanted + 1] = key
        return 1
    end
end
local results = run_batch()
if #unwanted > 0 then
    redis.call('del', unpack(unwanted))
end
return results
