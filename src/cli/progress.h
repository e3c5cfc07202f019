/* How far a long load has come, on the terminal's last line. */
#ifndef STRATA_CLI_PROGRESS_H
#define STRATA_CLI_PROGRESS_H

#include "core/file/load.h"

/* `fd` is what is being loaded. False if there is no terminal to show it on. */
bool progress_start(int fd);

/* Call it before each read. */
void progress_show(const struct load_progress *done);

#endif
