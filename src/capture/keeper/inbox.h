/*
 * What reaches the keeper besides wait statuses: the front's requests, and signals. All signals are
 * blocked, so each is taken here, between stops. Amid a blocked write, requests are only noted.
 */
#ifndef STRATA_KEEPER_INBOX_H
#define STRATA_KEEPER_INBOX_H

#include <stdbool.h>
#include <stdint.h>

/* `channel` leads to the front, or is -1. */
void inbox_open(int channel);

/* Acts on the front's requests. To forward a signal, it handles the stops that are ready. */
void inbox_take_requests(void);

/* Sleeps until a task changes, a signal comes or the time is up. */
void inbox_sleep(uint64_t timeout_ns);

bool inbox_wants_end(void);

/* Whether a dump has been asked for since the last call. */
bool inbox_take_dump(void);

#endif
