#include "show/report/model/arguments.h"

#include "core/base/path.h"
#include "show/decode/fields.h"

#define NO_TEXT SIZE_MAX

struct lister {
	struct field_visitor visitor;
	struct arguments *arguments;
};

static const char *innermost_name(const struct field_leaf *leaf)
{
	for (unsigned i = leaf->depth; i-- > 0;)
		if (leaf->steps[i].name)
			return leaf->steps[i].name;
	return "";
}

static void lister_visit(struct field_visitor *self, const struct field_leaf *leaf)
{
	struct arguments *arguments = ((struct lister *)self)->arguments;
	const struct value *value = leaf->value;
	bool is_constant = value->kind == VALUE_CONSTANT;
	struct argument argument = {
		.top = leaf->depth && leaf->steps[0].name ? leaf->steps[0].name : "",
		.name = innermost_name(leaf),
		.kind = value->kind,
		.format = value->format,
		.is_cut = value->is_cut,
		.number = (int64_t)value->number,
		.offset = NO_TEXT,
	};

	if (is_constant || value->kind == VALUE_DATA ||
	    (argument_is_descriptor(&argument) && value->size)) {
		argument.offset = arguments->texts.size;
		argument.size = is_constant ? strlen(value->name) : value->size;
		if (argument_is_descriptor(&argument) && !value->has_own_mark)
			argument.size = path_link_length((const char *)value->bytes, value->size);
		if (argument.size)
			buf_add(&arguments->texts, value->bytes, argument.size);
		buf_char(&arguments->texts, '\0');
	}
	VEC_PUSH(&arguments->list, argument);
}

void arguments_read(struct arguments *arguments, const struct style *style, struct call *call,
		    enum phase phase)
{
	struct lister lister = { { lister_visit }, arguments };

	arguments->list.count = arguments->texts.size = 0;
	fields_visit(style, call, phase, &lister.visitor);
	VEC_FOR_EACH (argument, &arguments->list)
		if (argument->offset != NO_TEXT)
			argument->text = arguments->texts.bytes + argument->offset;
}

bool argument_is(const struct argument *argument, const char *name)
{
	const char *dot = strchr(name, '.');

	if (!dot)
		return strcmp(argument->name, name) == 0;
	return strcmp(argument->name, dot + 1) == 0 &&
	       strncmp(argument->top, name, dot - name) == 0 && !argument->top[dot - name];
}

const struct argument *arguments_find(const struct arguments *arguments, const char *name)
{
	VEC_FOR_EACH (argument, &arguments->list)
		if (argument_is(argument, name))
			return argument;
	return NULL;
}

int64_t arguments_number(const struct arguments *arguments, const char *name, int64_t otherwise)
{
	const struct argument *argument = arguments_find(arguments, name);

	return argument && (argument->kind == VALUE_NUMBER || argument->kind == VALUE_CONSTANT)
		       ? argument->number
		       : otherwise;
}

const char *arguments_text(const struct arguments *arguments, const char *name)
{
	const struct argument *argument = arguments_find(arguments, name);

	return argument ? argument->text : NULL;
}

bool arguments_have_constant(const struct arguments *arguments, const char *part)
{
	VEC_FOR_EACH (argument, &arguments->list)
		if (argument->kind == VALUE_CONSTANT && strstr(argument->text, part))
			return true;
	return false;
}
