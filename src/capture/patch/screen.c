#include "capture/patch/screen.h"

#include "capture/patch/state_pointer.h"
#include "capture/patch/stats.h"
#include "capture/probe/code.h"
#include "capture/ptrace/tracer.h"

enum { BYTES_AT_FIRST = 6 << 20, BYTES_PER_STOP = 48 << 10, STOPS_PER_SYSCALL = 2 };

static uint64_t searched_size;

static void cleared_free(void *cleared)
{
	map_free(cleared);
}

/* The code that was found harmless, by its offset in the file. */
static struct map *cleared_of(const struct module *module)
{
	static const struct image_memo kind = { sizeof(struct map), cleared_free };

	return image_memo(module->image, &kind);
}

static bool is_cleared(const struct module *module)
{
	return map_get(cleared_of(module), module->start - module->file_base);
}

bool screen_is_earned(const struct task *task)
{
	uint64_t stops =
		tracer.counts.stops + STOPS_PER_SYSCALL * fast_counts.syscalls + fast_counts.probes;
	uint64_t size = 0;

	VEC_FOR_EACH (module, &code_of(task)->modules)
		if (!is_cleared(module))
			size += module->end - module->start;
	return !size || task->birth.origin == ORIGIN_BORN ||
	       searched_size + size <= BYTES_AT_FIRST + stops * BYTES_PER_STOP;
}

bool screen_passes(const struct task *task)
{
	VEC_FOR_EACH (module, &code_of(task)->modules) {
		if (is_cleared(module))
			continue;
		searched_size += module->end - module->start;
		if (state_pointer_is_moved_by_code(module))
			return false;
		map_put(cleared_of(module), module->start - module->file_base, module->image);
	}
	return true;
}
