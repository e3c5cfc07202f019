/* The fields of a CTF event, made from the JSON that strata writes for it. */
#ifndef STRATA_EXPORT_CTF_FIELDS_H
#define STRATA_EXPORT_CTF_FIELDS_H

#include "core/base/buf.h"

/*
 * Appends the type of `object` to `type`, in CTF's description language, and its packed values to
 * `values`. `object` is strata's own JSON: valid, and with no space between tokens.
 */
void ctf_fields_add(struct buf *type, struct buf *values, const char *object);

#endif
