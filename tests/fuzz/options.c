/*
 * Sets, conditions and the other values of options. An input is options, one a line, with which the
 * sample run in the working folder is loaded. One that needs a live run is parsed, and then
 * refused.
 */
#include "cli/options/values.h"
#include "core/base/alloc.h"
#include "core/desc/source_file.h"
#include "fuzz.h"
#include "showing.h"

/* None of them names a file to write, a command or a process to act on. */
static const char harmless[] =
	" abbrev absolute-timestamps chaos color columns const-print-style count-by decode-fds"
	" decode-pids depth detach-on dump-on duration event fault format func hist html-limit"
	" inject interruptible interval kfunc kprobe kretprobe last lib lib-from min-time namespace"
	" only-pid quiet raw read relative-timestamps report sample signal since stack-trace"
	" stack-trace-frame-limit status stop-when string-limit strings-in-hex sum summary"
	" summary-columns summary-only summary-sort-by summary-syscall-overhead syscall-limit"
	" syscall-times top trace trace-fds trace-path until unwinder usdt verbose where within"
	" write ";

void fuzz_options(struct cursor input)
{
	const char *lines = xstrndup((const char *)input.next, input.left);
	struct buf options = { 0 }, sample = { 0 };

	for (char *line; value_next_item(&lines, "\n", &line);) {
		int length = (int)strcspn(line, "= ");

		if (strncmp(line, "e=", 2) == 0 && line[2])
			buf_printf(&options, "\n-e%s", line + 2);
		else if (line[length] != ' ' && strstr(harmless, xasprintf(" %.*s ", length, line)))
			buf_printf(&options, "\n--%s", line);
	}
	source_file_read(&sample, "sample.strata");
	showing_load((struct cursor){ (const uint8_t *)sample.bytes, sample.size },
		     buf_string(&options) + (options.size > 0));
}
