/* trust.c: `redlock trust`: let new nodes vote at once. */

#include "../cli/arguments.h"
#include "../cli/output.h"
#include "../cli/subcommands.h"

int subcommand_trust(redlock_client *client, const struct arguments *arguments)
{
    const redlock_status status = redlock_trust(client, arguments->force);
    if (arguments->force || (status != REDLOCK_BUSY && status != REDLOCK_NO_QUORUM)) {
        return report(status);
    }
    say("%s\n  if you are sure that no lock is held, --force trusts every node that answers",
        redlock_last_error());
    return status == REDLOCK_BUSY ? STATUS_BUSY : STATUS_NO_QUORUM;
}
