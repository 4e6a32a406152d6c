/* certificate.c: a self-signed certificate for 127.0.0.1 and localhost, which all nodes share. */

#include "certificate.h"

#include "common/child.h"
#include "common/descriptors.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct certificate certificate_paths(const char *directory)
{
    struct certificate certificate;
    snprintf(certificate.path, sizeof certificate.path, "%s/tls.pem", directory);
    snprintf(certificate.key_path, sizeof certificate.key_path, "%s/tls.key", directory);
    return certificate;
}

bool certificate_make(const char *directory)
{
    const struct certificate certificate = certificate_paths(directory);
    const pid_t pid = child_fork();
    if (pid == 0) {
        descriptor_move(open("/dev/null", O_WRONLY), STDERR_FILENO); /* it draws its progress */
        execlp("openssl", "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
               "ec_paramgen_curve:P-256", "-nodes", "-days", "30", "-subj", "/CN=redlock-lab",
               "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost", "-keyout",
               certificate.key_path, "-out", certificate.path, (char *)NULL);
        _exit(127);
    }
    const int status = child_wait(pid);
    if (status != 0) {
        warnx("cannot make a certificate: TLS needs the openssl command, 1.1.1 or later, which %s",
              status == 127 ? "is not in PATH" : "failed");
    }
    return status == 0;
}
