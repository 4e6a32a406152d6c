// redlock.hpp: libredlock for C++17, over redlock.h, whose rules hold here too.
// A failure throws redlock::error. See docs/cpp.md.

#ifndef REDLOCK_HPP
#define REDLOCK_HPP

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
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

namespace detail {

inline redlock_status acquire(redlock_client *client, const names &wanted, std::int64_t wait_ms,
                              const options &how, redlock_lock **out)
{
    redlock_options c_options = REDLOCK_OPTIONS_INIT;
    c_options.ttl_ms = how.ttl.ms();
    c_options.wait_ms = wait_ms;
    c_options.flags = (how.renew ? unsigned{REDLOCK_RENEW} : 0U) |
                      (how.fence ? unsigned{REDLOCK_FENCE} : 0U) |
                      (how.shared ? unsigned{REDLOCK_SHARED} : 0U);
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

    redlock_client *native_handle() const noexcept { return handle_.get(); }

private:
    detail::handle<redlock_client, redlock_close> handle_;
};

// A name with the interface of std::shared_timed_mutex, for std::unique_lock, std::shared_lock and
// the like. Threads may share one, and each unlocks what it locked. The client must outlive it.
class mutex {
public:
    mutex(client &owner, names wanted, const options &how = {})
        : client_(owner.native_handle()), names_(std::move(wanted)), exclusive_(how), shared_(how)
    {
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
        const redlock::lock released_on_return = std::move(held());
        const std::lock_guard guard(holders_mutex_);
        holders_.erase(std::this_thread::get_id());
    }

    void unlock_shared() { unlock(); }

    // This thread's lock, for its validity and its fencing token.
    redlock::lock &held()
    {
        const std::lock_guard guard(holders_mutex_);
        const auto found = holders_.find(std::this_thread::get_id());
        if (found == holders_.end()) {
            throw error(REDLOCK_INVALID, "this thread has not locked the mutex");
        }
        return found->second;
    }

private:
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
        if (holders_.count(std::this_thread::get_id()) != 0) {
            throw error(REDLOCK_INVALID, "this thread has locked the mutex already");
        }
    }

    void keep(redlock::lock granted)
    {
        const std::lock_guard guard(holders_mutex_);
        holders_.emplace(std::this_thread::get_id(), std::move(granted));
    }

    redlock_client *client_;
    names names_;
    options exclusive_;
    options shared_;
    std::mutex holders_mutex_;
    std::map<std::thread::id, redlock::lock> holders_;
};

} // namespace redlock

#endif
