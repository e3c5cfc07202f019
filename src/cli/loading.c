/* Opens the file, says what the options ask for that it lacks, and joins it to the stages. */
#include "cli/loading.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/progress.h"
#include "cli/reader.h"
#include "cli/reporting.h"
#include "cli/run_info.h"
#include "cli/stages.h"
#include "core/base/diag.h"
#include "core/desc/source_file.h"
#include "core/file/load.h"

static struct load *load;

void loading_request_end(void)
{
	load_request_end(load);
}

static void refuse_to_overwrite(const struct stat *loaded, const char *path)
{
	struct stat written;

	if (path && S_ISREG(loaded->st_mode) && stat(path, &written) == 0 &&
	    loaded->st_dev == written.st_dev && loaded->st_ino == written.st_ino)
		diag_fail("%s is the file being loaded; write to another", path);
}

static int input_open(const struct settings *settings, struct stat *status)
{
	const char *path = settings->load_path;
	int fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, status) != 0)
		diag_fail("cannot read %s: %s; name a file that --save wrote", path,
			  strerror(errno));
	if (isatty(fd) || S_ISDIR(status->st_mode))
		diag_fail("--load=%s is a terminal or a folder; give it what --save wrote", path);
	refuse_to_overwrite(status, settings->output.path);
	refuse_to_overwrite(status, settings->save_path);
	return fd;
}

static void await_writer(int signal)
{
	(void)signal;
}

/* Ctrl-C ends a pipe's writer too, whose last events and our summary are then still to come. */
static void outlast_one_interrupt(void)
{
	struct sigaction action = { .sa_handler = await_writer,
				    .sa_flags = SA_RESTART | SA_RESETHAND };
	struct sigaction before;

	if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
		sigaction(SIGINT, &action, NULL);
}

static bool prototypes_were_saved(const struct run_info *saved, const char *path)
{
	struct buf given = { 0 };
	bool found = false;

	source_file_read(&given, path);
	VEC_FOR_EACH (text, &saved->prototypes)
		found |= text->size == given.size &&
			 memcmp(text->bytes, given.bytes, given.size) == 0;
	buf_free(&given);
	return found;
}

/* A call has only the registers and memory that its prototype read, so no other may decode it. */
static void prototypes_restore(const struct settings *settings, const struct run_info *saved)
{
	bool is_whole = !saved->lacks_prototypes;

	VEC_FOR_EACH (text, &saved->prototypes) {
		char *error = descriptions_load_text(saved->machine, "saved prototypes", text);

		is_whole &= !error;
		free(error);
	}
	if (!is_whole) {
		diag_warn("the prototypes that this run was saved with are lost or unreadable, so "
			  "functions show (...); save it again");
		load_hide_arguments(load);
		return;
	}
	VEC_FOR_EACH (path, &settings->prototypes)
		if (!prototypes_were_saved(saved, *path))
			diag_warn(
				"this run was saved without %s and lacks what that would read, so "
				"it is not used; give --prototypes to --save",
				*path);
}

/* Live, the producer selects calls. Here a filter has to. */
static void selection_delegate(struct settings *settings)
{
	struct narrow_options *narrow = &settings->narrow;

	narrow->selects = true;
	narrow->syscalls = &settings->trace.syscalls;
	narrow->names[LAYER_LIB] = settings->probes.lib;
	narrow->names[LAYER_FUNC] = settings->probes.func;
	narrow->names[LAYER_USDT] = settings->probes.usdt;
	if (settings->kernel.sample_hz)
		narrow->names[LAYER_SAMPLE] = nameset_parse("--sample", "all");
	narrow->names[LAYER_KFUNC] = settings->kernel.kfuncs;
	narrow->names[LAYER_EVENT] = settings->kernel.events;
}

bool loading_run(struct settings *settings)
{
	struct stat status;
	int fd = input_open(settings, &status);
	const char *name = strcmp(settings->load_path, "-") == 0 ? "stdin" : settings->load_path;

	load = load_open(fd, name);

	struct run_info run_info = run_info_of_loaded(settings, load_run_info(load));

	reporting_check_saved(settings, load_run_info(load));
	prototypes_restore(settings, &run_info);
	if (settings->layers)
		selection_delegate(settings);

	/* A thread that left a saved window was not really let go. */
	if (load_run_info(load)->is_narrowed && !settings->quiet_given)
		settings->output.quiet = QUIET_ATTACH;

	/* A pipe is read to its end, or its writer would fail. */
	if (S_ISREG(status.st_mode))
		settings->window.closed = loading_request_end;
	else
		outlast_one_interrupt();
	if (!settings->quiet_given && !reader_is_command(settings->output.path) &&
	    progress_start(fd))
		load_watch(load, progress_show);

	bool whole = load_run(load, stages_build(settings, &run_info));

	diag_status(NULL);
	load_free(load);
	return whole;
}
