/* libFuzzer's entry points. One program holds every target, and --target=NAME picks one. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/alloc.h"
#include "fresh.h"
#include "showing.h"

enum { EVIDENCE_SHOWN = 2000 };

static const struct {
	const char *option;
	void (*run)(struct cursor input);
} targets[] = {
	{ "--target=decoders", fuzz_decoders }, { "--target=descriptions", fuzz_descriptions },
	{ "--target=elf", fuzz_elf },           { "--target=options", fuzz_options },
	{ "--target=ring", fuzz_ring },         { "--target=saved", fuzz_saved },
};

static void (*target)(struct cursor input);

__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t features[1 << 14];

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

void fuzz_fail(const char *what, struct cursor captured)
{
	dprintf(STDERR_FILENO, "FINDING: %s: ", what);
	for (size_t i = 0; i < MIN(captured.left, EVIDENCE_SHOWN); i++) {
		uint8_t byte = captured.next[i];

		dprintf(STDERR_FILENO, byte < ' ' || byte > '~' ? "<%02x>" : "%c", byte);
	}
	dprintf(STDERR_FILENO, "\n");
	abort();
}

void fuzz_note_feature(uint64_t hash)
{
	features[hash % sizeof features] = 1;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	for (int i = 1; i < *argc; i++)
		for (size_t j = 0; j < ARRAY_LENGTH(targets); j++)
			if (strcmp((*argv)[i], targets[j].option) == 0)
				target = targets[j].run;
	if (!target) {
		fputs("name a target with --target=NAME, or use tests/fuzz/run\n", stderr);
		exit(2);
	}
	showing_prepare();
	fresh_prepare();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	/* libFuzzer gives up on a program with no coverage at all, as gcc's objects have. */
	fuzz_note_feature(0);
	fresh_run(target, (struct cursor){ bytes, size });
	return 0;
}
