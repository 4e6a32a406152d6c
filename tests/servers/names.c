/* names.c: a getaddrinfo that takes the C library's place. */

#include "names.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/wait.h"

_Atomic(const char *) names_answer = "127.0.0.1";
atomic_bool names_hang;
atomic_int names_pending;

enum { ADDRESSES_MAX = 4 };

struct answer {
    struct addrinfo entries[ADDRESSES_MAX];
    struct sockaddr_in addresses[ADDRESSES_MAX];
};

static int answer_with(const char *addresses, const char *service, struct addrinfo **out)
{
    if (*addresses == '\0') {
        return EAI_NONAME;
    }
    struct answer *answer = calloc(1, sizeof *answer);
    if (answer == NULL) {
        return EAI_MEMORY;
    }
    char words[ADDRESSES_MAX * INET_ADDRSTRLEN];
    snprintf(words, sizeof words, "%s", addresses);
    char *rest = words;
    for (int i = 0; i < ADDRESSES_MAX && rest != NULL; i++) {
        struct sockaddr_in *address = &answer->addresses[i];
        address->sin_family = AF_INET;
        address->sin_port = htons((uint16_t)strtol(service, NULL, 10));
        inet_pton(AF_INET, strsep(&rest, " "), &address->sin_addr);
        answer->entries[i] = (struct addrinfo){
            .ai_family = AF_INET,
            .ai_socktype = SOCK_STREAM,
            .ai_addr = (struct sockaddr *)address,
            .ai_addrlen = sizeof *address,
            .ai_next = rest == NULL ? NULL : &answer->entries[i + 1],
        };
    }
    *out = answer->entries;
    return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **out)
{
    struct in_addr numeric;
    if (inet_pton(AF_INET, host, &numeric) == 1) {
        return answer_with(host, service, out);
    }
    if (hints != NULL && (hints->ai_flags & AI_NUMERICHOST) != 0) {
        return EAI_NONAME;
    }
    names_pending++;
    while (names_hang) {
        sleep_ms(5);
    }
    names_pending--;
    return answer_with(names_answer, service, out);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
void freeaddrinfo(struct addrinfo *entries)
{
    free(entries);
}
