/* Turns the chunks that only rings have (enum ring_chunk_kind) into the attributes of a call. */
#ifndef STRATA_PATCH_EXPAND_H
#define STRATA_PATCH_EXPAND_H

#include "core/base/cursor.h"
#include "core/event/captured.h"

/* `chunks` are all those of a record. The other kinds and the other phase are passed over. */
void expand_chunks(struct cursor chunks, enum phase phase, struct captured *captured);

#endif
