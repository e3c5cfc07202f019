/*
 * The report `files`: one entry for each path. A file goes by the path that the kernel has for it,
 * with links resolved, as seen from strata's root. Whatever else the kernel needed to reach it or
 * to run it has an entry too. A path that could not be looked up goes as it was given, made
 * absolute, and the report says how many did.
 */
#include "show/report/files/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/base/compat.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "show/report/files/lookups.h"

enum role {
	ROLE_NONE,
	ROLE_LOOK,
	ROLE_OPEN,
	ROLE_EXECUTE,
	ROLE_CREATE,
	ROLE_REMOVE,
	ROLE_RENAME,
	ROLE_CHANGE,
	ROLE_TRUNCATE,
	/* These have descriptors alone. */
	ROLE_READ,
	ROLE_WRITE,
	ROLE_COPY,
	ROLE_SEND_FILE,
	ROLE_LIST,
	ROLE_MAP,
	ROLE_SYNC,
	ROLE_COUNT
};

#define READING_CALLS "read,pread64,readv,preadv*"
#define WRITING_CALLS "write,pwrite64,writev,pwritev*"
#define CHANGING_CALLS "*chmod*,*chown*,*utime*,*setxattr*,*removexattr*"

/* A later role overrides an earlier one. */
static const char *const calls_by_role[ROLE_COUNT] = {
	[ROLE_LOOK] = "%file",
	[ROLE_OPEN] = "open,openat,openat2,creat",
	[ROLE_EXECUTE] = "execve,execveat",
	[ROLE_CREATE] = "mkdir*,mknod*,link,linkat,symlink*",
	[ROLE_REMOVE] = "unlink*,rmdir",
	[ROLE_RENAME] = "rename*",
	[ROLE_CHANGE] = CHANGING_CALLS,
	[ROLE_TRUNCATE] = "*truncate*",
	[ROLE_READ] = READING_CALLS,
	[ROLE_WRITE] = WRITING_CALLS,
	[ROLE_COPY] = "copy_file_range,splice",
	[ROLE_SEND_FILE] = "sendfile*",
	[ROLE_LIST] = "getdents*",
	[ROLE_MAP] = "mmap*",
	[ROLE_SYNC] = "fsync,fdatasync",
};

struct files_report {
	struct report report;
	struct file_uses uses;
	uint8_t roles[ABI_COUNT][SYSCALL_LIMIT];
	struct buf path;
	struct intern texts;
	struct intern roots; /* Of the processes, if they are not strata's. */
	uint64_t unresolved;
	bool uses_rings;
};

/* Where one path of a call led. */
struct destination {
	struct used_file *file;
	struct used_file *entry;   /* What its last component names: a link to `file`, or that. */
	struct used_file *missing; /* The file's interpreter, if that is not there. */
};

static struct used_file *file_at(struct files_report *files, const char *path)
{
	struct file_uses *uses = &files->uses;
	uint32_t number = intern_add(&uses->paths, path, strlen(path));

	if (number == uses->files.count)
		VEC_PUSH(&uses->files, xmemdup(&(struct used_file){ .path = xstrdup(path) },
					       sizeof(struct used_file)));
	return uses->files.items[number];
}

/* The agent reads /proc in the process, and so names a file from the process's own root. */
static bool is_inner_name(const struct files_report *files, const char *name, const char *path)
{
	VEC_FOR_EACH (root, &files->roots.texts)
		if (strncmp(path, (*root)->bytes, (*root)->size) == 0 &&
		    strcmp(path[(*root)->size] ? path + (*root)->size : "/", name) == 0)
			return true;
	return false;
}

/* NULL unless it has a path. An open file's note is its entry. */
static struct used_file *file_of(struct files_report *files, struct open_file *open)
{
	if (!open || open->kind != FILE_PATH)
		return NULL;

	struct used_file *known = open->notes[files->report.slot];

	if (!known || !is_inner_name(files, open->name, known->path))
		open->notes[files->report.slot] = file_at(files, open->name);
	return open->notes[files->report.slot];
}

/* A new file needs its folder, even if the file is gone again by the end. */
static void folder_note(struct files_report *files, const struct used_file *file)
{
	const char *name = path_name(file->path);

	if (name <= file->path + 1)
		return;

	char *folder = xstrndup(file->path, name - 1 - file->path);

	file_at(files, folder)->uses |= USE_TRAVERSED;
	free(folder);
}

static uint64_t duration_of(const struct event_context *context)
{
	return context->call->exit_ns - context->call->entry_ns;
}

/* Errors that are a call's way to answer, or to ask for another try. */
static bool is_failure(const struct event_context *context)
{
	int error = context->error;

	if (error == EINVAL)
		return !starts_with(context->syscall, "readlink");
	return error && error != EAGAIN && error != EINTR && error != ENODATA &&
	       error < ERESTARTSYS;
}

/* Counts the call's time or failure, and if it succeeded its `uses`. `file` may be NULL. */
static bool file_use(struct used_file *file, const struct event_context *context, unsigned uses)
{
	if (!file)
		return false;
	file->time_ns += duration_of(context);
	if (is_failure(context))
		failures_add(&file->failures, context->syscall, context->error);
	if (context->has_succeeded)
		file->uses |= uses;
	return context->has_succeeded;
}

static void transfer_take(struct files_report *files, const struct event_context *context,
			  struct open_file *from, struct open_file *to)
{
	struct used_file *source = file_of(files, from), *target = file_of(files, to);

	if (file_use(source, context, USE_READ))
		source->read_bytes += context->call->results[RESULT_INT];
	if (file_use(target, context, USE_WRITTEN))
		target->written_bytes += context->call->results[RESULT_INT];
}

static void mapping_take(struct used_file *file, struct event_context *context)
{
	const struct arguments *arguments = event_context_arguments(context);
	int64_t flags = arguments_number(arguments, "flags", 0);
	bool writes = (flags & MAP_SHARED) && (arguments_number(arguments, "prot", 0) & PROT_WRITE);

	if (!(flags & MAP_ANONYMOUS) &&
	    file_use(file, context, USE_MAPPED | (writes ? USE_MAPPED_TO_WRITE : 0)))
		file->mapped_bytes =
			MAX(file->mapped_bytes, (uint64_t)arguments_number(arguments, "length", 0));
}

static void descriptor_call_take(struct files_report *files, struct event_context *context,
				 enum role role)
{
	struct open_file *const *operands = context->thread->operands;

	if (role == ROLE_READ || role == ROLE_COPY)
		transfer_take(files, context, operands[0], operands[1]);
	else if (role == ROLE_WRITE || role == ROLE_SEND_FILE)
		transfer_take(files, context, operands[1], operands[0]);
	else if (role == ROLE_MAP)
		mapping_take(file_of(files, operands[0]), context);
	else
		file_use(file_of(files, operands[0]), context, role == ROLE_LIST ? USE_LISTED : 0);
}

/* O_TMPFILE without O_DIRECTORY, whose bit differs between machines. */
enum { TMPFILE_BIT = 020000000 };

static int64_t open_flags(struct event_context *context)
{
	if (event_context_is(context, "creat"))
		return O_CREAT | O_WRONLY | O_TRUNC;
	return arguments_number(event_context_arguments(context), "flags", 0);
}

static bool is_device(const char *path)
{
	return starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/");
}

static void open_take(struct files_report *files, struct event_context *context,
		      struct used_file *asked)
{
	int64_t flags = open_flags(context);
	struct used_file *file =
		context->made.count ? file_of(files, context->made.items[0]->file) : NULL;
	unsigned uses = USE_OPENED;

	file = file ? file : asked;
	if (is_device(file->path))
		flags = 0; /* A shell asks to create and truncate even /dev/null. */

	bool may_create = flags & O_CREAT;

	if ((flags & TMPFILE_BIT) ||
	    (may_create && ((flags & O_EXCL) || asked->presence == PRESENCE_ABSENT)))
		uses |= USE_CREATED;
	else if (may_create && file->presence != PRESENCE_THERE)
		uses |= USE_MAYBE_CREATED;
	else if ((flags & O_TRUNC) && !(file->uses & (USE_CREATED | USE_MAYBE_CREATED)))
		uses |= USE_TRUNCATED;
	if (!file_use(file, context, uses))
		return;
	file->opens++;
	if (uses & (USE_CREATED | USE_MAYBE_CREATED))
		folder_note(files, file);
	if (file->uses & USE_CREATED)
		file->uses &= ~USE_MAYBE_CREATED;
	file->presence = asked->presence = PRESENCE_THERE;
}

static void rename_take(struct event_context *context, struct used_file *from, struct used_file *to)
{
	if (!file_use(from, context, 0))
		return;
	from->renamed_to = to->path;
	from->presence = PRESENCE_ABSENT;
	to->uses |= USE_REPLACED;
	to->presence = PRESENCE_THERE;
	if (arguments_number(event_context_arguments(context), "flags", 0) & RENAME_EXCHANGE) {
		to->renamed_to = from->path;
		from->presence = PRESENCE_THERE;
	}
}

/* True if the call was a miss, which leaves nothing more to count. */
static bool search_take(struct files_report *files, struct event_context *context,
			const struct destination *end)
{
	struct trail *trail = context->thread->notes[files->report.slot];

	if (context->error == ENOENT || context->error == ENOTDIR) {
		searches_miss(&files->uses.searches, &trail,
			      (end->missing ? end->missing : end->entry)->path,
			      duration_of(context));
		context->thread->notes[files->report.slot] = trail;
		(end->missing ? end->missing : end->file)->presence = PRESENCE_ABSENT;
		return !end->missing;
	}
	if (context->has_succeeded)
		searches_hit(&files->uses.searches, trail, end->entry->path);
	return false;
}

static void root_note(struct files_report *files, const struct step *step)
{
	if (step->kind == STEP_ROOT && strcmp(step->path, "/") != 0)
		intern_add(&files->roots, step->path, strlen(step->path));
}

/* Notes what the kernel met on its way. With no steps, the destination is empty. */
static struct destination steps_take(struct files_report *files,
				     const struct event_context *context, struct cursor steps)
{
	struct destination end = { 0 };

	for (struct step step; step_next(&steps, &step);) {
		root_note(files, &step);
		if (step.kind == STEP_ROOT)
			continue;

		struct used_file *file = file_at(files, step.path);

		files->unresolved += step.kind == STEP_UNKNOWN && context->error != EACCES;
		if (step.kind == STEP_LINK) {
			file->uses |= USE_FOLLOWED;
			file->link_text = intern_string(&files->texts, step.text);
		} else if (step.kind == STEP_FOLDER) {
			file->uses |= USE_TRAVERSED;
		} else if (!end.file) {
			end.entry = end.entry ? end.entry : file;
			end.file = step.kind == STEP_ENTRY ? NULL : file;
		} else if (step.kind == STEP_MISSING) {
			end.missing = file;
		} else if (step.kind != STEP_ENTRY && context->has_succeeded) {
			file->uses |= USE_INTERPRETED;
		}
	}
	return end;
}

static struct destination path_take(struct files_report *files, struct event_context *context,
				    const struct argument *path)
{
	struct destination end = steps_take(files, context, lookup_of_path(context, path));

	if (end.file)
		return end;
	files->unresolved += context->error != EBADF;
	end.file = end.entry = file_at(files, event_context_path(context, path, &files->path));
	return end;
}

/* Where the first and last paths lead. An empty path or none means the descriptor. */
static bool paths_find(struct files_report *files, struct event_context *context, enum role role,
		       struct destination ends[2])
{
	VEC_FOR_EACH (argument, &event_context_arguments(context)->list) {
		if (!argument_is_looked_up(context, argument))
			continue;
		ends[1] = path_take(files, context, argument);
		ends[0] = ends[0].file ? ends[0] : ends[1];
	}
	if (!ends[0].file && role != ROLE_LOOK) {
		ends[0].file = ends[0].entry = file_of(files, context->thread->operands[0]);
		ends[1] = ends[0];
	}
	return ends[0].file;
}

/* The kernel may have chosen an interpreter that the file does not name, as binfmt_misc does. */
static void program_take(struct files_report *files, struct event_context *context,
			 const struct used_file *executed)
{
	struct used_file *program = steps_take(files, context, lookup_of_program(context)).file;

	if (program && program != executed)
		program->uses |= USE_INTERPRETED;
}

static void path_call_take(struct files_report *files, struct event_context *context,
			   enum role role)
{
	static const unsigned uses[ROLE_COUNT] = {
		[ROLE_LOOK] = USE_EXAMINED,  [ROLE_EXECUTE] = USE_EXECUTED,
		[ROLE_CREATE] = USE_CREATED, [ROLE_REMOVE] = USE_REMOVED,
		[ROLE_CHANGE] = USE_CHANGED, [ROLE_TRUNCATE] = USE_TRUNCATED,
	};
	struct destination ends[2] = { 0 };

	if (!paths_find(files, context, role, ends))
		return;

	struct used_file *file = ends[1].file;
	bool looks = role == ROLE_LOOK || role == ROLE_EXECUTE ||
		     (role == ROLE_OPEN && !(open_flags(context) & O_CREAT));

	if (looks && search_take(files, context, &ends[1]))
		return;
	if (role == ROLE_OPEN) {
		open_take(files, context, file);
	} else if (role == ROLE_RENAME) {
		rename_take(context, ends[0].file, file);
	} else if (file_use(file, context, uses[role])) {
		file->presence = role == ROLE_REMOVE ? PRESENCE_ABSENT : PRESENCE_THERE;
		file->runs += role == ROLE_EXECUTE;
	}
	if (!context->has_succeeded)
		return;
	if (role == ROLE_CREATE || role == ROLE_RENAME)
		folder_note(files, file);
	if (role == ROLE_CREATE && ends[0].file != file)
		ends[0].file->uses |= USE_EXAMINED; /* What a hard link was made to. */
	if (role == ROLE_EXECUTE)
		program_take(files, context, file);
}

static void paths_ask(struct event_context *context)
{
	VEC_FOR_EACH (argument, &event_context_arguments(context)->list)
		if (argument_is_looked_up(context, argument))
			lookup_of_path(context, argument);
}

/* A process may have been in a chroot since before the attach. */
static void root_ask(struct files_report *files, struct event_context *context)
{
	struct cursor steps = lookup_of_program(context);
	struct step step;

	if (step_next(&steps, &step))
		root_note(files, &step);
}

static void thread_end(struct files_report *files, struct traced_thread *thread)
{
	struct trail *trail = thread->notes[files->report.slot];

	searches_give_up(&files->uses.searches, &trail);
	thread->notes[files->report.slot] = NULL;
}

static void files_take(struct report *self, struct event_context *context)
{
	struct files_report *files = (struct files_report *)self;
	enum event_type type = context->event->type;

	if (type == EVENT_EXITED || type == EVENT_DETACH)
		thread_end(files, context->thread);
	if (context->ousted)
		thread_end(files, context->ousted);
	if (type == EVENT_END)
		MAP_FOR_EACH (entry, &context->processes->threads)
			thread_end(files, entry->value);
	if (context->begins_process && type == EVENT_ATTACH &&
	    context->event->attach.cause == ATTACH_SEIZED)
		root_ask(files, context);
	if (!context->syscall[0] || context->number >= SYSCALL_LIMIT)
		return;

	enum role role = files->roles[context->call->abi][context->number];

	if (type == EVENT_ENTER && role != ROLE_NONE && role < ROLE_READ)
		paths_ask(context);
	if (type != EVENT_EXIT)
		return;
	files->uses_rings |= context->has_succeeded && event_context_is(context, "io_uring_setup");
	if (role >= ROLE_READ)
		descriptor_call_take(files, context, role);
	else if (role != ROLE_NONE)
		path_call_take(files, context, role);
}

static void files_print(struct report *self, struct answer *answer)
{
	struct files_report *files = (struct files_report *)self;

	file_uses_print(&files->uses, answer);
	if (files->unresolved)
		answer_note(answer,
			    "%s could not be looked up, so links and interpreters may be missing%s",
			    count_text(files->unresolved, "path").text,
			    self->is_loaded ? "; give --report=files to --save" : "");
	if (files->uses_rings)
		answer_note(answer, "the program uses io_uring, whose work on files is not seen");
}

static struct report *files_create(void)
{
	struct files_report *files = xcalloc(1, sizeof *files);
	struct syscall_set calls;

	files->report = (struct report){ .take = files_take, .print = files_print };
	for (enum role role = ROLE_LOOK; role < ROLE_COUNT; role++) {
		syscall_set_parse(&calls, calls_by_role[role]);
		for (enum abi abi = 0; abi < ABI_COUNT; abi++)
			for (unsigned number = 0; number < SYSCALL_LIMIT; number++)
				if (calls.has[abi][number])
					files->roles[abi][number] = role;
	}
	return &files->report;
}

const struct report_kind files_report = {
	"files",
	{
		.syscalls = "%file," READING_CALLS "," WRITING_CALLS "," CHANGING_CALLS
			    ",*truncate*,copy_file_range,splice,sendfile*,getdents*,mmap*,fsync,"
			    "fdatasync",
		.stops = LOOKUP_STOPS,
		.descriptors = true,
		.follows = true,
	},
	files_create,
};
