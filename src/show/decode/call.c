/*
 * A call's arguments are walked as the fields of a struct: its registers. For an i386 system call
 * they are packed into 32-bit words first, which makes a register pair one 64-bit field, and makes
 * the arguments that socketcall keeps in memory no different.
 */
#include "show/decode/call.h"

#include <fcntl.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/desc/numbers.h"
#include "core/desc/signature.h"
#include "core/event/attributes.h"
#include "core/event/call.h"
#include "show/decode/decode.h"
#include "show/decode/payload.h"

/* What call->notes.decode holds, so that a call is looked up once. */
enum { NOTE_SIGNATURE, NOTE_IS_OWN };

/* For each first argument of ipc, the registers that hold the arguments of the call it makes. */
static const uint8_t ipc_registers[][SYSCALL_ARGUMENTS] = {
	[1] = { 1, 4, 2 },    [2] = { 1, 2, 3 },     [3] = { 1, 2, 3, 4 },
	[4] = { 1, 4, 2, 5 }, [11] = { 1, 4, 2, 3 }, [12] = { 1, 4, 2, 5, 3 },
	[13] = { 1, 2 },      [14] = { 1, 2, 4 },    [21] = { 1, 4, 2 },
	[22] = { 4 },         [23] = { 1, 2, 3 },    [24] = { 1, 2, 4 },
};

static void ignore_key(struct sink *self, const char *name, unsigned traits)
{
	(void)self, (void)name, (void)traits;
}

static void ignore_value(struct sink *self, const struct value *value)
{
	(void)self, (void)value;
}

static void ignore_group(struct sink *self, const struct group *group)
{
	(void)self, (void)group;
}

struct sink no_sink = { ignore_key, ignore_value, ignore_group, ignore_group, NULL, NULL };

static int syscall_error(const struct call *call)
{
	uint64_t negated = 0 - call->results[RESULT_INT];

	return negated <= ERRNO_MAX && !(call->results[RESULT_FAULTS] & FAULT_IS_SUCCESS)
		       ? (int)negated
		       : 0;
}

static void arguments_pack(struct decoding *decoding, uint64_t number)
{
	struct walk *walk = &decoding->walk;
	const struct call *call = walk->call;
	bool is_ipc = call->number == I386_IPC && number != I386_IPC;
	bool is_socketcall = call->number == I386_SOCKETCALL && number != I386_SOCKETCALL;
	struct region *region = &decoding->scope.region;

	if (is_socketcall || (walk->signature && (walk->signature->traits & TRAIT_INDIRECT))) {
		uint32_t count = is_socketcall ? decoding->raw_count : walk->signature->count;

		*region = region_at(walk, call->regs[is_socketcall], 4 * count);
		region_load(walk, region, region->room);
		return;
	}
	for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
		decoding->words[i] =
			call->regs[is_ipc ? ipc_registers[call->regs[0] & 0xffff][i] : i];
	region->bytes = (const uint8_t *)decoding->words;
	region->loaded = region->room = sizeof decoding->words;
}

static void signature_set(struct decoding *decoding, uint32_t index)
{
	decoding->walk.call->notes.decode[NOTE_SIGNATURE] = index;
	decoding->walk.signature = walk_type(&decoding->walk, index);
	decoding->scope.fields = tables_fields(decoding->walk.tables, decoding->walk.signature);
}

static void syscall_look_up(struct decoding *decoding)
{
	struct walk *walk = &decoding->walk;
	const struct call *call = walk->call;
	uint64_t number = call_effective_number(call);
	const struct entry *entry = tables_find(walk->tables, OWNER_SYSCALLS, number);

	decoding->raw_count = number < SYSCALL_LIMIT && syscall_rows[call->abi][number].name_length
				      ? syscall_rows[call->abi][number].registers
				      : SYSCALL_ARGUMENTS;
	if (entry)
		signature_set(decoding, entry->value);
	if (call->abi == ABI_I386)
		arguments_pack(decoding, number);
	while (entry && walk->signature->expr) {
		entry = tables_find(walk->tables, walk->signature->owner,
				    walk_evaluate(walk, walk->signature->expr));
		if (entry)
			signature_set(decoding, entry->value);
	}
}

/* Kept out of line, so that other calls do not pay for it. */
__attribute__((noinline)) static void style_adapt(struct decoding *decoding)
{
	struct walk *walk = &decoding->walk;
	const struct call *call = walk->call;
	const struct call_styles *by_call = walk->style->by_call;
	uint64_t number = call_effective_number(call);

	decoding->own_style = *walk->style;
	decoding->own_style.verbose = !syscall_set_has(&by_call->abbreviated, call->abi, number);
	decoding->own_style.is_shallow = !syscall_set_has(&by_call->deep, call->abi, number);
	walk->style = &decoding->own_style;
	decoding->is_raw = syscall_set_has(&by_call->raw, call->abi, number);
	if (decoding->is_raw) {
		syscall_look_up(decoding);
		walk->signature = NULL;
	}
}

static void syscall_start(struct decoding *decoding)
{
	struct walk *walk = &decoding->walk;
	struct call *call = walk->call;

	if (call->notes.decode[NOTE_SIGNATURE] && call->abi != ABI_I386)
		signature_set(decoding, call->notes.decode[NOTE_SIGNATURE]);
	else
		syscall_look_up(decoding);
	if (walk->style->by_call)
		style_adapt(decoding);
	decoding->error = walk->has_returned ? syscall_error(call) : 0;
	walk->has_failed = decoding->error != 0;
}

static void function_start(struct decoding *decoding)
{
	struct walk *walk = &decoding->walk;
	uint64_t *notes = walk->call->notes.decode;

	if (!notes[NOTE_SIGNATURE]) {
		struct function_signature signature = signature_of_symbol(walk->call->symbol);

		notes[NOTE_SIGNATURE] = signature.type;
		notes[NOTE_IS_OWN] = signature.is_own;
	}
	if (!notes[NOTE_SIGNATURE])
		return;
	signature_set(decoding, notes[NOTE_SIGNATURE]);
	decoding->names_arguments |= notes[NOTE_IS_OWN] != 0;
	walk->has_failed = walk->has_returned && walk->signature->expr &&
			   walk_evaluate(walk, walk->signature->expr);
	if (!walk->has_failed)
		return;

	struct view error = captured_attribute(walk->captured, AT_EXIT, ATTRIBUTE_ERRNO, 0);

	if (!error.error && error.size == sizeof decoding->error)
		memcpy(&decoding->error, error.bytes, error.size);
}

void decoding_start(struct decoding *decoding, const struct style *style, struct call *call,
		    enum phase phase, struct sink *sink)
{
	enum abi abi = call->symbol ? call->symbol->abi : call->abi;
	struct walk *walk = &decoding->walk;

	/* Member by member: gcc clears a literal of this size with a slow `rep stos`. */
	walk->call = call;
	walk->captured = &call->captured;
	walk->style = style;
	walk->sink = sink;
	walk->tables = &descriptions[abi];
	walk->scope = &decoding->scope;
	walk->signature = NULL;
	walk->phase = AT_ENTRY;
	walk->has_returned = phase == AT_EXIT && call->end == CALL_RETURNED;
	walk->has_failed = walk->is_unabridged = false;
	walk->depth = walk->steps = 0;
	walk->data_left = UINT64_MAX;
	walk->element = 0;
	walk->data_type = NULL;
	walk->netlink = (struct netlink_context){ 0 };
	decoding->scope = (struct scope){ .region = { .bytes = (const uint8_t *)call->regs,
						      .loaded = sizeof call->regs,
						      .room = sizeof call->regs } };
	decoding->raw_count = 0;
	decoding->error = 0;
	decoding->is_raw = false;
	decoding->names_arguments = style->argument_names;
	if (call->symbol)
		function_start(decoding);
	else
		syscall_start(decoding);
}

static void raw_arguments_send(struct decoding *decoding)
{
	static const char *const names[] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" };
	uint32_t word = abi_word_size(decoding->walk.call->abi);

	for (uint32_t i = 0; i < MIN(decoding->raw_count, ARRAY_LENGTH(names)); i++) {
		emit_key(&decoding->walk, names[i]);
		emit_number(&decoding->walk, NUMBER_ADDRESS,
			    region_uint(&decoding->scope.region, i * word, word));
	}
}

static bool socketcall_is_unreadable(const struct decoding *decoding)
{
	return decoding->walk.call->number == I386_SOCKETCALL &&
	       decoding->scope.region.error == EFAULT;
}

static void socketcall_name_send(struct decoding *decoding)
{
	struct walk *walk = &decoding->walk;

	if (!walk->sink->glue || !socketcall_is_unreadable(decoding))
		return;
	emit_key(walk, "call");
	walk_number(walk, walk_type(walk, tables_find_built_in(walk->tables, "socketcall_op")),
		    (uint32_t)walk->call->regs[0]);
}

const char *decode_text_name(struct call *call)
{
	static const struct style plain;
	struct decoding decoding;

	if (call->abi != ABI_I386 || call->number != I386_SOCKETCALL || call->symbol)
		return decode_name(call);
	decoding_start(&decoding, &plain, call, AT_ENTRY, &no_sink);
	return socketcall_is_unreadable(&decoding) ? "socketcall" : decode_name(call);
}

static bool argument_was_filled(struct walk *walk, const struct field *field)
{
	const struct type *type = type_core(walk->tables, walk_type(walk, field->type));

	if (type->kind != TYPE_POINTER || type->format == DIRECTION_IN)
		return false;
	return field_number(walk, field) && pointer_is_filled(walk, type);
}

/* An argument that was shown as a mere address is not shown again. */
static bool argument_was_readable(struct walk *walk, const struct field *field)
{
	const struct type *type = type_core(walk->tables, walk_type(walk, field->type));
	struct region target = { .room = UINT64_MAX, .address = field_number(walk, field) };

	if (type->kind != TYPE_POINTER)
		return true;
	if (!target.address || walk->style->is_shallow)
		return false;
	type = type_resolve(walk, walk_type(walk, type->inner), &target);

	bool is_struct = type_core(walk->tables, type)->kind == TYPE_STRUCT;

	return region_load(walk, &target,
			   MAX(is_struct ? MIN(type->size, target.room) : 0, type->min_size));
}

void decoding_send_arguments(struct decoding *decoding, enum argument_part which)
{
	struct walk *walk = &decoding->walk;
	const struct region *region = &decoding->scope.region;
	bool starts = which == ARGUMENTS_AT_ENTRY || which == ARGUMENTS_ALL;

	if (region->loaded < region->room) {
		if (starts) {
			socketcall_name_send(decoding);
			emit_key(walk, "args");
			emit_unreadable(walk, region);
		}
		return;
	}
	if (!walk->signature) {
		if (starts)
			raw_arguments_send(decoding);
		return;
	}

	const struct type *signature = walk->signature;
	uint32_t end = which == ARGUMENTS_AT_ENTRY ? signature->at_entry : signature->count;

	for (uint32_t i = starts ? 0 : signature->at_entry; i < end; i++) {
		const struct field *field = &decoding->scope.fields[i];

		if ((field->traits & FIELD_AFTER) &&
		    !(walk->has_returned && argument_was_readable(walk, field - 1)))
			continue;
		if (which != ARGUMENTS_FILLED || argument_was_filled(walk, field))
			walk_field(walk, field);
	}
}

/* An injected descriptor or mode may be wider than any real one. Returns whether it was. */
static bool injected_result_send(struct walk *walk, const struct type *type)
{
	const struct call *call = walk->call;
	uint64_t value = call->results[RESULT_INT];

	if (call->symbol || !(call->results[RESULT_FAULTS] & FAULT_IS_SUCCESS))
		return false;
	if (type->format == NUMBER_OCTAL)
		emit_number(walk, NUMBER_OCTAL,
			    number_narrow(value, abi_word_size(call->abi), false));
	else if ((type->format == NUMBER_FD || type->format == NUMBER_DIRFD) &&
		 (int64_t)value != (int32_t)value)
		emit_number(walk, NUMBER_SIGNED, value);
	else
		return false;
	return true;
}

void decoding_send_result(struct decoding *decoding)
{
	struct walk *walk = &decoding->walk;
	const struct call *call = walk->call;
	struct scratch scratch;

	walk->phase = AT_EXIT;
	if (!walk->signature) {
		emit_number(
			walk, call->symbol || decoding->is_raw ? NUMBER_ADDRESS : NUMBER_UNSIGNED,
			number_narrow(call->results[RESULT_INT], abi_word_size(call->abi), false));
		return;
	}

	const struct field *result = signature_result(walk->tables, walk->signature);
	const struct type *type = walk_type(walk, result->type);

	if (type->kind == TYPE_NUMBER && injected_result_send(walk, type))
		return;
	if (result->site == SITE_VALUE && type->kind == TYPE_NUMBER) {
		walk_number(walk, type, walk_evaluate(walk, result->location));
		return;
	}

	struct region region = field_region(walk, result, &scratch);

	walk_value(walk, type, &region);
}

void decoding_send_notes(struct decoding *decoding)
{
	struct walk *walk = &decoding->walk;

	if (!walk->signature || !walk->signature->notes || walk->has_failed)
		return;
	walk->phase = AT_EXIT;
	emit_open(walk, GROUP_NOTES);
	for (uint32_t i = 1; i <= walk->signature->notes; i++) {
		const struct field *note = signature_result(walk->tables, walk->signature) + i;

		if (!walk->style->is_shallow || !type_is_address(walk, walk_type(walk, note->type)))
			walk_field(walk, note);
	}
	emit_close(walk, GROUP_NOTES);
}

void decoding_gather_rest(struct decoding *decoding)
{
	struct sink *sink = decoding->walk.sink;

	if (decoding->walk.captured->is_past &&
	    !(decoding->walk.signature->traits & TRAIT_HAS_CALLBACK))
		return;
	decoding->walk.sink = &no_sink;
	decoding_send_arguments(decoding, ARGUMENTS_AT_EXIT);
	decoding->walk.sink = sink;
}

void decode_siginfo(const struct style *style, const struct event *event, struct sink *sink)
{
	const struct tables *tables = &descriptions[abi_machine(event->abi)];
	const struct type *type = tables_type(tables, tables_find_built_in(tables, "siginfo"));
	struct view info = captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_SIGINFO, 0);
	struct region region = { .bytes = info.bytes, .loaded = info.size, .room = info.size };
	struct walk walk = { .captured = event->captured,
			     .style = style,
			     .sink = sink,
			     .tables = tables,
			     .scope = &(struct scope){ 0 } };

	walk_value(&walk, type, &region);
}

uint64_t decode_signal_ip(const struct event *event)
{
	if (event->type != EVENT_SIGNAL && event->type != EVENT_STOPPED)
		return 0;

	struct view ip = captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_IP, 0);

	return region_uint(&(struct region){ .bytes = ip.bytes, .loaded = ip.size }, 0,
			   MIN(ip.size, sizeof(uint64_t)));
}

void decode_last_syscall(const struct event *event, uint64_t *number)
{
	if (event->type != EVENT_SIGNAL && event->type != EVENT_STOPPED &&
	    event->type != EVENT_EXITED)
		return;

	struct view last = captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_LAST_SYSCALL, 0);

	if (last.size == sizeof *number)
		memcpy(number, last.bytes, sizeof *number);
}

int decode_error(struct call *call)
{
	static const struct style plain;
	struct decoding decoding;

	if (call->end != CALL_RETURNED)
		return 0;
	if (!call->symbol)
		return syscall_error(call);
	decoding_start(&decoding, &plain, call, AT_EXIT, &no_sink);
	return decoding.error;
}

/* Kept out of line, so that a call with nothing to gather does not pay for its stack frame. */
__attribute__((noinline)) static void call_gather(const struct style *style, struct call *call,
						  enum phase phase)
{
	struct decoding decoding;

	decoding_start(&decoding, style, call, phase, &no_sink);
	decoding_send_arguments(&decoding, ARGUMENTS_ALL);
	if (phase == AT_ENTRY && style->fd_paths && decoding.walk.signature &&
	    signature_has_bare_path(decoding.walk.tables, decoding.walk.signature))
		fd_path_attribute(&call->captured, AT_ENTRY, AT_FDCWD);
	if (!decoding.walk.has_returned)
		return;
	if (call->symbol || !decoding.walk.has_failed)
		decoding_send_result(&decoding);
	decoding_send_notes(&decoding);
}

/* What reports want of a process costs so little that every run that is kept has it. */
static void process_gather(const struct event *event)
{
	bool is_seized = event->type == EVENT_ATTACH && event->attach.cause == ATTACH_SEIZED &&
			 (event->tid == event->pid || event->attach.threads);

	if (is_seized || event->type == EVENT_EXEC)
		captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_COMMAND, 0);
	if (is_seized)
		captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_SOCKETS, ALL_SOCKETS);
	if (event->type == EVENT_EXITED || event->type == EVENT_DETACH ||
	    (event->type == EVENT_ATTACH && event->attach.cause != ATTACH_BORN))
		captured_attribute(event->captured, AT_ENTRY, ATTRIBUTE_CPU_TIME, 0);
}

void decode_gather(const struct style *style, const struct event *event)
{
	if (event->type == EVENT_SIGNAL)
		decode_siginfo(style, event, &no_sink);
	if (event->type != EVENT_ENTER && event->type != EVENT_EXIT) {
		decode_signal_ip(event);
		decode_last_syscall(event, &(uint64_t){ 0 });
		process_gather(event);
		return;
	}
	if (style->dumps && event->type == EVENT_EXIT)
		payload_read(style->dumps, event->call, NULL);

	const struct type *signature = signature_of_call(event->call);

	/* Once the thread has moved on, only errno and what the system knows can be had. */
	if (!event->captured->is_past || (signature->traits & TRAIT_HAS_CALLBACK) ||
	    style_tells_pids(style))
		call_gather(style, event->call, event->type == EVENT_EXIT ? AT_EXIT : AT_ENTRY);
	else if (signature->expr && event->type == EVENT_EXIT)
		decode_error(event->call);
}
