/* The names of calls, signals and errors. The last two are the enums of syscalls/base.desc. */
#include "core/base/buf.h"
#include "core/desc/syscalls.h"
#include "core/event/call.h"
#include "show/decode/decode.h"
#include "show/decode/walk.h"

const char *decode_name(const struct call *call)
{
	static struct buf unknown;

	if (call->symbol)
		return call->symbol->name;

	const char *name = syscall_name(call->abi, call_effective_number(call));

	if (name)
		return name;
	unknown.size = 0;
	buf_text(&unknown, "syscall_");
	buf_hex(&unknown, call->number);
	return buf_string(&unknown);
}

/* These names are the same in every ABI. `index` keeps where the enum was found. */
static const char *built_in_name(const char *enum_type, uint32_t *index, int number)
{
	const struct tables *tables = &descriptions[ABI_NATIVE];

	if (!*index)
		*index = tables_find_built_in(tables, enum_type);
	return enum_name(tables, tables_type(tables, *index), number);
}

const char *signal_name(int signal)
{
	static uint32_t index;

	return built_in_name("signal", &index, signal);
}

const char *error_name(int error)
{
	static uint32_t index;

	return built_in_name("errno", &index, error);
}
