-- The history is a capped stream of events, in the format of docs/keys.md. Nothing here raises an
-- error for a user who may not write it.
local n, ENTRIES, ENTRY_SIZE, KEPT_MS = tonumber(ARGV[1]), 16000, 256, '7776000000'

-- Where the server lets us ask first, a refusal stays out of its ACL log.
local function may(...)
    local asked, allowed = pcall(redis.acl_check_cmd, ...)
    return allowed or not asked
end

-- One more key could then cause an eviction, or take the room that a lock needs.
local function is_nearly_full()
    local info = may('info', 'memory') and redis.pcall('info', 'memory')
    info = type(info) == 'string' and info or ''
    local limit = tonumber(info:match('\nmaxmemory:(%d+)')) or 0
    return limit > 0 and (tonumber(info:match('\nused_memory:(%d+)')) or 0) > 0.8 * limit
end

-- A long event is followed by empty entries, so that the cap on their number bounds the bytes.
local function add(stream, name, value, event)
    local function xadd(...)
        return redis.pcall('xadd', stream, 'MAXLEN', '~', ENTRIES, '*', ...)
    end
    if may('xadd', stream, '*', 'name', '')
        and type(xadd('name', name, 'value', value, 'event', event)) == 'string' then
        for _ = 1, (#name + #value + #event) / ENTRY_SIZE do
            xadd('name', '', 'value', '', 'event', '')
        end
        redis.pcall('pexpire', stream, KEPT_MS)
    end
end

-- While a lock is held, a note beside it has the note's lifetime, how long the lock had been held
-- by then, its token, and the start of its value. The event 'n' only renews that, unless it is gone.
-- Helpers: the notes, the stream. Arguments: the value, the event, the note's ttl, the prefix's size.
local is_full
local function record(k, a)
    local value, event, ttl = ARGV[a + 1], ARGV[a + 2], ARGV[a + 3]
    local kind, held_and_token = event:match('^(.) (%S+ %S+)')
    if is_full == nil then
        is_full = is_nearly_full()
    end
    for i = k + 1, k + n do
        local note = redis.pcall('get', KEYS[i + n])
        if ttl == '0' and type(note) == 'string' and note:sub(-40) == value:sub(1, 40) then
            redis.pcall('del', KEYS[i + n])
        elseif ttl ~= '0' and not is_full then
            redis.pcall('set', KEYS[i + n], ttl .. ' ' .. held_and_token .. ' ' .. value:sub(1, 40),
                'PX', ttl)
        end
        if not is_full and (kind ~= 'n' or not note) then
            add(KEYS[i + 2 * n], KEYS[i]:sub(ARGV[a + 4] + 1), value, event)
        end
    end
    return 1
end

local function is_held(key, value)
    local found = redis.pcall('get', key)
    return found == value or type(found) == 'table' and tonumber(redis.pcall('zscore', key, value) or '')
end

-- Arguments: the first id; a name, or '' for all; the prefix's size.
-- Returns strings that each end in a NUL: the next id or '', why nothing new is recorded or '', and
-- then four for each event: its id, with a '+' before it if the lock is held now; name; value; event.
local function read()
    local stream, wanted = KEYS[1], ARGV[3]
    local page = may('xrange', stream, '-', '+') and redis.pcall('xrange', stream, ARGV[2], '+', 'COUNT', 201)
    if not page or page.err and page.err:find("can't run this command") then
        return {err = "NOPERM this user has no permissions to run the 'xrange' command"}
    elseif page.err then
        return page
    end
    local out = {page[201] and page[201][1] or '',
        not may('xadd', stream, '*', 'name', '') and 'acl' or is_nearly_full() and 'full' or ''}
    for i = 1, math.min(#page, 200) do
        local _, name, _, value, _, event = unpack(page[i][2])
        if event and name ~= '' and (wanted == '' or name == wanted
            or name:gsub(':redlock%-slot%d+$', '') == wanted) then
            local is_open = event:find('^[sn]') and is_held(stream:sub(1, ARGV[4]) .. name, value)
            for _, field in ipairs({(is_open and '+' or '') .. page[i][1], name, value, event}) do
                out[#out + 1] = field:match('^%Z*')
            end
        end
    end
    return table.concat(out, '\0') .. '\0'
end
