-- Joins a lock's queue, stays in it, or leaves it. The queue is a string of 16-character ids, so it
-- needs no commands beyond those of a lock. A waiter lives while the key queue .. id does.
--
-- A long queue has a copy of its first ids in `front`. Those behind them read only that, so a
-- check-in costs the same however many wait.
--
-- Helpers: the queue, our sign of life, the front, the bar, and the signs of life of those whom we
-- last saw ahead, which are the only ones that we may find dead.
-- Arguments: our id, the step (enum queue_step in command.h), how long a place is kept in ms,
-- and how many slots are still free after the one that we have won.
-- Returns the fields of enum queue_field, and the first ids.
local LEAVE, STAY, ANNOUNCE, FRONT_SIZE = '0', '2', '3', 8 * 16
local SLOT_ID = 's' .. string.rep('.', 15)
local lock, queue, alive, front, bar
local id, step, kept, spare = ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5])

-- As GET, but returns true for a key that is not a string.
local function get(key)
    local value = redis.pcall('get', key)
    if type(value) ~= 'table' then
        return value
    end
    return value.err:find('WRONGTYPE') ~= nil or redis.call('get', key)
end

-- Calls the first waiter; or, if that is a reader, all the readers at the head.
local function wake(ids)
    local at = 1
    repeat
        redis.pcall('publish', queue .. ids:sub(at, at + 15), '')
        at = at + 16
    until ids:sub(1, 1) ~= 'r' or ids:sub(at, at) ~= 'r'
end

local function without(ids, at)
    return ids:sub(1, at - 1) .. ids:sub(at + 16)
end

local function without_the_dead(ids)
    local pruned = 0
    for i = 6, #KEYS do
        local at = ids:find(KEYS[i]:sub(-16), 1, true)
        if at and not get(KEYS[i]) then
            ids, pruned = without(ids, at), pruned + 1
        end
    end
    return ids, pruned
end

local function store(ids)
    if ids == '' then
        redis.call('del', queue)
    else
        redis.call('set', queue, ids, 'PX', kept)
    end
    if #ids > FRONT_SIZE then
        redis.call('set', front, ids:sub(1, FRONT_SIZE), 'PX', kept)
    else
        redis.call('del', front)
    end
end

-- Readers with only readers ahead of them are all at the head. A waiter for a slot counts only its
-- own kind, since the others can use no slot but 0.
local function place_of(ids, at)
    if id:find('^s') then
        return (select(2, ids:sub(1, at - 1):gsub('s', '')))
    end
    for ahead = 1, at, 16 do
        if ids:sub(ahead, ahead) ~= 'r' then
            return math.floor(at / 16)
        end
    end
    return 0
end

-- A waiter for a slot is shown its own kind, and the first of any other.
local function front_of(ids)
    if not id:find('^s') then
        return ids:sub(1, FRONT_SIZE)
    end
    local shown, has_other, at = '', false, 1
    while at and at < #ids and #shown < FRONT_SIZE do
        shown, has_other = shown .. ids:sub(at, at + 15), has_other or ids:sub(at, at) ~= 's'
        at = not has_other and at + 16 or ids:find('s', at + 16, true)
    end
    return shown
end

local function wake_for_slots(ids, count)
    for waiter in ids:gmatch(SLOT_ID) do
        if count == 0 then
            break
        end
        redis.pcall('publish', queue .. waiter, '')
        count = count - 1
    end
end

local function check_in()
    -- Only now are they all there, if some are not declared: see encode.c.
    lock, queue, alive, front, bar = unpack(KEYS)
    local left = redis.call('pttl', lock)
    local is_string = left ~= -2 and get(lock) ~= true and 1 or 0
    if step == LEAVE then
        redis.call('del', alive)
    else
        local first = step == STAY and redis.call('get', alive) and redis.call('get', front)
        redis.call('set', alive, '', 'PX', kept)
        if first and not first:find(id, 1, true) then
            redis.pcall('pexpire', queue, kept)
            return {-1, left, is_string, 0, first}
        end
    end

    local before = redis.call('get', queue) or ''
    local ids, pruned = without_the_dead(#before % 16 == 0 and before or '')
    local at = ids:find(id, 1, true)
    if step ~= LEAVE and not at then
        at, ids = #ids + 1, ids .. id
    elseif step == LEAVE and at then
        ids = without(ids, at)
    end
    store(ids)

    if step == LEAVE then
        if redis.call('get', bar) == id then
            redis.call('del', bar)
        end
        redis.pcall('publish', queue, '')
    elseif at == 1 and not id:find('^r') or step == ANNOUNCE and not id:find('^[rs]') then
        -- One who wants a slot also announces itself from behind a writer, whose bar must stay.
        redis.call('set', bar, id, 'PX', kept)
    end
    -- The last release called a head who has since left or died: pass the call on, unless the new
    -- head is sure to lose, or is a reader who was called together with the old one.
    local old, new = before:sub(1, 16), ids:sub(1, 16)
    local was_called = old:find('^r') and new:find('^r') and pruned == 0
    if new:find('^[^s]') and new ~= old and new ~= id and is_string == 0 and not was_called then
        wake(ids)
    end
    -- Releases in quick succession all call the same head, so it is the winner who calls the rest.
    local for_slot = ids:match(SLOT_ID)
    local has_moved = for_slot ~= id and (new ~= old or for_slot ~= before:match(SLOT_ID))
    wake_for_slots(ids, math.max(spare, has_moved and 1 or 0))
    return {at and place_of(ids, at) or 0, left, is_string, pruned, front_of(ids)}
end
