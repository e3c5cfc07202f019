/* The sink that keeps track of where in a call it is, and hands each value over with its path. */
#include "show/decode/fields.h"

#include <stdlib.h>

#include "show/decode/call.h"

struct path_sink {
	struct sink sink;
	struct field_visitor *visitor;
	const char *key; /* Of the next value or group, or NULL. */
	unsigned depth, group_count;
	unsigned flags_open; /* How many groups are open from the outermost flags inwards. */
	uint64_t flags;
	struct buf flag_names;
	struct field_step steps[GROUP_DEPTH_MAX + 2];
	struct open_group {
		enum group_kind kind;
		unsigned outer_depth;
		uint64_t count;
	} groups[GROUP_DEPTH_MAX + 1];
};

static bool group_is_list(enum group_kind kind)
{
	return kind == GROUP_ARRAY || kind == GROUP_SET || kind == GROUP_SET_EXCEPT ||
	       kind == GROUP_VARARGS;
}

/* Adds the step that leads to the item that comes now, if it has one. */
static void step_take(struct path_sink *path)
{
	struct open_group *group = &path->groups[path->group_count - 1];
	const char *key = path->key;

	path->key = NULL;
	if (group->kind == GROUP_CHANGE && group->count++)
		return;
	if (key)
		path->steps[path->depth++] = (struct field_step){ .name = key };
	else if (group_is_list(group->kind))
		path->steps[path->depth++] = (struct field_step){ .index = group->count++ };
}

static void leaf_send(struct path_sink *path, const struct value *value, bool is_flags)
{
	unsigned outer_depth = path->depth;

	step_take(path);
	path->visitor->visit(path->visitor,
			     &(struct field_leaf){ value, is_flags, path->steps, path->depth });
	path->depth = outer_depth;
}

static void path_key(struct sink *self, const char *name, unsigned traits)
{
	struct path_sink *path = (struct path_sink *)self;

	(void)traits;
	if (!path->flags_open)
		path->key = name;
}

static void path_value(struct sink *self, const struct value *value)
{
	struct path_sink *path = (struct path_sink *)self;

	if (!path->flags_open) {
		leaf_send(path, value, false);
		return;
	}
	if (path->flag_names.size)
		buf_char(&path->flag_names, '|');
	if (value->kind == VALUE_CONSTANT)
		buf_text(&path->flag_names, value->name);
	else if (value->format == NUMBER_OCTAL)
		buf_printf(&path->flag_names, "%#llo", (unsigned long long)value->number);
	else
		buf_hex(&path->flag_names, value->number);
}

static void path_open(struct sink *self, const struct group *group)
{
	struct path_sink *path = (struct path_sink *)self;
	unsigned outer_depth = path->depth;

	if (group->kind == GROUP_WRAP)
		return;
	if (path->flags_open || group->kind == GROUP_FLAGS) {
		if (!path->flags_open++)
			path->flags = group->number;
		return;
	}
	if (group->kind == GROUP_NOTES)
		path->key = "notes";
	step_take(path);
	if (group->kind == GROUP_SET_EXCEPT)
		path->steps[path->depth++] = (struct field_step){ .name = "except" };
	path->groups[path->group_count++] = (struct open_group){ group->kind, outer_depth, 0 };
}

static void path_close(struct sink *self, const struct group *group)
{
	struct path_sink *path = (struct path_sink *)self;

	if (group->kind == GROUP_WRAP)
		return;
	if (!path->flags_open) {
		path->depth = path->groups[--path->group_count].outer_depth;
	} else if (!--path->flags_open) {
		const char *names = path->flag_names.size ? buf_string(&path->flag_names) : "0";

		leaf_send(path,
			  &(struct value){
				  .kind = VALUE_CONSTANT, .name = names, .number = path->flags },
			  true);
		path->flag_names.size = 0;
	}
}

const char *field_path_after(const char *path, const char *name)
{
	while (*name && *name == *path)
		name++, path++;
	return !*name && (!*path || *path == '.' || *path == '[') ? path : NULL;
}

bool field_awaits_exit(struct call *call, const char *path)
{
	static const struct style plain;
	struct decoding decoding;

	if (field_path_after(path, "ret") || field_path_after(path, "notes"))
		return true;
	decoding_start(&decoding, &plain, call, AT_ENTRY, &no_sink);

	const struct walk *walk = &decoding.walk;

	if (!walk->signature)
		return false;
	for (uint32_t i = walk->signature->at_entry; i < walk->signature->count; i++) {
		const struct field *field = &decoding.scope.fields[i];

		if (((field->traits & FIELD_INLINE) ||
		     field_path_after(path, tables_text(walk->tables, field->name))) &&
		    ((field->traits & FIELD_AFTER) || field->condition ||
		     (walk_type(walk, field->type)->traits & TRAIT_OUTPUT)))
			return true;
	}
	return false;
}

static void arguments_send_near(struct decoding *decoding, const char *near)
{
	struct walk *walk = &decoding->walk;
	const struct region *region = &decoding->scope.region;

	if (!near || !walk->signature || region->loaded < region->room) {
		if (decoding_knows_arguments(decoding))
			decoding_send_arguments(decoding, ARGUMENTS_ALL);
		return;
	}
	for (uint32_t i = 0; i < walk->signature->count; i++) {
		const struct field *field = &decoding->scope.fields[i];

		if ((field->traits & FIELD_AFTER) && !walk->has_returned)
			continue;
		if ((field->traits & FIELD_INLINE) ||
		    field_path_after(near, tables_text(walk->tables, field->name)))
			walk_field(walk, field);
	}
}

static void result_send(struct decoding *decoding)
{
	struct walk *walk = &decoding->walk;

	if (!decoding_has_result(decoding))
		return;
	emit_key(walk, "ret");
	if (decoding->error && !walk->call->symbol)
		emit_number(walk, NUMBER_SIGNED, -1);
	else
		decoding_send_result(decoding);
}

void fields_visit_near(const struct style *style, struct call *call, enum phase phase,
		       const char *path, struct field_visitor *visitor)
{
	struct path_sink sink;
	struct decoding decoding;

	/* Member by member, since the stacks are large and need no clearing. */
	sink.sink = (struct sink){ path_key, path_value, path_open, path_close, NULL, NULL };
	sink.visitor = visitor;
	sink.key = NULL;
	sink.depth = sink.flags_open = 0;
	sink.flag_names = (struct buf){ 0 };
	sink.group_count = 1;
	sink.groups[0] = (struct open_group){ .kind = GROUP_ARGUMENTS };

	decoding_start(&decoding, style, call, phase, &sink.sink);
	arguments_send_near(&decoding, path);
	if (decoding.walk.has_returned && (!path || field_path_after(path, "ret")))
		result_send(&decoding);
	if (decoding.walk.has_returned && (!path || field_path_after(path, "notes")))
		decoding_send_notes(&decoding);
	buf_free(&sink.flag_names);
}

void fields_visit(const struct style *style, struct call *call, enum phase phase,
		  struct field_visitor *visitor)
{
	fields_visit_near(style, call, phase, NULL, visitor);
}

enum path_match field_path_match(const char *path, const struct field_leaf *leaf)
{
	for (unsigned i = 0; i < leaf->depth; i++) {
		const struct field_step *step = &leaf->steps[i];

		if (step->name) {
			if (!*path)
				return PATH_WITHIN;
			path = field_path_after(path + (*path == '.'), step->name);
			if (!path)
				return PATH_APART;
		} else if (*path == '[') {
			char *end;
			uint64_t index = strtoull(path + 1, &end, 10);
			bool is_rest = leaf->value->kind == VALUE_MORE && i + 1 == leaf->depth;

			if (*end != ']' || (is_rest ? index < step->index : index != step->index))
				return PATH_APART;
			path = end + 1;
		}
	}
	return *path ? PATH_BEYOND : PATH_EXACT;
}
