#include "capture/remote/bpf.h"

#include <stdbool.h>
#include <string.h>

static uint32_t compute(unsigned operation, uint32_t left, uint32_t right)
{
	switch (operation) {
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_DIV:
		return left / right;
	case BPF_OR:
		return left | right;
	case BPF_AND:
		return left & right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return left << (right & 31);
	case BPF_RSH:
		return left >> (right & 31);
	default:
		return -left;
	}
}

static bool compare(unsigned operation, uint32_t left, uint32_t right)
{
	switch (operation) {
	case BPF_JEQ:
		return left == right;
	case BPF_JGT:
		return left > right;
	case BPF_JGE:
		return left >= right;
	default:
		return left & right;
	}
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *data,
		     const uint32_t *memory)
{
	uint32_t value = 0;

	switch (BPF_MODE(step->code)) {
	case BPF_ABS:
		if (step->k <= sizeof *data - sizeof value)
			memcpy(&value, (const char *)data + step->k, sizeof value);
		return value;
	case BPF_MEM:
		return memory[step->k % BPF_MEMWORDS];
	case BPF_LEN:
		return sizeof *data;
	default:
		return step->k;
	}
}

uint32_t bpf_verdict(const struct sock_filter *program, size_t length,
		     const struct seccomp_data *data, uint32_t unknown_words)
{
	uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = { 0 };

	for (size_t next = 0; next < length;) {
		const struct sock_filter *step = &program[next++];
		uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;

		if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k < sizeof *data &&
		    (unknown_words >> step->k / sizeof a & 1))
			break;
		switch (BPF_CLASS(step->code)) {
		case BPF_LD:
			a = load(step, data, memory);
			break;
		case BPF_LDX:
			x = load(step, data, memory);
			break;
		case BPF_ST:
		case BPF_STX:
			memory[step->k % BPF_MEMWORDS] = BPF_CLASS(step->code) == BPF_ST ? a : x;
			break;
		case BPF_ALU:
			if (BPF_OP(step->code) == BPF_DIV && operand == 0)
				return SECCOMP_RET_KILL_THREAD;
			a = compute(BPF_OP(step->code), a, operand);
			break;
		case BPF_JMP:
			if (BPF_OP(step->code) == BPF_JA)
				next += step->k;
			else
				next += compare(BPF_OP(step->code), a, operand) ? step->jt
										: step->jf;
			break;
		case BPF_RET:
			return BPF_RVAL(step->code) == BPF_A ? a : step->k;
		default:
			a = x = BPF_MISCOP(step->code) == BPF_TAX ? a : x;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}
