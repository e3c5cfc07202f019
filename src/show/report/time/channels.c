/*
 * Waits on descriptors. A pipe or a pair of sockets is named after the program at its other end. A
 * wait on several descriptors is put down to the one that ended it.
 */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/cursor.h"
#include "core/base/text.h"
#include "core/event/attributes.h"
#include "show/report/time/causes.h"

enum { WATCHES_LOOKED_AT = 16 };

/* The note of a pipe's end, and of a paired socket. */
struct end {
	struct end *other; /* NULL once that is closed. */
	const char *other_user;
};

struct watch {
	int fd;
	uint64_t data;
	uint64_t identity; /* Of its file, since the number may have been closed and used again. */
};

/* The note of an epoll descriptor. */
struct watches {
	struct map by_fd, by_data;
};

/* Where the note of a pipe's or socket's end is, or NULL. */
static void **end_slot(struct causes *causes, struct open_file *file)
{
	struct socket *socket = sockets_find(&causes->sockets, file);

	if (socket)
		return &socket->note;
	return file && file->kind == FILE_PIPE ? &file->notes[causes->sockets.slot] : NULL;
}

static void ends_pair(struct causes *causes, struct descriptor **made)
{
	void **one = end_slot(causes, made[0]->file), **other = end_slot(causes, made[1]->file);

	if (!one || !other || *one || *other)
		return;
	*one = xcalloc(1, sizeof(struct end));
	*other = xmemdup(&(struct end){ .other = *one }, sizeof(struct end));
	((struct end *)*one)->other = *other;
}

static void end_use(struct causes *causes, struct open_file *file, const char *program)
{
	void **slot = end_slot(causes, file);
	struct end *end = slot ? *slot : NULL;

	if (end && end->other)
		end->other->other_user = intern_string(&causes->names, program);
}

static uint64_t identity_of(const struct descriptor *descriptor)
{
	const char *inode = descriptor ? strchr(descriptor->file->name, '[') : NULL;

	return inode ? strtoull(inode + 1, NULL, 10) : 0;
}

static void watch_remove(struct watches *watches, int fd)
{
	struct watch *watch = map_remove(&watches->by_fd, (uint32_t)fd);

	if (watch && map_get(&watches->by_data, watch->data) == watch)
		map_remove(&watches->by_data, watch->data);
	free(watch);
}

static void watch_add(struct watches *watches, const struct descriptors *table, int fd,
		      uint64_t data)
{
	struct watch *watch = xmalloc(sizeof *watch);

	*watch = (struct watch){ fd, data, identity_of(descriptors_get(table, fd)) };
	watch_remove(watches, fd);
	map_put(&watches->by_fd, (uint32_t)fd, watch);
	map_put(&watches->by_data, data, watch);
}

/* Those of the call's epoll descriptor, or NULL. */
static struct watches *watches_of(struct causes *causes, struct event_context *context)
{
	struct open_file *file = context->thread->operands[0];

	if (!file || file->kind != FILE_OTHER || !strstr(file->name, "eventpoll"))
		return NULL;

	struct watches *watches = file->notes[causes->sockets.slot];
	struct watch_attribute attribute;

	if (watches)
		return watches;
	file->notes[causes->sockets.slot] = watches = xcalloc(1, sizeof *watches);
	if (file->origin == ORIGIN_MADE)
		return watches;

	struct view view = captured_attribute(context->event->captured, event_phase(context->event),
					      ATTRIBUTE_WATCHES, (uint32_t)context->call->regs[0]);

	for (struct cursor in = { view.bytes, view.size };
	     cursor_copy(&in, &attribute, sizeof attribute);)
		watch_add(watches, context->thread->descriptors, attribute.fd, attribute.data);
	return watches;
}

static void watches_change(struct causes *causes, struct event_context *context)
{
	struct watches *watches = watches_of(causes, context);
	const uint64_t *regs = context->call->regs;

	if (watches && (uint32_t)regs[1] == EPOLL_CTL_DEL)
		watch_remove(watches, (int)regs[2]);
	else if (watches)
		watch_add(watches, context->thread->descriptors, (int)regs[2],
			  arguments_number(event_context_arguments(context), "data", 0));
}

static bool moves_bytes(const struct event_context *context)
{
	return strstr(context->syscall, "read") || strstr(context->syscall, "write") ||
	       strstr(context->syscall, "send") || strstr(context->syscall, "recv");
}

/* Who closes such an end was given it to use. Others may be closed only to be rid of them. */
static bool is_standard(int fd)
{
	return fd <= STDERR_FILENO;
}

void causes_take(struct causes *causes, struct event_context *context)
{
	const struct traced_process *process = context->process;
	bool is_entry = context->event->type == EVENT_ENTER;

	sockets_take(&causes->sockets, context);
	if (context->made.count == 2 && !moves_bytes(context))
		ends_pair(causes, context->made.items);
	if (is_entry && (moves_bytes(context) || (event_context_is(context, "close") &&
						  is_standard((int)context->call->regs[0]))))
		end_use(causes, context->thread->operands[0], process->name);
	if (context->has_succeeded && event_context_is(context, "epoll_ctl"))
		watches_change(causes, context);
	if (!context->ends_process && !(is_entry && event_context_is(context, "exit_group")))
		return;

	/* A reader may be waiting for nothing but the end of this process. */
	MAP_FOR_EACH (entry, &context->thread->descriptors->by_fd)
		if (is_standard(((struct descriptor *)entry->value)->fd))
			end_use(causes, ((struct descriptor *)entry->value)->file, process->name);
	causes->ended[(uint32_t)process->pid % ARRAY_LENGTH(causes->ended)] =
		(struct ended_child){ process->pid, intern_string(&causes->names, process->name) };
}

void causes_drop(struct causes *causes, struct open_file *file)
{
	void **slot = end_slot(causes, file);
	struct end *end = slot ? *slot : NULL;
	struct watches *watches = slot ? NULL : file->notes[causes->sockets.slot];

	if (end && end->other)
		end->other->other = NULL;
	free(end);
	if (watches) {
		MAP_FOR_EACH (entry, &watches->by_fd)
			free(entry->value);
		map_free(&watches->by_fd);
		map_free(&watches->by_data);
		free(watches);
	}
	sockets_drop(&causes->sockets, file);
}

static struct cause cause_of_socket(struct causes *causes, const struct socket *socket)
{
	const char *protocol = socket_protocol(socket);
	struct address_text local = address_text(&socket->local);

	if (socket->family == AF_NETLINK)
		return (struct cause){ CAUSE_OTHER, RANK_IDLE, "netlink" };
	if (socket->role == ROLE_LISTENER)
		return cause_make(causes, CAUSE_PEER, RANK_IDLE, "a connection on %s %s", protocol,
				  local.text);
	if (socket->role == ROLE_ACCEPTED || socket->role == ROLE_BOUND)
		return cause_make(causes, CAUSE_PEER, RANK_IDLE, "a client on %s %s", protocol,
				  local.text);
	if (socket->role == ROLE_PAIR)
		return (struct cause){ CAUSE_PEER, RANK_INSIDE, "the other of a pair of sockets" };
	if (!address_is_set(&socket->peer))
		return cause_make(causes, CAUSE_PEER, RANK_OUTSIDE, "an unnamed %s peer", protocol);

	bool is_traced = sockets_listener_at(&causes->sockets, &socket->peer);

	return cause_make(causes, CAUSE_PEER, is_traced ? RANK_INSIDE : RANK_OUTSIDE, "%s %s",
			  protocol, address_text(&socket->peer).text);
}

static bool is_terminal(const char *path)
{
	return starts_with(path, "/dev/pt") || starts_with(path, "/dev/tty");
}

struct cause cause_of_file(struct causes *causes, struct open_file *file)
{
	void **slot = end_slot(causes, file);
	const struct end *end = slot ? *slot : NULL;

	if (end && end->other_user)
		return cause_make(causes, CAUSE_PIPE, RANK_INSIDE, "with %s", end->other_user);
	if (end)
		return (struct cause){ CAUSE_PIPE, RANK_INSIDE, "" };
	if (file->kind == FILE_SOCKET)
		return cause_of_socket(causes, sockets_find(&causes->sockets, file));
	if (file->kind == FILE_PIPE)
		return (struct cause){ CAUSE_PIPE, RANK_OUTSIDE, "from before the trace" };
	if (file->kind == FILE_PATH || file->name[0] == '/')
		return (struct cause){ CAUSE_FILE,
				       is_terminal(file->name) ? RANK_OUTSIDE : RANK_BUSY,
				       file->name };
	if (strstr(file->name, "timerfd"))
		return (struct cause){ CAUSE_SLEEP, RANK_OUTSIDE, "timerfd" };
	if (strstr(file->name, "pidfd"))
		return (struct cause){ CAUSE_CHILD, RANK_PARENT, "" };
	return (struct cause){ CAUSE_OTHER, strstr(file->name, "eventfd") ? RANK_INSIDE : RANK_IDLE,
			       file->name };
}

/* What is gathered about the descriptors of one wait. */
struct choice {
	struct open_file *ready, *nearest;
	enum rank rank; /* Of `nearest`. */
	size_t count;
};

static void choice_consider(struct causes *causes, struct choice *choice, struct open_file *file)
{
	enum rank rank = cause_of_file(causes, file).rank;

	if (!choice->count++ || rank < choice->rank) {
		choice->nearest = file;
		choice->rank = rank;
	}
}

static struct cause choice_cause(struct causes *causes, const struct event_context *context,
				 const struct choice *choice)
{
	if (choice->ready)
		return cause_of_file(causes, choice->ready);
	if (!choice->nearest)
		return (struct cause){ CAUSE_SLEEP, RANK_OUTSIDE, "" };

	struct cause cause = cause_of_file(causes, choice->nearest);
	bool has_timed_out = context->has_succeeded && !context->call->results[RESULT_INT];
	char *what = xstrdup(cause.what);

	cause = cause_make(causes, cause.kind, MAX(cause.rank, RANK_OUTSIDE), "%s%s%s", what,
			   choice->count > 1 ? " and others" : "",
			   has_timed_out ? " (timed out)" : "");
	cause.what += cause.what[0] == ' ';
	free(what);
	return cause;
}

struct cause cause_of_poll(struct causes *causes, struct event_context *context)
{
	struct choice choice = { 0 };

	VEC_FOR_EACH (argument, &event_context_arguments(context)->list) {
		bool is_ready = strcmp(argument->top, "notes") == 0 &&
				(argument_is(argument, "fd") || argument_is(argument, "in") ||
				 argument_is(argument, "out") || argument_is(argument, "except"));
		struct descriptor *descriptor =
			is_ready || argument_is_descriptor(argument)
				? descriptors_get(context->thread->descriptors,
						  (int)argument->number)
				: NULL;

		if (descriptor && is_ready && !choice.ready)
			choice.ready = descriptor->file;
		else if (descriptor && !is_ready && choice.count < WATCHES_LOOKED_AT)
			choice_consider(causes, &choice, descriptor->file);
	}
	return choice_cause(causes, context, &choice);
}

static struct open_file *watched_file(const struct event_context *context,
				      const struct watch *watch)
{
	const struct descriptor *descriptor =
		watch ? descriptors_get(context->thread->descriptors, watch->fd) : NULL;

	return descriptor && (!watch->identity || identity_of(descriptor) == watch->identity)
		       ? descriptor->file
		       : NULL;
}

struct cause cause_of_epoll(struct causes *causes, struct event_context *context)
{
	const struct watches *watches = watches_of(causes, context);
	const struct argument *data = arguments_find(event_context_arguments(context), "data");
	struct choice choice = { 0 };

	if (watches && data)
		choice.ready = watched_file(context, map_get(&watches->by_data, data->number));
	if (!watches || (data && !choice.ready))
		return (struct cause){ CAUSE_OTHER, RANK_IDLE, "epoll" };
	MAP_FOR_EACH (entry, &watches->by_fd) {
		struct open_file *file = watched_file(context, entry->value);

		if (choice.ready || choice.count == WATCHES_LOOKED_AT)
			break;
		if (file)
			choice_consider(causes, &choice, file);
	}
	if (!choice.ready && !choice.nearest && watches->by_fd.count)
		return (struct cause){ CAUSE_OTHER, RANK_IDLE, "epoll" };
	return choice_cause(causes, context, &choice);
}
