/* Runs a live trace: joins the keeper, which traces the processes, to the stages. */
#ifndef STRATA_CLI_LIVE_H
#define STRATA_CLI_LIVE_H

#include "cli/settings.h"

/*
 * Traces until the end, and returns the wait status that strata should end with.
 *
 * The stages run in a child process, from EVENT_START to EVENT_END, where they must write out and
 * close all that they have. Their copies in the calling process see no event.
 */
int live_run(struct settings *settings);

#endif
