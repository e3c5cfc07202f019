#include "show/export/profile.h"

#include "core/base/diag.h"
#include "core/event/names.h"
#include "show/decode/decode.h"

static void profile_end(struct profile *profile, const struct event *event)
{
	profile->length_ns = event->time_ns;
	profile->write(profile);
	writer_close(&profile->writer);
	tree_free(profile->tree);
	if (profile->has_losses)
		diag_warn("events were lost, so some sums are too low; --format=text says where");
}

static void profile_take(struct consumer *self, const struct event *event)
{
	struct profile *profile = (struct profile *)self;
	struct member *thread = roster_take(&profile->roster, event);

	ledger_take(&profile->ledger, thread, event);
	switch (event->type) {
	case EVENT_START:
		profile->wall_ns = event->start.wall_ns;
		profile->is_of_many = event->start.follows || event->start.roots > 1;
		break;
	case EVENT_END:
		profile_end(profile, event);
		break;
	case EVENT_SIGNAL:
		ledger_count(&profile->ledger, thread,
			     signal_name(event->signal) ? signal_name(event->signal) : "[signal]");
		break;
	case EVENT_LOST:
		profile->has_losses |= !loss_is_on_purpose(event);
		ledger_count(&profile->ledger, thread, "[lost]");
		break;
	default:
		break;
	}
}

struct consumer *profile_new(const struct output_options *options, int fd,
			     void (*write)(struct profile *self))
{
	struct profile *profile = xcalloc(1, sizeof *profile);

	profile->consumer.take = profile_take;
	profile->write = write;
	profile->writer = output_writer(options, fd);
	profile->tree = tree_new(options->stacks);
	profile->ledger = (struct ledger){ profile->tree, .names_processes = true };
	profile->roster.context = options->context;
	return &profile->consumer;
}
