/* Look-ups in the table of system calls, and i386's two multiplexers. */
#include "core/desc/numbers.h"

#include <string.h>

#include "core/base/alloc.h"

enum { FIRST_STAND_IN = 500, NAMELESS = SYSCALL_LIMIT - 1 };

/* The number of the call that each first argument stands for, or 0. */
static const uint16_t socketcall_numbers[] = {
	[1] = 359 /* socket */,      [2] = 361 /* bind */,        [3] = 362 /* connect */,
	[4] = 363 /* listen */,      [5] = 500 /* accept */,      [6] = 367 /* getsockname */,
	[7] = 368 /* getpeername */, [8] = 360 /* socketpair */,  [9] = 501 /* send */,
	[10] = 502 /* recv */,       [11] = 369 /* sendto */,     [12] = 371 /* recvfrom */,
	[13] = 373 /* shutdown */,   [14] = 366 /* setsockopt */, [15] = 365 /* getsockopt */,
	[16] = 370 /* sendmsg */,    [17] = 372 /* recvmsg */,    [18] = 364 /* accept4 */,
	[19] = 337 /* recvmmsg */,   [20] = 345 /* sendmmsg */,
};
static const uint16_t ipc_numbers[] = {
	[1] = 503 /* semop */,      [2] = 393 /* semget */,  [3] = 394 /* semctl */,
	[4] = 504 /* semtimedop */, [11] = 400 /* msgsnd */, [12] = 401 /* msgrcv */,
	[13] = 399 /* msgget */,    [14] = 402 /* msgctl */, [21] = 397 /* shmat */,
	[22] = 398 /* shmdt */,     [23] = 395 /* shmget */, [24] = 396 /* shmctl */,
};

const char *syscall_name(enum abi abi, uint64_t number)
{
	if (number >= SYSCALL_LIMIT || syscall_rows[abi][number].name_length == 0)
		return NULL;
	return syscall_rows[abi][number].name;
}

int syscall_number(enum abi abi, const char *name)
{
	size_t length = strlen(name);

	for (int number = 0; length > 0 && number < SYSCALL_LIMIT; number++) {
		const struct syscall_row *row = &syscall_rows[abi][number];

		if (row->name_length == length && memcmp(row->name, name, length) == 0)
			return number;
	}
	return -1;
}

bool syscall_exists(const char *name)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		if (syscall_number(abi, name) >= 0)
			return true;
	return false;
}

uint64_t syscall_effective(enum abi abi, uint64_t number, uint64_t first_argument)
{
	uint32_t which = first_argument;

	if (abi != ABI_I386)
		return number;
	if (number == I386_SOCKETCALL && which < ARRAY_LENGTH(socketcall_numbers) &&
	    socketcall_numbers[which])
		return socketcall_numbers[which];
	which &= 0xffff; /* ipc keeps a version in the upper half. */
	if (number == I386_IPC && which < ARRAY_LENGTH(ipc_numbers) && ipc_numbers[which])
		return ipc_numbers[which];
	/* A program that really uses a stand-in's number has not made that call. */
	return number >= FIRST_STAND_IN && number < SYSCALL_LIMIT ? NAMELESS : number;
}
