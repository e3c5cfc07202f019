/* Wires up the flight recorder: --last, --dump-on and SIGUSR1. */
#ifndef STRATA_CLI_FLIGHT_H
#define STRATA_CLI_FLIGHT_H

#include "cli/needs.h"
#include "show/filter/fanout.h"

/* Reads --dump-on, and fails on a mistake. What it names has to be traced. */
void flight_add_needs(const struct settings *settings, struct needs *needs);

/* Puts the recorder in front of all that `outputs` has so far. */
void flight_insert(struct settings *settings, const struct style *gathered, struct fanout *outputs);

#endif
