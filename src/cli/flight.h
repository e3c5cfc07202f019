/* Wires up the flight recorder: --last, --dump-on and SIGUSR1. */
#ifndef STRATA_CLI_FLIGHT_H
#define STRATA_CLI_FLIGHT_H

#include "cli/settings.h"
#include "show/filter/fanout.h"

/* Reads --dump-on, and adds what it names to what is traced. */
void flight_settle(struct settings *settings);

/* Puts the recorder in front of all that `outputs` has so far. */
void flight_insert(struct settings *settings, const struct style *gathered, struct fanout *outputs);

#endif
