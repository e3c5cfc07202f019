/* The stage that writes a folder in the Common Trace Format 1.8, which LTTng's tools read. */
#ifndef STRATA_EXPORT_CTF_H
#define STRATA_EXPORT_CTF_H

#include "event.h"
#include "show/format/options.h"

/*
 * Fails with a message unless `folder` is empty or holds only an earlier trace, which it removes.
 */
struct consumer *ctf_new(const struct output_options *options, int folder);

#endif
