#include "capture/ptrace/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/proc.h"
#include "core/base/proc_id.h"

static void status_take_line(struct status *status, const char *name, const char *value)
{
	const struct {
		const char *name;
		uint64_t *field;
		int base;
	} numbers[] = {
		{ "Tgid", &status->pid, 10 },
		{ "PPid", &status->parent, 10 },
		{ "TracerPid", &status->tracer, 10 },
		{ "Uid", &status->uid, 10 },
		{ "Threads", &status->threads, 10 },
		{ "SigPnd", &status->pending, 16 },
		{ "ShdPnd", &status->shared_pending, 16 },
		{ "SigBlk", &status->blocked, 16 },
		{ "SigIgn", &status->ignored, 16 },
		{ "SigCgt", &status->caught, 16 },
		{ "Seccomp", &status->seccomp_mode, 10 },
		{ "Seccomp_filters", &status->seccomp_filters, 10 },
		{ "NoNewPrivs", &status->no_new_privs, 10 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		if (strcmp(name, numbers[i].name) == 0)
			*numbers[i].field = strtoull(value, NULL, numbers[i].base);
	if (strcmp(name, "State") == 0) {
		status->is_zombie = strstr(value, "zombie") != NULL;
		status->is_uninterruptible = strstr(value, "disk sleep") != NULL;
	}
	if (strcmp(name, "NSpid") == 0 && strrchr(value, '\t'))
		status->inner_tid = strtoull(strrchr(value, '\t'), NULL, 10);
	else if (strcmp(name, "Kthread") == 0)
		status->is_kernel_thread = strchr(value, '1') != NULL;
	else if (strcmp(name, "x86_Thread_features") == 0)
		status->has_shadow_stack = strstr(value, "shstk") != NULL;
}

bool status_read(struct status *status, pid_t tid)
{
	char line[256];

	*status = (struct status){ 0 };

	FILE *file = fopen(proc_path(tid, "status").text, "re");

	if (!file)
		return false;
	while (fgets(line, sizeof line, file)) {
		char *colon = strchr(line, ':');

		if (colon) {
			*colon = '\0';
			status_take_line(status, line, colon + 1);
		}
	}
	fclose(file);
	status->pid = proc_id_to_tid((pid_t)status->pid);
	status->parent = proc_id_to_tid((pid_t)status->parent);
	status->tracer = proc_id_to_tid((pid_t)status->tracer);
	return status->pid != 0;
}
