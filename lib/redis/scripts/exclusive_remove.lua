-- Compare and delete. Returns whether it deleted, and whether to wake a waiter: always, since a
-- holder need not have the key on the queue's node.
local function remove(key, value)
    return get(key) == value and delete(key), true
end
