#include "cli/options/wording.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"

/* The words before and after the quoted value. With none before, they name the option. */
static const struct {
	const char *spellings, *before, *after;
} wordings[] = {
	{ "-a,--columns,-s,--string-limit,-I,--interruptible,-X,--const-print-style,-O,"
	  "--summary-syscall-overhead,--color,--daemonize,--relative-timestamps,--syscall-times,"
	  "--strings-in-hex,--syscall-limit,--stack-trace,--stack-traces,--stack-trace-frame-limit",
	  NULL, "" },
	{ "--daemonized,--daemonised", "invalid --daemonize argument:", "" },
	{ "-b,--detach-on", "Syscall", " for -b isn't supported" },
	{ "-p,--attach", "Invalid process id:", "" },
	{ "-S,--summary-sort-by", "invalid sortby:", "" },
	{ "-U,--summary-columns", "unknown column name:", "" },
	{ "--quiet,--silent,--silence,-e quiet,-e silent,-e silence,-e q", "invalid quiet", "" },
	{ "--decode-fds,-e decode-fds,-e decode-fd", "invalid decode-fds", "" },
	{ "--decode-pids,-e decode-pids,-e decode-pid", "invalid decode-pids", "" },
	{ "--namespace,-e namespace", "invalid -e namespace= argument:", "" },
	{ "--signal,--signals,-e signal,-e signals,-e s", "invalid signal", "" },
	{ "--status,-e status", "invalid status", "" },
	{ "--read,-e read,-e reads,-e r,--write,-e write,-e writes,-e w,--trace-fds,-e trace-fds,"
	  "-e trace-fd,-e fds,-e fd",
	  "invalid descriptor", "" },
};

static bool list_has(const char *list, const char *sought)
{
	bool has = false;

	for (char *item; value_next_item(&list, ",", &item); free(item))
		has |= strcmp(item, sought) == 0;
	return has;
}

void wording_fail(struct given given, const char *cause, const char *remedy)
{
	for (size_t i = 0; i < ARRAY_LENGTH(wordings); i++) {
		if (!list_has(wordings[i].spellings, given.option))
			continue;
		if (!wordings[i].before)
			diag_fail("invalid %s argument: '%s'; %s", given.option, given.value,
				  remedy);
		diag_fail("%s '%s'%s; %s", wordings[i].before, given.value, wordings[i].after,
			  remedy);
	}
	diag_fail("%s: %s; %s", given.option, cause, remedy);
}

bool wording_is_straces(const char *name)
{
	return list_has(
		"abbrev,absolute-timestamps,always-show-pid,arg-names,argv0,attach,color,columns,"
		"const-print-style,daemonised,daemonize,daemonized,debug,decode-fds,decode-pids,"
		"detach-on,env,failed-only,failing-only,fault,follow-forks,help,inject,"
		"instruction-pointer,interruptible,kill-on-exit,kvm,namespace,no-abbrev,output,"
		"output-append-mode,output-separately,pidns-translation,quiet,raw,read,"
		"relative-timestamps,seccomp-bpf,secontext,signals,silence,silent,stack-trace,"
		"stack-trace-frame-limit,stack-traces,status,string-limit,strings-in-hex,"
		"successful-only,summary,summary-columns,summary-only,summary-sort-by,"
		"summary-syscall-overhead,summary-wall-clock,syscall-limit,syscall-number,"
		"syscall-times,timestamps,tips,trace,trace-fds,trace-path,user,verbose,version,"
		"write",
		name);
}
