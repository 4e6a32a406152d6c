/* descriptors.c: arranging the descriptors of a forked child. */

#include "descriptors.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A record of getdents64. */
struct directory_entry {
    uint64_t inode;
    int64_t offset;
    unsigned short size;
    unsigned char type;
    char name[];
};

void descriptor_move(int fd, int target)
{
    if (fd >= 0 && fd != target) {
        dup2(fd, target);
        close(fd);
    }
}

/* musl has no closefrom, and opendir allocates, which the child of a threaded process must not. */
void descriptors_close_from(int first)
{
    const int directory = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    if (directory < 0) {
        return;
    }
    _Alignas(struct directory_entry) char entries[4096] = {0};
    for (long size; (size = syscall(SYS_getdents64, directory, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct directory_entry *entry = (const void *)(entries + at);
            const int fd = (int)strtol(entry->name, NULL, 10);
            if (fd >= first && fd != directory) {
                close(fd);
            }
            at += entry->size;
        }
    }
    close(directory);
}
