#include "capture/remote/lifeline.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "core/base/compat.h"
#include "core/base/proc.h"

enum { THREAD_STACK_SIZE = 64 << 10, NAMESPACE_NAME_SIZE = 32 };

struct page {
	int32_t is_alive;
};

static struct page *page;
static int segment = -1;

#ifdef __GLIBC__

/* It shares its thread-local storage with the main thread, so it makes only calls that succeed. */
__attribute__((no_sanitize("address"))) static int sleep_for_good(void *unused)
{
	(void)unused;
	for (;;)
		syscall(SYS_ppoll, NULL, 0L, NULL, NULL);
	return 0;
}

/* The thread is made without libc's knowledge, which would otherwise take locks from then on. */
static bool sleeper_create(void)
{
	static _Alignas(16) char stack[THREAD_STACK_SIZE];
	int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
		    CLONE_SYSVSEM | CLONE_CHILD_CLEARTID;

	return clone(sleep_for_good, stack + sizeof stack, flags, NULL, NULL, NULL,
		     &page->is_alive) > 0;
}

#else

static void *sleep_for_good(void *is_ready)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL); /* musl has just unblocked its own. */
	syscall(SYS_set_tid_address, &page->is_alive);
	sem_post(is_ready);
	for (;;)
		pause();
	return NULL;
}

/* musl's clone refuses to make a thread. */
static bool sleeper_create(void)
{
	static sem_t is_ready;
	pthread_t thread;

	return sem_init(&is_ready, 0, 0) == 0 &&
	       pthread_create(&thread, NULL, sleep_for_good, &is_ready) == 0 &&
	       sem_wait(&is_ready) == 0;
}

#endif

/*
 * The kernel clears a thread's clear_child_tid as that thread exits, but only while another thread
 * still uses the address space. So two threads name the word, and the first to go clears it.
 */
static bool start_thread(void)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	bool is_created = sleeper_create();

	sigprocmask(SIG_SETMASK, &before, NULL);
	return is_created && syscall(SYS_set_tid_address, &page->is_alive) > 0;
}

static void create(void)
{
	int id = shmget(IPC_PRIVATE, sizeof *page, 0644);

	if (id < 0)
		return;
	page = shmat(id, NULL, 0);
	/* It then goes with its last user, and Linux still lets others attach it. */
	shmctl(id, IPC_RMID, NULL);
	if ((intptr_t)page == -1)
		return;
	page->is_alive = 1;
	if (start_thread())
		segment = id;
}

/* In another namespace, the segment's id would name one of the program's own. */
static bool shares_ipc_namespace(const struct task *task)
{
	static char ours[NAMESPACE_NAME_SIZE];
	char theirs[NAMESPACE_NAME_SIZE] = "";

	return (*ours || readlink("/proc/self/ns/ipc", ours, sizeof ours - 1) > 0) &&
	       readlink(proc_path(task->tid, "ns/ipc").text, theirs, sizeof theirs - 1) > 0 &&
	       strcmp(ours, theirs) == 0;
}

bool lifeline_attach(struct task *task, uint64_t address)
{
	static bool was_tried;

	if (!was_tried)
		create();
	was_tried = true;
	return segment >= 0 && shares_ipc_namespace(task) &&
	       journal_attach(task, segment, address) == 0;
}
