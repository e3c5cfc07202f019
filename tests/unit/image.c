/* Images and stacks, against this very program, its libc, and damaged copies of it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

#include "capture/symbols/parts.h"
#include "capture/symbols/salvage.h"
#include "capture/symbols/unwind.h"
#include "core/desc/descriptions.h"
#include "core/event/stack.h"

enum { DAMAGED_COPIES = 60 };

static struct maps maps;
struct image *salvaged; /* Images are never freed, so this keeps it from counting as a leak. */

static struct image *image_holding(uintptr_t address, uint64_t *bias)
{
	const struct mapping *mapping = maps_find(&maps, address);
	const char *why;
	struct image *image = image_of_mapping(getpid(), mapping, &why);

	assert_non_null(image);
	assert_true(image_bias(image, mapping, bias));
	return image;
}

static uintptr_t in_libc(const char *name)
{
	return (uintptr_t)dlsym(dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), name);
}

static void own_functions_are_found(void **state)
{
	uint64_t bias;
	struct image *image = image_holding((uintptr_t)maps_find, &bias);
	uint64_t address = (uintptr_t)maps_find - bias;
	const char *why;

	(void)state;
	assert_ptr_equal(image, image_of_path("/proc/self/exe", &why));
	assert_int_equal(image_lookup(image, "maps_find"), address);
	assert_string_equal(image_function_at(image, address + 1)->name, "maps_find");
	assert_null(image_function_at(image, address)->not_called);
	assert_non_null(image_function_at(image, getauxval(AT_ENTRY) - bias)->not_called);
	assert_int_equal(image_function_at(image, address + 1)->address, address);
	assert_false(image_code_at(image, address)->is_plt);
}

/* For x86, gcc has the builtin only from version 11. */
static char *thread_pointer(void)
{
#ifdef __x86_64__
	char *pointer;

	__asm__("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
#else
	return __builtin_thread_pointer();
#endif
}

static void check_libc(struct image *libc, uint64_t bias)
{
	const struct image_import *imports;
	uint64_t offset;

	assert_string_equal(image_function_at(libc, in_libc("malloc") - bias)->name, "malloc");
	assert_int_equal(image_lookup(libc, "realpath"), in_libc("realpath") - bias);
	assert_true(image_exports_function(libc, "strlen"));
	assert_false(image_exports_function(libc, "stdout"));
	assert_true(image_imports(libc, &imports) > 0);
	assert_int_not_equal(image_errno_slot(libc), 0);
	memcpy(&offset, (const void *)(bias + image_errno_slot(libc)), sizeof offset);
	assert_ptr_equal(thread_pointer() + (int64_t)offset, &errno);
}

static void libc_is_read_from_its_file_or_from_memory(void **state)
{
	const char *why;
	uint64_t bias;
	struct image *libc = image_holding(in_libc("malloc"), &bias);
	struct elffile *file = salvage_file(getpid(), maps_find(&maps, in_libc("malloc")), &why);

	(void)state;
	check_libc(libc, bias);
	assert_non_null(file);
	salvaged = image_new(file, "libc");
	check_libc(salvaged, bias);
}

static void names_are_demangled(void **state)
{
	(void)state;
	assert_string_equal(demangle("_ZNK6shapes6Square4areaEv"), "shapes::Square::area");
	assert_string_equal(demangle("_Z5twiceIiET_S0_.cold"), "twice<int>.cold");
	assert_string_equal(demangle("_ZN5trees7harvest17h0123456789abcdefE.llvm.7"),
			    "trees::harvest");
	assert_string_equal(demangle("_RNvCs1234_5trees7harvest"), "trees::harvest");
	assert_string_equal(demangle("_Zebra"), "_Zebra");
}

/* Asks all that can be asked, and returns how many descriptions there were. All must compile. */
static size_t use_fully(struct image *image, size_t stride)
{
	const struct image_function *functions;
	const struct image_import *imports;
	const struct image_usdt *probes;
	const struct image_code *code;
	const uint64_t *addresses;
	size_t count = image_functions(image, &functions), described = 0;
	uint64_t below;

	image_imports(image, &imports);
	image_usdts(image, &probes);
	image_code(image, &code);
	image_static_errno(image, &below);
	image_line_addresses(image, "image.c", __LINE__, &addresses);
	for (size_t i = 0; i < count; i += stride) {
		const char *text = image_describe(image, &functions[i]);
		struct parsed parsed = { 0 };

		image_lookup(image, demangle(functions[i].name));
		if (text && stride == 1)
			parsed = descriptions_load_symbol(image_abi(image), "test", text);
		if (parsed.error)
			fail_msg("%s in\n%s", parsed.error, text);
		described += text != NULL;
	}
	return described;
}

static void descriptions_compile(void **state)
{
	uint64_t bias;

	(void)state;
	assert_true(use_fully(image_holding((uintptr_t)maps_find, &bias), 1) > 0);
}

/* A copy of this program. The descriptor stays open, for the test to damage it. */
static struct image *open_copy(int *fd, void (*damage)(int fd, const struct elffile *original))
{
	char path[] = "/tmp/strata-image-XXXXXX";
	const char *why;
	struct elffile *own = image_of_path("/proc/self/exe", &why)->file;
	struct cursor whole = elffile_range(own, 0, own->snapshot.size);

	*fd = mkstemp(path);
	assert_int_equal(write(*fd, whole.next, whole.left), whole.left);
	if (damage)
		damage(*fd, own);

	struct image *image = image_of_path(path, &why);

	unlink(path);
	assert_true(image || why);
	return image;
}

static void truncation_raises_no_signal(void **state)
{
	const struct image_import *imports;
	int fd;
	struct image *image = open_copy(&fd, NULL);

	(void)state;
	assert_true(image_imports(image, &imports) > 0);

	char *name = xstrdup(imports->name);

	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(use_fully(image, 1), 0);
	assert_string_equal(imports->name, name);
	free(name);
	close(fd);
}

static void scribble(int fd, uint64_t offset, uint64_t size)
{
	for (int i = 0; size && i < 4; i++) {
		uint8_t byte = random() % 2 ? random() : 0xff;

		assert_int_equal(pwrite(fd, &byte, 1, (off_t)(offset + random() % size)), 1);
	}
}

static void damage_at_random(int fd, const struct elffile *original)
{
	if (random() % 4 == 0)
		scribble(fd, 0, 1024);
	if (random() % 2 == 0)
		scribble(fd, original->header.e_shoff,
			 original->sections.count * sizeof(GElf_Shdr));
	VEC_FOR_EACH (section, &original->sections)
		if (random() % 3 == 0 && section->header.sh_type != SHT_NOBITS)
			scribble(fd, section->header.sh_offset, section->header.sh_size);
}

static void damaged_files_do_no_harm(void **state)
{
	size_t described = 0;

	(void)state;
	srandom(1);
	for (int round = 0, fd; round < DAMAGED_COPIES; round++) {
		struct image *image = open_copy(&fd, damage_at_random);

		described += image ? use_fully(image, 7) : 0;
		close(fd);
	}
	assert_true(described > 0);
}

static size_t read_own(void *context, uint64_t address, void *into, size_t size)
{
	struct iovec local = { into, size }, remote = { (void *)address, size };

	(void)context;
	return MAX(process_vm_readv(getpid(), &local, 1, &remote, 1, 0), 0);
}

static struct unwinder *unwinder;
static struct buf walked;

static void start_from(struct unwind_start *start, const mcontext_t *machine)
{
#ifdef __aarch64__
	start->ip = machine->pc;
	memcpy(start->regs, machine->regs, sizeof machine->regs);
	start->regs[abi_registers(ABI_NATIVE)->sp] = machine->sp;
#else
	static const int by_dwarf[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					REG_R12, REG_R13, REG_R14, REG_R15 };

	start->ip = machine->gregs[REG_RIP];
	for (size_t i = 0; i < ARRAY_LENGTH(by_dwarf); i++)
		start->regs[i] = machine->gregs[by_dwarf[i]];
#endif
}

static void walk_from_here(int signal)
{
	struct unwind_start start = { .tid = getpid(), .abi = ABI_NATIVE, .read = read_own };
	ucontext_t context = { 0 };

	(void)signal;
	getcontext(&context);
	start_from(&start, &context.uc_mcontext);
	unwinder_walk(unwinder, &start, &walked);
}

static void back_ends_agree_through_a_signal(void **state)
{
	struct buf names[2] = { 0 };
	struct stack_frame frame;

	(void)state;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = walk_from_here }, NULL);
	for (int back_end = UNWIND_LIBDW; back_end <= UNWIND_LIBUNWIND; back_end++) {
		unwinder = unwinder_new(back_end, false);
		walked.size = 0;
		raise(SIGUSR1);
		unwinder_free(unwinder);

		struct stack_reader reader = stack_read((uint8_t *)walked.bytes, walked.size);

		while (stack_next(&reader, &frame))
			buf_printf(&names[back_end], "%s ", frame.symbol);
		assert_null(reader.cut);
	}
	assert_string_equal(buf_string(&names[0]), buf_string(&names[1]));
	assert_non_null(strstr(names[0].bytes, " back_ends_agree_through_a_signal "));
	assert_non_null(strstr(names[0].bytes, " _start "));
	buf_free(&names[0]);
	buf_free(&names[1]);
}

static void a_stack_that_is_cut_anywhere_says_so(void **state)
{
	const struct stack_frame written = { "/m", "f", 0x80, UINT64_MAX, "f.c", 300, true };
	struct stack_frame frame = { 0 };
	struct buf stack = { 0 };

	(void)state;
	stack_add_frame(&stack, &written);
	for (size_t size = 1; size <= stack.size; size++) {
		struct stack_reader reader = stack_read((uint8_t *)stack.bytes, size);

		assert_int_equal(stack_next(&reader, &frame), size == stack.size);
		assert_int_equal(reader.cut == NULL, size == stack.size);
	}
	assert_true(frame.is_inlined && frame.address == UINT64_MAX && frame.line == 300);
	buf_free(&stack);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(own_functions_are_found),
		cmocka_unit_test(libc_is_read_from_its_file_or_from_memory),
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(descriptions_compile),
		cmocka_unit_test(truncation_raises_no_signal),
		cmocka_unit_test(damaged_files_do_no_harm),
		cmocka_unit_test(back_ends_agree_through_a_signal),
		cmocka_unit_test(a_stack_that_is_cut_anywhere_says_so),
	};

	maps_read(&maps, getpid());
	return cmocka_run_group_tests(tests, NULL, NULL);
}
