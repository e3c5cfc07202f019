/* Runs a capture plan. It is a header so that tests can run it too, outside any tracee. */
#ifndef STRATA_AGENT_RUN_PLAN_H
#define STRATA_AGENT_RUN_PLAN_H

#include <stdbool.h>

#include "capture/agent/address.h"
#include "conversion.h"
#include "core/desc/convention.h"
#include "core/event/captured.h"
#include "ring.h"

/* Where chunks go. */
struct record_out {
	uint8_t *next, *end;
	/* Reads a descriptor's path, and returns its length or a negative number. May be NULL. */
	long (*read_fd_path)(struct thread_state *thread, int fd, uint8_t *into, size_t size);
	/* These are called only for plans that ask for a stack or for details. */
	bool (*record_stack)(struct record_out *out);
	bool (*record_fd_detail)(struct record_out *out, enum phase phase, int fd,
				 const uint8_t *path, size_t length);
	struct thread_state *thread;
	void (*time_work)(struct ring_record *record);
	struct ring_record *record;
};

/* A copy of up to this size takes less time than to read the clock for it. */
enum { BRIEF_COPY_SIZE = 128, BRIEF_STRING_SIZE = 40 };

static inline void work_begins(const struct record_out *out)
{
	if (out->time_work)
		out->time_work(out->record);
}

/* How many bytes a chunk could hold, or a negative number. */
static inline int64_t chunk_room(const struct record_out *out)
{
	return out->end - out->next - (int64_t)sizeof(struct ring_chunk);
}

static inline uint8_t *chunk_bytes(const struct record_out *out)
{
	return out->next + sizeof(struct ring_chunk);
}

static inline void chunk_close(struct record_out *out, unsigned attribute, enum phase phase,
			       uint64_t key, uint64_t size)
{
	*(struct ring_chunk *)out->next = (struct ring_chunk){ key, size, attribute, phase };
	out->next = chunk_bytes(out) + (size + 7) / 8 * 8;
}

static inline bool copy_bytes(struct record_out *out, enum phase phase, uint64_t address,
			      uint64_t size)
{
	const uint8_t *from = pointer_to(address);
	uint8_t *into = chunk_bytes(out);
	uint64_t done = 0;

	if (chunk_room(out) < 0 || size > (uint64_t)chunk_room(out))
		return false;
	if (size > BRIEF_COPY_SIZE)
		work_begins(out);
	for (; done + sizeof(loose_word) <= size; done += sizeof(loose_word))
		*(loose_word *)(into + done) = *(const loose_word *)(from + done);
	for (; done < size; done++)
		into[done] = from[done];
	if (size)
		chunk_close(out, ATTRIBUTE_MEMORY, phase, address, size);
	return true;
}

static inline bool copy_string(struct record_out *out, enum phase phase, uint64_t address,
			       uint64_t limit, uint64_t *length)
{
	const uint8_t *from = pointer_to(address);
	uint8_t *into = chunk_bytes(out);
	uint64_t room = chunk_room(out), most = limit < room ? limit : room, done = 0;

	if (chunk_room(out) <= 0)
		return false;
	while (done < most && (into[done] = from[done]) != '\0')
		if (++done == BRIEF_STRING_SIZE)
			work_begins(out);
	*length = done;
	if (done == most && most < limit)
		return false;
	chunk_close(out, ATTRIBUTE_MEMORY, phase, address, done + (done < most));
	return true;
}

static inline bool copy_fd_path(struct record_out *out, enum phase phase, int fd, bool with_detail)
{
	enum { CURRENT_FOLDER = -100, PATH_SIZE_MAX = 4096 };

	if (fd < 0 && fd != CURRENT_FOLDER)
		return true;
	if (!out->read_fd_path || chunk_room(out) < PATH_SIZE_MAX)
		return false;
	work_begins(out);

	uint8_t *path = chunk_bytes(out);
	long length = out->read_fd_path(out->thread, fd, path, PATH_SIZE_MAX);

	if (length < 0)
		return false;
	chunk_close(out, ATTRIBUTE_FD_PATH, phase, (int64_t)fd, length);
	return !with_detail || fd < 0 || out->record_fd_detail(out, phase, fd, path, length);
}

static inline uint64_t load_number(uint64_t address, unsigned size)
{
	const uint8_t *bytes = pointer_to(address);
	uint64_t number = 0;

	if (size == sizeof number)
		return *(const loose_word *)bytes;
	while (size-- > 0)
		number = number << 8 | bytes[size];
	return number;
}

/* Where the next variadic argument of each class lies. */
struct varargs {
	const uint64_t *values;
	unsigned integers, vectors; /* How many registers are used. */
	uint64_t stack;             /* And how many bytes. */
};

static inline uint64_t vararg_from_stack(struct varargs *args, uint64_t size)
{
	args->stack = (args->stack + size - 1) / size * size + size;
	return args->stack - size;
}

static inline uint64_t varargs_start(const struct varargs *args)
{
	return args->values[conventions[ABI_NATIVE].stack_pointer] +
	       abi_registers(ABI_NATIVE)->pushed;
}

static inline uint64_t vararg_integer(struct varargs *args)
{
	const struct convention *convention = &conventions[ABI_NATIVE];

	if (args->integers < convention->integer_count)
		return args->values[convention->integers[args->integers++]];
	return load_number(varargs_start(args) + vararg_from_stack(args, 8), 8);
}

static inline bool copy_conversion(struct record_out *out, struct varargs *args,
				   const struct conversion *conversion, uint64_t limit)
{
	const struct convention *convention = &conventions[ABI_NATIVE];
	int64_t precision = conversion->precision;
	uint64_t length;

	if (conversion->takes_width)
		vararg_integer(args);
	if (conversion->takes_precision)
		precision = (int32_t)vararg_integer(args);
	if (conversion->kind == CONVERSION_FLOAT) {
		if ((conversion->size > 8 && !convention->has_quad_floats) ||
		    args->vectors++ >= convention->vector_count)
			vararg_from_stack(args, conversion->size);
		return true;
	}

	uint64_t number = conversion->kind > CONVERSION_NO_ARGUMENT ? vararg_integer(args) : 0;

	if (conversion->kind != CONVERSION_STRING || !number)
		return true;
	return copy_string(out, AT_ENTRY, number,
			   (uint64_t)precision < limit ? (uint64_t)precision : limit, &length);
}

/* It reads the copy of the format, which is what the decoder will read. */
static inline bool copy_printf(struct record_out *out, struct varargs args, uint64_t address,
			       uint64_t limit)
{
	struct conversion conversion = { .kind = CONVERSION_NO_ARGUMENT };
	const uint8_t *text = chunk_bytes(out);
	uint64_t length;

	work_begins(out);
	if (!copy_string(out, AT_ENTRY, address, FORMAT_SIZE_MAX, &length))
		return false;

	struct format format = { text, text + length, sizeof(uint64_t) };

	while (conversion.kind != CONVERSION_UNKNOWN && format_next(&format, &conversion))
		if (!copy_conversion(out, &args, &conversion, limit))
			return false;
	return copy_bytes(out, AT_ENTRY, varargs_start(&args), args.stack);
}

static inline uint64_t compute(const struct plan_step *step, uint64_t a, uint64_t b)
{
	unsigned unused_bits = (64 - 8 * step->b) & 63;

	switch (step->op) {
	case PLAN_NARROW:
		return a << unused_bits >> unused_bits;
	case PLAN_NARROW_SIGNED:
		return (int64_t)(a << unused_bits) >> unused_bits;
	case PLAN_ADD:
		return a + b;
	case PLAN_SUBTRACT:
		return a - b;
	case PLAN_MULTIPLY:
		return a * b;
	case PLAN_DIVIDE:
		return b ? a / b : 0;
	case PLAN_AND:
		return a & b;
	case PLAN_OR:
		return a | b;
	case PLAN_XOR:
		return a ^ b;
	case PLAN_LEFT:
		return a << (b & 63);
	case PLAN_RIGHT:
		return a >> (b & 63);
	case PLAN_EQUAL:
		return a == b;
	case PLAN_LESS:
		return (int64_t)a < (int64_t)b;
	case PLAN_BELOW:
		return a < b;
	default:
		return a < b ? a : b;
	}
}

/* Returns false if the call has to be traced by a stop. A bad address faults. */
static inline bool run_plan(const struct plan_step *step, uint64_t values[PLAN_VALUES],
			    enum phase phase, struct record_out *out)
{
	for (bool is_going = true; is_going; step++) {
		uint64_t a = values[step->a], b = values[step->b] + (int64_t)step->k;

		switch (step->op) {
		case PLAN_END:
			return true;
		case PLAN_DECLINE:
			return false;
		case PLAN_COPY:
			is_going = copy_bytes(out, phase, a, b);
			break;
		case PLAN_STRING:
			is_going = copy_string(out, phase, a, b, &values[step->to]);
			break;
		case PLAN_FD_PATH:
			is_going = copy_fd_path(out, phase, (int)a, b);
			break;
		case PLAN_STACK:
			work_begins(out);
			is_going = out->record_stack(out);
			break;
		case PLAN_PRINTF:
			is_going =
				copy_printf(out, (struct varargs){ values, step->to, 0, 0 }, a, b);
			break;
		case PLAN_LOAD:
			values[step->to] = load_number(a + (int64_t)step->k, step->b);
			break;
		case PLAN_JUMP:
			if (step->k < 0)
				work_begins(out);
			step += step->k;
			break;
		case PLAN_JUMP_IF_ZERO:
			step += a == 0 ? step->k : 0;
			break;
		case PLAN_JUMP_IF_NONZERO:
			step += a != 0 ? step->k : 0;
			break;
		case PLAN_SKIP_UNLESS:
			step += (uint32_t)a != (uint32_t)step->k;
			break;
		default:
			values[step->to] = compute(step, a, b);
		}
	}
	return false;
}

#endif
