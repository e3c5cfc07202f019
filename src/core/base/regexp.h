/* Extended regular expressions, of a size that libc can compile and match in good time. */
#ifndef STRATA_BASE_REGEXP_H
#define STRATA_BASE_REGEXP_H

#include <regex.h>

/* Returns NULL, or the mistake, which is good until the next call. */
const char *regexp_compile(regex_t *regex, const char *pattern);

#endif
