/* Reads a saved run for --load, and sends its events to a consumer. The file is untrusted. */
#ifndef STRATA_FILE_LOAD_H
#define STRATA_FILE_LOAD_H

#include "core/file/format.h"

/* Reads as far as the first whole block. Fails with a message if there is none. */
struct load *load_open(int fd, const char *name);
const struct run_info *load_run_info(const struct load *load);

/* Has every function shown without its arguments. */
void load_hide_arguments(struct load *load);

struct load_progress {
	uint64_t bytes, events, time_ns;
};

/* Has `watch` run before each read. */
void load_watch(struct load *load, void (*watch)(const struct load_progress *done));

/* Sends all events. False if some were missing, which it has said. */
bool load_run(struct load *load, struct consumer *consumer);

/* Makes load_run end soon. A consumer may call this. */
void load_request_end(struct load *load);

/* Frees it, and the symbols that it sent. */
void load_free(struct load *load);

#endif
