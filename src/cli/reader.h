/* The command of -o '|COMMAND', which reads the trace. */
#ifndef STRATA_CLI_READER_H
#define STRATA_CLI_READER_H

#include <stdbool.h>

static inline bool reader_is_command(const char *output)
{
	return output && (output[0] == '|' || output[0] == '!');
}

/*
 * Starts it, or fails with a message, and returns the pipe to it. If this process is to become the
 * traced command, which must have no child that it did not make, it `is_orphaned`.
 */
int reader_start(const char *output, bool is_orphaned);

/* Once nothing more will be written: lets it finish, if there is one. In a hurry, for a second. */
void reader_await(bool is_in_a_hurry);

#endif
