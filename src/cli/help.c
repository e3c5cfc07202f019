/* Prints the version, and the short help. The manual page lists every option. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/options/options.h"

static const char help[] =
	"Usage: strata [OPTION...] { COMMAND [ARG...] | -p PID | --load=FILE }\n"
	"Shows a program's system calls, library calls and functions on one timeline.\n"
	"\n"
	"  strata -e trace=%file -Z make           which files does it fail to find?\n"
	"  strata -f -tt -T -o log -p 1234         watch a running process until Ctrl-C\n"
	"  strata --func --min-time=10ms ./app     which functions are slow?\n"
	"  strata --report=hang -f -p 1234         why is it stuck?\n"
	"\n"
	"What to trace (default: system calls). A SET is like read,open*,%net or !futex.\n"
	"  -e trace=SET   system calls             --lib[=SET]   library calls\n"
	"  -e event=SET   kernel tracepoints       --func[=SET]  the program's functions\n"
	"  --sample       where CPU time goes      --usdt[=SET]  USDT probes\n"
	"  -f             children and threads     --list=func   or lib, usdt, event...\n"
	"What to show\n"
	"  -Z             only failed calls        -P PATH       only calls on this file\n"
	"  --within=SET   only inside these calls  --where=EXPR  only if, as 'dur > 1ms'\n"
	"  -tt, -T        time of day, duration    -k            stacks; -kk with lines\n"
	"  -y             paths of descriptors     -s N, -v      longer strings, structs\n"
	"  -c             counts and times         --report=files|procs|net|time|leaks...\n"
	"Where to write it\n"
	"  -o FILE        not to stderr            --format=graph|json|html|chrome...\n"
	"  --save=FILE    record it for --load     --last=10M    keep only the newest\n"
	"\n"
	"strace's options work too. `man strata` has every option, and more examples.\n";

static _Noreturn void print_and_exit(const char *text)
{
	exit(fputs(text, stdout) == EOF || fflush(stdout) == EOF ? EXIT_FAILURE : EXIT_SUCCESS);
}

void help_print(void)
{
	print_and_exit(help);
}

void version_print(void)
{
	print_and_exit("strata " PACKAGE_VERSION "\n");
}
