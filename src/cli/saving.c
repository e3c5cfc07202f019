#include "cli/saving.h"

#include "core/base/alloc.h"
#include "core/desc/signature.h"
#include "core/file/save.h"
#include "show/decode/decode.h"

static void saving_take(struct consumer *self, const struct event *event)
{
	const struct saving *saving = (const struct saving *)self;

	if (saving->style->pid_names)
		captured_attribute(event->captured, event_phase(event), ATTRIBUTE_PID, 0);
	if (event->captured->live_reader)
		decode_gather(saving->style, event);
	saving->save->take(saving->save, event);
}

static void saving_flush(struct consumer *self)
{
	struct consumer *save = ((struct saving *)self)->save;

	save->flush(save);
}

/* A callback may have questions for the system. */
static enum admission admission_of(const struct symbol *symbol)
{
	const struct type *signature =
		tables_type(&descriptions[symbol->abi], signature_of_symbol(symbol).type);

	if (signature->traits & TRAIT_HAS_CALLBACK)
		return ADMIT_NEVER;
	return signature->expr ? ADMIT_WITH_ERRNO : ADMIT_ALWAYS;
}

struct saving *saving_new(const struct run_info *run_info, struct writer writer,
			  const struct style *style, const struct context *context)
{
	struct saving *saving = xmalloc(sizeof *saving);
	struct consumer *save = save_new(*run_info, writer);

	*saving = (struct saving){ { saving_take, saving_flush },
				   { admission_of, save_bare, save, &context->zone_due_ns },
				   style,
				   save };
	return saving;
}
