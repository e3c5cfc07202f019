/*
 * What reports know of the living processes and threads, kept up from the events. Whatever an event
 * makes is there before the reports see it, and whatever it ends is there until they have.
 */
#ifndef STRATA_REPORT_MODEL_PROCESSES_H
#define STRATA_REPORT_MODEL_PROCESSES_H

#include "show/report/model/arguments.h"
#include "show/report/model/descriptors.h"

enum { OPERANDS_MAX = 2 };

/* The calls that keep descriptors and working folders known, as a SET. */
extern const char descriptor_calls[];

struct traced_process {
	int32_t pid;
	int32_t parent_pid; /* 0 if it was launched or attached to. */
	unsigned threads;
	uint64_t start_ns;
	char *name; /* The file name that it last ran, or else the kernel's name for it, or "?". */
	char *folder;              /* Where it works, or NULL if that is not known. */
	void *notes[REPORT_SLOTS]; /* NULL at first. */
};

struct traced_thread {
	int32_t tid;
	struct traced_process *process;
	struct descriptors *descriptors;
	/* The files of its open system call's first descriptors, even if closed since; or NULL. */
	struct open_file *operands[OPERANDS_MAX];
	uint64_t clone_flags; /* Of its last call that makes a thread or a process. */
	void *notes[REPORT_SLOTS];
};

/* An event, with its setting. */
struct event_context {
	const struct event *event;
	struct traced_thread *thread;   /* NULL if the event is of no thread. */
	struct traced_process *process; /* Likewise. */
	struct traced_thread *parent;   /* At ATTACH_BORN, who made it, if that is known. */
	struct traced_thread *ousted;   /* At EVENT_SUPERSEDED, the tid's earlier owner, or NULL. */
	bool begins_process, ends_process;

	struct call *call;   /* At EVENT_ENTER and EVENT_EXIT, else NULL. */
	const char *syscall; /* Its name, through socketcall too; "" if it is no system call. */
	uint64_t number;     /* The number of that name in the call's ABI. */
	bool has_succeeded;  /* This is its exit, and it returned without an error. */
	int error;           /* Of a system call that failed, restart codes included; or 0. */
	VEC(struct descriptor *) made; /* The descriptors that it made or copied. */

	const struct processes *processes;
	struct arguments arguments; /* Use event_context_arguments. */
	bool has_arguments;
};

struct processes {
	const struct style *style;
	struct file_watcher watcher;
	bool has_descriptors;       /* Some report needs them. If not, the tables mean nothing. */
	struct map threads, by_pid; /* Of struct traced_thread and struct traced_process. */
	struct event_context context;
};

/* Call these around showing each event to the reports. */
struct event_context *processes_before(struct processes *processes, const struct event *event);
void processes_after(struct processes *processes);

/* Of its call, as far as that has come. They are decoded when first asked for. */
const struct arguments *event_context_arguments(struct event_context *context);

static inline bool event_context_is(const struct event_context *context, const char *syscall)
{
	return context->syscall[0] == syscall[0] && strcmp(context->syscall, syscall) == 0;
}

static inline bool event_context_is_exec(const struct event_context *context)
{
	return event_context_is(context, "execve") || event_context_is(context, "execveat");
}

/* The descriptor at which a path among its arguments starts, or NULL for the working folder. */
const struct argument *event_context_dirfd(struct event_context *context,
					   const struct argument *path);

/*
 * Sets `whole` to a path among the call's arguments, made absolute by the dirfd before it or the
 * working folder. It stays relative if that is not known. Links are not followed, so a ".."
 * after a name stays too.
 */
const char *event_context_path(struct event_context *context, const struct argument *path,
			       struct buf *whole);

#endif
