/* Where a trace goes. Each function fails with a message if that can't be written. */
#ifndef STRATA_CLI_DESTINATION_H
#define STRATA_CLI_DESTINATION_H

#include "cli/settings.h"

/* The file, folder or command of -o, or else stderr. With -ff it has no descriptor. */
struct writer destination_of_output(const struct settings *settings);

struct writer destination_of_save(const char *path);

int destination_duplicate(int fd, const char *name);

/* NULL for no colour. */
const struct palette *destination_palette(enum color_mode mode, int fd);

#endif
