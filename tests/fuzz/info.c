/* info.c: fuzzes the parser of a server's INFO. */

#include "node/info.h"

#include "config/laws.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct info info;
    redlock__info_parse(&info, (const char *)bytes, size);
    const char *const words[] = {info.run_id, info.server, info.version,
                                 info.mode,   info.role,   info.eviction_policy};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        check_printable(words[i], INFO_WORD_SIZE);
    }
    check_printable(redlock__info_role(&info), INFO_WORD_SIZE);
    check_printable(redlock__info_eviction(&info), INFO_WORD_SIZE);
    redlock__info_is_too_old(&info);
    redlock__info_risks(&info);
    return 0;
}
