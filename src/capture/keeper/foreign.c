#include "capture/keeper/foreign.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/base/diag.h"
#include "core/base/proc.h"
#include "core/stream/stream.h"

bool foreign_is_running(pid_t tid)
{
	Elf32_Ehdr header = { 0 };

	int fd = FOREIGN_ELF_MACHINE == EM_NONE
			 ? -1
			 : open(proc_path(tid, "exe").text, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	bool is_read = read(fd, &header, sizeof header) == sizeof header;

	close(fd);
	return is_read && header.e_machine == FOREIGN_ELF_MACHINE;
}

static void process_set_abi(struct process *process, enum abi abi)
{
	if (process->abi == abi)
		return;
	process->abi = abi;
	PROCESS_FOR_EACH_TASK (task, process)
		task->thread.abi = abi;
}

void foreign_examine(struct task *task)
{
	process_set_abi(task->process, regs_abi(task_regs(task)));
	task->process->is_foreign = regs_are_foreign(task_regs(task));
}

void foreign_leave_out(struct task *task)
{
	if (!task->process->is_foreign || !task->thread.is_shown)
		return;
	stream_hide(&task->thread, (struct event){ .type = EVENT_DETACH });
	stream_flush();
	diag_warn("process %d runs a 32-bit program, whose calls strata can't decode on %s, so it "
		  "and its children go on untraced; trace a 64-bit build of it",
		  task->process->pid, abi_name(ABI_NATIVE));
}
