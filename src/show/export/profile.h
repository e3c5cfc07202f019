/* The stage behind the formats that are a tree of stacks, written when the trace ends. */
#ifndef STRATA_EXPORT_PROFILE_H
#define STRATA_EXPORT_PROFILE_H

#include "core/base/writer.h"
#include "show/export/ledger.h"
#include "show/format/options.h"

/* The depths of the two headings above every stack. A name that is not known is "". */
enum { DEPTH_OF_PROCESS = 1, DEPTH_OF_THREAD };

struct profile {
	struct consumer consumer;
	void (*write)(struct profile *self);
	struct writer writer;
	struct tree *tree; /* Signals and losses are leaves, which have calls but no time. */
	struct roster roster;
	struct ledger ledger;
	uint64_t wall_ns, length_ns;
	bool is_of_many; /* More than one thread may be traced. */
	bool has_losses;
};

struct consumer *profile_new(const struct output_options *options, int fd,
			     void (*write)(struct profile *self));

/* Lines for flame graph tools. */
struct consumer *folded_new(const struct output_options *options, int fd);

/* A gzipped profile.proto. */
struct consumer *pprof_new(const struct output_options *options, int fd);

#endif
