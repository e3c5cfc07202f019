// about: loads a BPF map and a program, and asks about both with structs of many sizes
// build: cc -D_GNU_SOURCE -O1 -o $OUT $SRC
#include <linux/bpf.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_BPF = 77 };

static const uint32_t program_sizes[] = { 40, 80, 104, 128, 192, 208, 216, 224, 232 };

static void ask(int fd, uint32_t size)
{
	uint64_t info[32] = { 0 };
	union bpf_attr attr = { .info = { fd, size, (uintptr_t)info } };

	syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof attr.info);
}

int main(void)
{
	static const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV },
						{ .code = BPF_JMP | BPF_EXIT } };
	static union bpf_attr map = {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 4, .max_entries = 1
	};
	static union bpf_attr program = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = 2 };

	program.insns = (uintptr_t)code;
	program.license = (uintptr_t) "GPL";

	int map_fd = (int)syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof map);
	int program_fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof program);

	if (map_fd < 0 || program_fd < 0)
		return NO_BPF;
	for (uint32_t size = 24; size <= 104; size += 8)
		ask(map_fd, size);
	for (size_t i = 0; i < sizeof program_sizes / sizeof *program_sizes; i++)
		ask(program_fd, program_sizes[i]);
	return 0;
}
