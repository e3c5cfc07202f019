#include "showing.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "checks.h"
#include "cli/loading.h"
#include "cli/options/values.h"
#include "cli/run_info.h"
#include "cli/stages.h"
#include "fuzz.h"

enum { VIEWS_OF_CALLS = 8, VIEWS_MAX = 64 };

/* Kept inputs name these by their place: only append. */
static const char *const views[] = {
	"",
	"--format=json",
	"-v\n-yy\n-Y\n-s200",
	"--format=json\n-v\n-yy\n-Y\n-s200",
	"-Xverbose\n-N\n-x\n-y\n--pidns-translation\n-enamespace=new",
	"-Xraw\n-xx\n-s0\n-n\n-i\n-eread=all\n-ewrite=all",
	"--format=json\n-s3\n-eread=all\n-ewrite=all\n-everbose=none",
	"--format=graph\n-v\n--color=always",

	"-f\n-ttt\n-T\n-r\n-k\n-tt\n-eraw=%file",
	"-f\n-tt\n-k\n--whole-lines\n-C\n-w",
	"--format=json\n-k\n-C",
	"-c\n-Stime\n-Uname,calls,errors,min-time,max-time,avg-time,time-percent,self-time",
	"--format=graph\n--min-time=2us\n--depth=3",
	"-Z\n-T\n-P/etc/passwd\n--trace-fds=1,3",
	"-z\n--within=main,*a*\n-etrace=!%memory\n--lib\n--func=/[a-m]",
	"--since=1us\n--until=+1s\n-f",
	"--where=name ~ \"*e*\" && (ret > 2 || path ~ \"/e*\") || duration > 1ms",
	"--count-by=name,errno\n--sum=ret\n--hist=duration",
	"--count-by=fd,path\n--format=json\n--hist=ret",
	"--last=64K\n--dump-on=ret < 0",
	"--format=html",
	"--format=html\n--html-limit=3\n-k",
	"--format=chrome\n-k",
	"--format=folded",
	"--format=pprof\n-k",
	"--format=ctf",
	"--report=files",
	"--report=procs",
	"--report=net",
	"--report=env",
	"--report=time\n-k",
	"--report=leaks",
	"--report=files,procs,net,time\n--format=json",
	"--report=env,leaks\n--format=json",
	"--save=/dev/null\n-y",
	"--only-pid=1,100\n-c",
	"--interval=1s\n-c",
};

_Static_assert(ARRAY_LENGTH(views) <= VIEWS_MAX, "a view's number has six bits");

static int input_fd, output_fd;
static struct settings settings;

void showing_prepare(void)
{
	input_fd = memfd_create("input", 0);
	output_fd = memfd_create("output", 0);
}

const char *showing_view(uint64_t number)
{
	return views[number % VIEWS_MAX < ARRAY_LENGTH(views) ? number % VIEWS_MAX : 0];
}

const char *showing_view_of_calls(uint64_t number)
{
	return views[number % VIEWS_OF_CALLS];
}

/* `source` is the last argument. A format that writes a folder makes it in the working one. */
static void settings_read(const char *options, char *source)
{
	VEC(char *) words = { 0 };
	bool is_folder = strstr(options, "=ctf");

	VEC_PUSH(&words, xstrdup("strata"));
	VEC_PUSH(&words, is_folder ? xstrdup("-octf") : xasprintf("-o/proc/self/fd/%d", output_fd));
	for (char *word; value_next_item(&options, "\n", &word);)
		VEC_PUSH(&words, word);
	VEC_PUSH(&words, source);
	VEC_PUSH(&words, NULL);
	settings_parse(&settings, (int)words.count - 1, words.items);
}

void showing_load(struct cursor file, const char *options)
{
	if (ftruncate(input_fd, 0) != 0 || pwrite(input_fd, file.next, file.left, 0) < 0)
		abort();
	settings_read(options, xasprintf("--load=/proc/self/fd/%d", input_fd));
	loading_run(&settings);
	showing_check(NULL);
}

struct showing showing_start(const char *options)
{
	settings_read(options, xstrdup("never-run"));

	struct run_info run_info = run_info_of_live(&settings);

	return (struct showing){ stages_build(&settings, xmemdup(&run_info, sizeof run_info)),
				 &settings.output.style, &settings.trace, &settings.probes };
}

/* Makes spaces of the sequences that set a colour. */
static void colors_erase(char *text, size_t size)
{
	for (char *next = text; (next = memchr(next, '\033', text + size - next)); next++) {
		size_t length = next[1] == '[' ? 2 + strspn(next + 2, "0123456789;") : 0;

		if (next[length] == 'm')
			memset(next, ' ', length + 1);
	}
}

void showing_check(void (*on_key)(uint64_t hash))
{
	const struct format *format = settings.format;

	if (format->traits & (FORMAT_BINARY | FORMAT_FOLDER))
		return;

	size_t size = lseek(output_fd, 0, SEEK_END);
	char *text = xcalloc(size + 1, 1);
	struct cursor output = { (const uint8_t *)text, pread(output_fd, text, size, 0) };

	if (settings.output.palette)
		colors_erase(text, size);
	if ((format->traits & FORMAT_JSON) || strcmp(format->name, "chrome") == 0)
		check_json(output, on_key);
	else
		check_text(output);
}
