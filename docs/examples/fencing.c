/* fencing.c: a holder that was paused past its lease cannot spoil a row in SQLite.
 *
 *     cc fencing.c $(pkg-config --cflags --libs redlock sqlite3) -o fencing
 *     redlock-lab sandbox -- ./fencing bank.db
 *
 * A holder stamps its token on the row before it reads, and writes only while the row still has
 * that token. Checking tokens only at the write is not enough: a late write could then land between
 * the next holder's read and its write, and be overwritten. */

#include <redlock.h>
#include <sqlite3.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static const char SCHEMA[] =
    "CREATE TABLE IF NOT EXISTS account (id INTEGER PRIMARY KEY, balance INTEGER, fence INTEGER);"
    "INSERT OR IGNORE INTO account VALUES (1, 100, 0)";

/* ?1 is the token. Each statement compares as it acts, so no pause can come between the two. */
static const char STAMP[] = "UPDATE account SET fence = ?1 WHERE id = 1 AND fence <= ?1";
static const char READ[] = "SELECT balance FROM account WHERE id = 1 AND fence = ?1";
static const char WRITE[] = "UPDATE account SET balance = ?2 WHERE id = 1 AND fence = ?1";

struct holder {
    const char *name;
    redlock_lock *lock;
    sqlite3_int64 balance; /* as it was read, and then as it is to be written */
};

/* Returns whether the statement found the row. */
static bool execute(sqlite3 *db, const char *sql, struct holder *holder)
{
    sqlite3_stmt *statement = NULL;
    int result = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    if (result == SQLITE_OK) {
        sqlite3_bind_int64(statement, 1, (sqlite3_int64)redlock_fence(holder->lock));
        if (sql == WRITE) {
            sqlite3_bind_int64(statement, 2, holder->balance);
        }
        result = sqlite3_step(statement);
    }
    if (result == SQLITE_ROW) {
        holder->balance = sqlite3_column_int64(statement, 0);
    } else if (result != SQLITE_DONE) {
        fprintf(stderr, "fencing: %s\n", sqlite3_errmsg(db));
        exit(EXIT_FAILURE);
    }
    sqlite3_finalize(statement);
    return sql == READ ? result == SQLITE_ROW : sqlite3_changes(db) == 1;
}

static void take(redlock_client *client, struct holder *holder)
{
    if (redlock_acquire(client, "account", 1000, 30000, REDLOCK_FENCE, &holder->lock) !=
        REDLOCK_OK) {
        fprintf(stderr, "fencing: %s\n", redlock_last_error());
        exit(EXIT_FAILURE);
    }
}

static void read_balance(sqlite3 *db, struct holder *holder)
{
    if (execute(db, STAMP, holder) && execute(db, READ, holder)) {
        printf("%s reads %lld\n", holder->name, holder->balance);
    } else {
        printf("%s may not read: a later holder has the row\n", holder->name);
    }
}

static void deposit(sqlite3 *db, struct holder *holder, int amount)
{
    holder->balance += amount;
    const bool accepted = execute(db, WRITE, holder);
    printf("%s adds %d: %s\n", holder->name, amount, accepted ? "accepted" : "rejected");
}

static void play(redlock_client *client, sqlite3 *db)
{
    struct holder first = {.name = "first"};
    struct holder second = {.name = "second"};

    take(client, &first);
    read_balance(db, &first);

    /* The first holder stalls here. Its lease runs out, and the second gets in. */
    take(client, &second);
    read_balance(db, &second);

    /* The first wakes up, and carries on as if it still held the lock. */
    deposit(db, &first, 10);
    read_balance(db, &first);
    deposit(db, &second, 5);
    redlock_release(second.lock);

    /* A holder that was rejected starts again from the lock. */
    redlock_release(first.lock);
    take(client, &first);
    read_balance(db, &first);
    deposit(db, &first, 10);
    read_balance(db, &first);
    redlock_release(first.lock);
}

int main(int argc, char **argv)
{
    sqlite3 *db = NULL;
    redlock_client *client = NULL;
    int status = EXIT_FAILURE;

    if (argc != 2) {
        fputs("usage: fencing DATABASE\n", stderr);
    } else if (sqlite3_open(argv[1], &db) != SQLITE_OK ||
               sqlite3_exec(db, SCHEMA, NULL, NULL, NULL) != SQLITE_OK) {
        fprintf(stderr, "fencing: %s\n", sqlite3_errmsg(db));
    } else if (redlock_open(getenv("REDLOCK_NODES"), NULL, &client) != REDLOCK_OK) {
        fprintf(stderr, "fencing: %s\n", redlock_last_error());
    } else {
        play(client, db);
        status = EXIT_SUCCESS;
    }
    redlock_close(client);
    sqlite3_close(db);
    return status;
}
