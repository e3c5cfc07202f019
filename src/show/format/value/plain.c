/* Each system call's or symbol's description is boiled down to a form when it is first called. */
#include "show/format/value/plain.h"

#include "core/base/alloc.h"
#include "core/desc/extent.h"
#include "core/desc/signature.h"
#include "core/desc/syscalls.h"
#include "show/decode/decode.h"
#include "show/format/value/scalar.h"

enum { BLANKS_MAX = 6, SHORT_LEAD = 32 };

/* An integer in a register. Its size is 0 if there is none. */
struct integer {
	uint8_t index, size, format;
	bool is_signed;
};

struct blank {
	struct buf before;
	struct integer value;
	bool is_data; /* Then `value` is its address. */
	uint8_t data_format;
	struct integer count;
};

struct form {
	bool has_plain_entry, has_descriptors, is_whole, has_callback;
	uint32_t blank_count;
	struct blank blanks[BLANKS_MAX];
	struct buf after;
	struct integer result;
	uint64_t first_failure, failure_count; /* The results that are failures. */
	bool has_raw_result;
};

static inline uint64_t integer_in(const struct integer *integer, const uint64_t *registers)
{
	return number_narrow(registers[integer->index], integer->size, integer->is_signed);
}

/* `source` is EXPR_REGISTER or EXPR_RESULT. */
static struct integer integer_of(const struct tables *tables, const struct field *field,
				 enum expr_op source)
{
	const struct type *type = tables_type(tables, field->type);
	struct integer integer = { 0, type->size, type->format, type->traits & TRAIT_SIGNED };
	bool is_number = type->kind == TYPE_NUMBER && type->format != NUMBER_FLOAT &&
			 type->format != NUMBER_UID;

	if (!(type->traits & TRAIT_SCALAR) || !(is_number || type->kind == TYPE_POINTER))
		return (struct integer){ 0 };
	if (field->site == SITE_OFFSET && source == EXPR_REGISTER)
		integer.index = field->location / sizeof(uint64_t);
	else if (field->site == SITE_VALUE && tables_expr(tables, field->location)->op == source)
		integer.index = tables_expr(tables, field->location)->value;
	else
		integer.size = 0;
	return integer;
}

/* For a pointer. False unless it is to data that a plain argument counts, if anything does. */
static bool blank_set_data(struct blank *blank, const struct tables *tables,
			   const struct type *pointer, const struct field *fields)
{
	const struct type *data = tables_type(tables, pointer->inner);
	const struct expr *count = tables_expr(tables, data->expr);

	if (pointer->format != DIRECTION_IN || data->kind != TYPE_DATA)
		return false;
	blank->is_data = true;
	blank->data_format = data->format;
	if (count->op == EXPR_FIELD)
		blank->count = integer_of(tables, &fields[count->value], EXPR_REGISTER);
	return !data->expr || blank->count.size;
}

static bool format_is_descriptor(enum number_format format)
{
	return format == NUMBER_FD || format == NUMBER_DIRFD;
}

/* Moves the text so far into a new blank. False if the argument is not plain. */
static bool form_add_blank(struct form *form, const struct tables *tables,
			   const struct field *fields, const struct field *field)
{
	const struct type *type = tables_type(tables, field->type);
	struct blank *blank = &form->blanks[form->blank_count++];

	buf_room(&form->after, SHORT_LEAD);
	blank->before = form->after;
	form->after = (struct buf){ 0 };
	blank->value = integer_of(tables, field, EXPR_REGISTER);
	if (field->traits || field->condition || !blank->value.size)
		return false;
	if (type->kind == TYPE_POINTER)
		return blank_set_data(blank, tables, type, fields);
	form->has_descriptors |= format_is_descriptor(type->format);
	return true;
}

static bool form_set_entry(struct form *form, const struct tables *tables,
			   const struct type *signature, bool names_arguments)
{
	const struct field *fields = tables_fields(tables, signature);

	if (signature->at_entry > BLANKS_MAX)
		return false;
	for (uint32_t i = 0; i < signature->at_entry; i++) {
		buf_text(&form->after, i ? ", " : "");
		if (names_arguments)
			buf_printf(&form->after, "%s=", tables_text(tables, fields[i].name));
		if (!form_add_blank(form, tables, fields, &fields[i]))
			return false;
	}
	form->is_whole = signature->at_entry == signature->count && !signature->notes;
	form->has_callback = signature->traits & TRAIT_HAS_CALLBACK;
	return true;
}

/* False if more than one value of a function's result tells whether it failed. */
static bool form_set_failures(struct form *form, const struct tables *tables,
			      const struct type *signature)
{
	const struct expr *fails = tables_expr(tables, signature->expr);

	if (!(signature->traits & TRAIT_FUNCTION)) {
		form->first_failure = -ERRNO_MAX;
		form->failure_count = ERRNO_MAX;
		return true;
	}
	if (!signature->expr)
		return true;
	form->first_failure = tables_expr(tables, fails->b)->value;
	form->failure_count = 1;
	return fails->op == EXPR_EQUAL && tables_expr(tables, fails->a)->op == EXPR_RET &&
	       tables_expr(tables, fails->b)->op == EXPR_CONSTANT;
}

static void form_set_result(struct form *form, const struct tables *tables,
			    const struct type *signature)
{
	const struct field *result = signature_result(tables, signature);

	if (tables_type(tables, result->type)->kind == TYPE_NUMBER && !signature->notes &&
	    form_set_failures(form, tables, signature))
		form->result = integer_of(tables, result, EXPR_RESULT);
}

static struct form *form_new(const struct call *call)
{
	const struct tables *tables = &descriptions[ABI_NATIVE];
	const struct type *signature = signature_of_call(call);
	struct form *form = xcalloc(1, sizeof *form);

	format_name(&form->after, decode_name(call));
	buf_char(&form->after, '(');
	if (signature->kind == TYPE_SIGNATURE && !signature->owner) {
		form->has_plain_entry =
			form_set_entry(form, tables, signature,
				       call->symbol && signature_of_symbol(call->symbol).is_own);
		form_set_result(form, tables, signature);
	} else if (call->symbol) {
		buf_text(&form->after, "...");
		form->has_plain_entry = form->is_whole = form->has_raw_result = true;
		form->result = (struct integer){ RESULT_INT, 8, NUMBER_ADDRESS, false };
	}
	return form;
}

static inline const struct form *form_of(const struct call *call)
{
	static VEC(struct form *) forms; /* The system calls, then the symbols. */
	static const struct form none;
	uint64_t index = call->symbol ? SYSCALL_LIMIT + (uint64_t)call->symbol->id : call->number;

	if (call->abi != ABI_NATIVE ||
	    (call->symbol ? call->symbol->abi != ABI_NATIVE : index >= SYSCALL_LIMIT))
		return &none;
	VEC_REACH(&forms, index);
	if (!forms.items[index])
		forms.items[index] = form_new(call);
	return forms.items[index];
}

/* A copy of a constant size is no call. */
static inline void lead_add(struct buf *out, const struct buf *lead)
{
	if (lead->size > SHORT_LEAD) {
		buf_add(out, lead->bytes, lead->size);
		return;
	}
	memcpy(buf_room(out, SHORT_LEAD), lead->bytes, SHORT_LEAD);
	out->size += lead->size;
}

/* False if it can't be read. */
static bool data_add(struct buf *out, const struct style *style, struct call *call,
		     const struct blank *blank, uint64_t address)
{
	uint64_t limit = extent_of_data(blank->data_format, style->string_limit);
	uint64_t size = blank->count.size ? integer_in(&blank->count, call->regs) : UINT64_MAX;
	struct view data;

	if (blank->data_format >= DATA_CHARS) {
		data = captured_string(&call->captured, AT_ENTRY, address, MIN(size, limit + 1));
		size = data.size;
	} else {
		data = captured_memory(&call->captured, AT_ENTRY, address, MIN(size, limit));
	}
	if (!data.error)
		format_data(out, data.bytes, MIN(size, limit), size > limit,
			    blank->data_format == DATA_BLOB ? HEX_ALL : style->hex);
	return !data.error;
}

bool format_plain_entry(struct buf *out, const struct style *style, struct call *call,
			bool *is_whole)
{
	const struct form *form = form_of(call);
	size_t start = out->size;

	/* Only a walk asks for the captured data of the arguments that are shown at exit. */
	if (!form->has_plain_entry || style->argument_names || style_tells_pids(style) ||
	    style->constants || style->by_call || (style->fd_paths && form->has_descriptors) ||
	    (!form->is_whole && (!call->captured.is_past || form->has_callback)))
		return false;
	for (const struct blank *blank = form->blanks; blank < form->blanks + form->blank_count;
	     blank++) {
		uint64_t number = integer_in(&blank->value, call->regs);

		lead_add(out, &blank->before);
		if (!blank->is_data || !number) {
			format_integer(out, blank->is_data ? NUMBER_POINTER : blank->value.format,
				       number, style->hex);
		} else if (!data_add(out, style, call, blank, number)) {
			out->size = start;
			return false;
		}
	}
	if (form->after.size)
		buf_add(out, form->after.bytes, form->after.size);
	*is_whole = form->is_whole;
	return true;
}

bool format_plain_result(struct buf *out, const struct style *style, const struct call *call)
{
	const struct form *form = form_of(call);
	uint64_t number = integer_in(&form->result, call->results);
	uint64_t tested = call->symbol ? number : call->results[RESULT_INT];

	if (!form->result.size || style->by_call || style_tells_pids(style) || style->constants ||
	    tested - form->first_failure < form->failure_count ||
	    (style->fd_paths && format_is_descriptor(form->result.format)))
		return false;
	format_integer(out, form->result.format, number, style->hex);
	if (form->has_raw_result)
		buf_text(out, RAW_RESULT_MARK);
	return true;
}
