// redlock.hpp: libredlock for C++17, over redlock.h, whose rules hold here too.
// A failure throws redlock::error. See docs/cpp.md.

#ifndef REDLOCK_HPP
#define REDLOCK_HPP

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <exception>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "redlock.h"

namespace redlock {

class error : public std::runtime_error {
public:
    error(redlock_status status, const std::string &message)
        : std::runtime_error(message), status_(status)
    {
    }

    redlock_status status() const noexcept { return status_; }

private:
    redlock_status status_;
};

namespace detail {

inline void check(redlock_status status)
{
    if (status != REDLOCK_OK) {
        throw error(status, redlock_last_error());
    }
}

// C would stop reading at a NUL, and so take another name.
inline const char *c_string(const std::string &text)
{
    if (text.find('\0') != std::string::npos) {
        throw error(REDLOCK_INVALID, "a name or setting contains a NUL byte");
    }
    return text.c_str();
}

template <auto end> struct deleter {
    template <class T> void operator()(T *handle) const noexcept { end(handle); }
};

template <class T, auto end> using handle = std::unique_ptr<T, deleter<end>>;

} // namespace detail

// Any std::chrono duration, rounded up to milliseconds. A negative one counts as 0.
class duration {
public:
    constexpr duration() = default;

    template <class Rep, class Period> duration(std::chrono::duration<Rep, Period> value)
    {
        constexpr double longest_ms = 1e18;
        const double ms = std::ceil(std::chrono::duration<double, std::milli>(value).count());
        ms_ = ms > 0 ? static_cast<std::int64_t>(std::min(ms, longest_ms)) : 0;
    }

    constexpr std::int64_t ms() const noexcept { return ms_; }

private:
    std::int64_t ms_ = 0;
};

// One name, or several that are taken together.
class names {
public:
    names(const char *name) : list_{name} {}
    names(std::string name) : list_{std::move(name)} {}
    names(std::initializer_list<std::string> list) : list_(list) {}
    names(std::vector<std::string> list) : list_(std::move(list)) {}

    std::vector<const char *> c_strings() const
    {
        std::vector<const char *> result(list_.size());
        std::transform(list_.begin(), list_.end(), result.begin(), detail::c_string);
        return result;
    }

private:
    std::vector<std::string> list_;
};

// Ends, from any thread, the waits that have it in their options.
class canceller {
public:
    canceller()
    {
        redlock_canceller *made = nullptr;
        detail::check(redlock_canceller_new(&made));
        handle_.reset(made);
    }

    void cancel() noexcept { redlock_cancel(handle_.get()); }
    redlock_canceller *native_handle() const noexcept { return handle_.get(); }

private:
    detail::handle<redlock_canceller, redlock_canceller_free> handle_;
};

// The fields mean what they do in redlock_options.
struct options {
    duration ttl = std::chrono::seconds(10);
    bool renew = true;
    bool fence = false;
    bool shared = false;
    std::uint64_t slots = 0;
    std::uint64_t reentry = 0;
    duration max_hold{};
    duration cooldown{};
    const redlock::canceller *canceller = nullptr;
    bool wait_young = false;
};

// A lock that is held. The destructor releases it, and cannot report a loss as release() does.
class [[nodiscard]] lock {
public:
    lock() = default;
    explicit lock(redlock_lock *handle) noexcept : handle_(handle) {}

    // How much longer the lock is certain to be ours: 0 once it is lost, released or moved from.
    std::chrono::milliseconds validity() const noexcept
    {
        return std::chrono::milliseconds(handle_ ? redlock_validity_ms(handle_.get()) : 0);
    }

    std::string value() const { return redlock_value(held()); }
    std::uint64_t fence() const { return redlock_fence(held()); }
    unsigned slot() const { return redlock_slot(held()); }

    int loss_fd() const
    {
        int fd = -1;
        detail::check(redlock_loss_fd(held(), &fd));
        return fd;
    }

    // Throws, with the cause, if the lock is lost or its renewal is overdue. See redlock_check.
    void check() const { detail::check(redlock_check(held())); }

    void extend(duration ttl) { detail::check(redlock_extend(held(), ttl.ms())); }
    void release() { detail::check(redlock_release(handle_.release())); }
    void detach() noexcept { redlock_detach(handle_.release()); }
    redlock_lock *native_handle() const noexcept { return handle_.get(); }

private:
    redlock_lock *held() const
    {
        if (!handle_) {
            throw error(REDLOCK_INVALID, "this object holds no lock");
        }
        return handle_.get();
    }

    detail::handle<redlock_lock, redlock_release> handle_;
};

// A lock's key, on one node or on a quorum. The fields mean what they do in redlock_key.
struct key {
    explicit key(const redlock_key &from)
        : address(from.address), problem(from.problem), state(from.state),
          value(from.value, from.value_size), ttl(from.ttl_ms), owner(from.owner), fence(from.fence)
    {
        if (from.held_ms != REDLOCK_UNKNOWN) {
            held = std::chrono::milliseconds(from.held_ms);
        }
    }

    std::string address;
    std::string problem;
    redlock_key_state state;
    std::string value;
    std::chrono::milliseconds ttl;
    std::string owner;
    std::optional<std::chrono::milliseconds> held;
    std::uint64_t fence;
};

// Who holds a name. It is a copy of a redlock_view, and its fields mean the same.
struct view {
    explicit view(const redlock_view &from)
        : verdict(*from.verdict), quorum(from.quorum), readers(from.readers), waiters(from.waiters),
          cooldown(from.cooldown_ms), slot(from.slot), cooldown_owner(from.cooldown_owner),
          slots_held(from.slots_held)
    {
        for (std::size_t i = 0; i < from.node_count; i++) {
            nodes.emplace_back(*from.nodes[i]);
        }
    }

    key verdict;
    std::size_t quorum;
    std::vector<key> nodes;
    std::size_t readers;
    std::size_t waiters;
    std::chrono::milliseconds cooldown;
    unsigned slot;
    std::string cooldown_owner;
    std::size_t slots_held;
};

namespace detail {

// An exception must not unwind through C, so a callback keeps the first for its caller.
template <class Action> void keep_failure(std::exception_ptr &failure, Action action) noexcept
{
    try {
        action();
    } catch (...) {
        failure = failure ? failure : std::current_exception();
    }
}

inline void throw_if_kept(std::exception_ptr &failure)
{
    if (failure) {
        std::rethrow_exception(std::exchange(failure, nullptr));
    }
}

inline redlock_status acquire(redlock_client *client, const names &wanted, std::int64_t wait_ms,
                              const options &how, redlock_lock **out)
{
    redlock_options c_options = REDLOCK_OPTIONS_INIT;
    c_options.ttl_ms = how.ttl.ms();
    c_options.wait_ms = wait_ms;
    c_options.flags = (how.renew ? unsigned{REDLOCK_RENEW} : 0U) |
                      (how.fence ? unsigned{REDLOCK_FENCE} : 0U) |
                      (how.shared ? unsigned{REDLOCK_SHARED} : 0U) |
                      (how.wait_young ? unsigned{REDLOCK_WAIT_YOUNG} : 0U);
    c_options.slots = how.slots;
    c_options.reentry = how.reentry;
    c_options.max_hold_ms = how.max_hold.ms();
    c_options.cooldown_ms = how.cooldown.ms();
    c_options.canceller = how.canceller != nullptr ? how.canceller->native_handle() : nullptr;
    const std::vector<const char *> list = wanted.c_strings();
    return redlock_acquire_all(client, list.data(), list.size(), &c_options, out);
}

inline lock acquire(redlock_client *client, const names &wanted, const options &how)
{
    redlock_lock *granted = nullptr;
    check(acquire(client, wanted, REDLOCK_FOREVER, how, &granted));
    return lock(granted);
}

inline std::optional<lock> try_acquire(redlock_client *client, const names &wanted, duration wait,
                                       const options &how)
{
    redlock_lock *granted = nullptr;
    const redlock_status status = acquire(client, wanted, wait.ms(), how, &granted);
    if (status == REDLOCK_BUSY) {
        return std::nullopt;
    }
    check(status);
    return lock(granted);
}

} // namespace detail

// Any thread may use a client. Its destructor releases the locks that are still held.
class client {
public:
    // `settings` are those of redlock.conf(5), such as {{"prefix", "billing:"}}.
    explicit client(const std::string &nodes,
                    const std::map<std::string, std::string> &settings = {})
    {
        redlock_config *made = nullptr;
        detail::check(redlock_config_new(&made));
        const detail::handle<redlock_config, redlock_config_free> config(made);
        for (const auto &[key, value] : settings) {
            detail::check(redlock_config_set(made, detail::c_string(key), detail::c_string(value)));
        }
        redlock_client *opened = nullptr;
        detail::check(redlock_open(detail::c_string(nodes), made, &opened));
        handle_.reset(opened);
    }

    // Takes over a client from redlock_open.
    explicit client(redlock_client *handle) noexcept : handle_(handle) {}

    // Waits for as long as it takes.
    lock acquire(const names &wanted, const options &how = {})
    {
        return detail::acquire(handle_.get(), wanted, how);
    }

    // Returns nothing if someone else still holds the lock after `wait`.
    [[nodiscard]] std::optional<lock> try_acquire(const names &wanted, duration wait = {},
                                                  const options &how = {})
    {
        return detail::try_acquire(handle_.get(), wanted, wait, how);
    }

    // Declares that no lock is held on these nodes, so that they vote at once. See redlock_trust.
    void trust(bool force = false) { detail::check(redlock_trust(handle_.get(), force ? 1 : 0)); }

    // Asks every node who holds the name. Silent nodes show in the view, and are no error.
    view inspect(const std::string &name)
    {
        redlock_view *made = nullptr;
        detail::check(redlock_inspect(handle_.get(), detail::c_string(name), &made));
        return view(*detail::handle<redlock_view, redlock_view_free>(made));
    }

    // The locks that are or may be held, by name; once for each slot.
    std::multimap<std::string, view> list(const std::string &prefix = "")
    {
        struct listing {
            std::multimap<std::string, view> views;
            std::exception_ptr failure;
        } result;
        const auto add = [](void *context, const char *name, const redlock_view *found) {
            listing &self = *static_cast<listing *>(context);
            detail::keep_failure(self.failure, [&] { self.views.emplace(name, view(*found)); });
            return self.failure ? 1 : 0;
        };
        detail::check(redlock_list(handle_.get(), detail::c_string(prefix), add, &result));
        detail::throw_if_kept(result.failure);
        return std::move(result.views);
    }

    std::uint64_t count(redlock_counter counter) const noexcept
    {
        return redlock_count(handle_.get(), counter);
    }

    redlock_client *native_handle() const noexcept { return handle_.get(); }

private:
    detail::handle<redlock_client, redlock_close> handle_;
};

// Tells of changes and losses. Its callbacks run inside dispatch(), and end with the dispatcher.
class dispatcher {
public:
    explicit dispatcher(client &owner)
    {
        redlock_dispatcher *made = nullptr;
        detail::check(redlock_dispatcher_new(owner.native_handle(), &made));
        handle_.reset(made);
    }

    dispatcher(dispatcher &&) noexcept = default;

    // In the order of destruction.
    dispatcher &operator=(dispatcher &&other) noexcept
    {
        alive_ = std::move(other.alive_);
        failure_ = std::move(other.failure_);
        handle_ = std::move(other.handle_);
        return *this;
    }

    // Reports who holds the name, now and at each change, until `stop` is cancelled.
    void watch(const std::string &name, std::function<void(const view &)> changed,
               const canceller *stop = nullptr)
    {
        const auto report = [](void *context, redlock_status status, const redlock_view *seen) {
            auto *self = static_cast<callback<view> *>(context);
            if (status == REDLOCK_OK) {
                callback<view>(*self).run(*seen); // which may end the dispatcher, and so `self`
            } else {
                delete self;
            }
        };
        std::unique_ptr<callback<view>> context(wrap(std::move(changed)));
        detail::check(redlock_watch(handle_.get(), detail::c_string(name),
                                    stop != nullptr ? stop->native_handle() : nullptr, report,
                                    context.get()));
        (void)context.release();
    }

    // Reports the lock's loss, once and with its cause, unless the lock is released first.
    void on_loss(const lock &held, std::function<void(const error &)> lost)
    {
        const auto report = [](void *context, redlock_status status, redlock_lock *) {
            const std::unique_ptr<callback<error>> self(static_cast<callback<error> *>(context));
            if (status == REDLOCK_LOST) {
                self->run(status, redlock_last_error());
            }
        };
        std::unique_ptr<callback<error>> context(wrap(std::move(lost)));
        detail::check(redlock_on_loss(handle_.get(), held.native_handle(), report, context.get()));
        (void)context.release();
    }

    // Runs the callbacks that are due, after waiting up to `wait` for one. It then throws what
    // the first of them threw.
    void dispatch(duration wait = {})
    {
        const std::shared_ptr<std::exception_ptr> failure = failure_; // a callback may destroy us
        if (redlock_dispatch(handle_.get(), wait.ms()) > 0) {
            detail::throw_if_kept(*failure);
        }
    }

    // Is readable while callbacks are due, for an event loop to poll.
    int fd() const noexcept { return redlock_dispatcher_fd(handle_.get()); }
    redlock_dispatcher *native_handle() const noexcept { return handle_.get(); }

private:
    template <class Event> struct callback {
        std::shared_ptr<std::function<void(const Event &)>> function;
        std::shared_ptr<std::exception_ptr> failure;
        std::weak_ptr<bool> alive;

        template <class... Parts> void run(const Parts &...parts) const noexcept
        {
            if (!alive.expired()) {
                detail::keep_failure(*failure, [&] { (*function)(Event(parts...)); });
            }
        }
    };

    template <class Event> callback<Event> *wrap(std::function<void(const Event &)> function) const
    {
        return new callback<Event>{std::make_shared<decltype(function)>(std::move(function)),
                                   failure_, alive_};
    }

    detail::handle<redlock_dispatcher, redlock_dispatcher_free> handle_;
    std::shared_ptr<std::exception_ptr> failure_ = std::make_shared<std::exception_ptr>();
    // It is destroyed before the handle, which keeps the callbacks that are still due from running.
    std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

// A name with the interface of std::shared_timed_mutex, for std::unique_lock, std::shared_lock and
// the like. Threads may share one, and a guard may move between them. The client must outlive it.
class mutex {
public:
    mutex(client &owner, names wanted, const options &how = {})
        : client_(owner.native_handle()), names_(std::move(wanted)), exclusive_(how), shared_(how)
    {
        // Nothing tells the unlock with which std::lock backs off from one after the work.
        if (how.cooldown.ms() > 0) {
            throw error(REDLOCK_INVALID,
                        "a mutex cannot have a cooldown, which std::scoped_lock would use up "
                        "without doing the work; use client::try_acquire");
        }
        if (how.reentry != 0) {
            throw error(REDLOCK_INVALID, "a mutex cannot have a reentry, which would let all its "
                                         "threads in; use client::acquire");
        }
        exclusive_.shared = false;
        shared_.shared = true;
        shared_.fence = false; // only writers get a token
    }

    void lock() { take(exclusive_); }
    [[nodiscard]] bool try_lock() { return try_take(exclusive_, {}); }
    [[nodiscard]] bool try_lock_for(duration wait) { return try_take(exclusive_, wait); }

    template <class Clock, class Duration>
    [[nodiscard]] bool try_lock_until(std::chrono::time_point<Clock, Duration> deadline)
    {
        return try_take(exclusive_, time_until(deadline));
    }

    void lock_shared() { take(shared_); }
    [[nodiscard]] bool try_lock_shared() { return try_take(shared_, {}); }
    [[nodiscard]] bool try_lock_shared_for(duration wait) { return try_take(shared_, wait); }

    template <class Clock, class Duration>
    [[nodiscard]] bool try_lock_shared_until(std::chrono::time_point<Clock, Duration> deadline)
    {
        return try_take(shared_, time_until(deadline));
    }

    // The standard's guards call these from destructors, so they cannot report a loss: ask held().
    void unlock()
    {
        holder_map released_on_return;
        const std::lock_guard guard(holders_mutex_);
        if (holders_.empty()) {
            throw error(REDLOCK_INVALID, "the mutex is not locked");
        }
        if (auto own = holders_.extract(this_thread())) {
            released_on_return.insert(std::move(own));
        } else {
            moved_unlocks_++;
        }
        // A guard that has moved does not say whose lock it had, so none goes until all may.
        if (moved_unlocks_ == holders_.size()) {
            released_on_return.merge(holders_);
            moved_unlocks_ = 0;
        }
    }

    void unlock_shared() { unlock(); }

    // This thread's lock, or else the only one, for its validity and its fencing token.
    redlock::lock &held()
    {
        const std::lock_guard guard(holders_mutex_);
        const auto found = holders_.size() == 1 ? holders_.begin() : holders_.find(this_thread());
        if (found == holders_.end()) {
            throw error(REDLOCK_INVALID, "this thread has not locked the mutex");
        }
        return found->second;
    }

private:
    // A guard may outlive the thread that made it, whose id is then given to a new thread.
    using thread_key = std::pair<std::thread::id, std::chrono::steady_clock::time_point>;
    using holder_map = std::map<thread_key, redlock::lock>;

    static thread_key this_thread()
    {
        thread_local const auto first_seen = std::chrono::steady_clock::now();
        return {std::this_thread::get_id(), first_seen};
    }

    // In floating point, where the farthest deadline cannot overflow.
    template <class Clock, class Duration>
    static duration time_until(std::chrono::time_point<Clock, Duration> deadline)
    {
        using seconds = std::chrono::duration<double>;
        return seconds(deadline.time_since_epoch()) - seconds(Clock::now().time_since_epoch());
    }

    void take(const options &how)
    {
        refuse_recursion();
        keep(detail::acquire(client_, names_, how));
    }

    bool try_take(const options &how, duration wait)
    {
        refuse_recursion();
        std::optional<redlock::lock> granted = detail::try_acquire(client_, names_, wait, how);
        if (!granted) {
            return false;
        }
        keep(std::move(*granted));
        return true;
    }

    void refuse_recursion()
    {
        const std::lock_guard guard(holders_mutex_);
        if (holders_.count(this_thread()) != 0) {
            throw error(REDLOCK_INVALID, "this thread has locked the mutex already");
        }
    }

    void keep(redlock::lock granted)
    {
        const std::lock_guard guard(holders_mutex_);
        holders_.emplace(this_thread(), std::move(granted));
    }

    redlock_client *client_;
    names names_;
    options exclusive_;
    options shared_;
    std::mutex holders_mutex_;
    holder_map holders_;
    std::size_t moved_unlocks_ = 0; // by threads that had not locked; fewer than the holders
};

} // namespace redlock

#endif
