#include "capture/syscall/transfer.h"

#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "capture/remote/descriptor.h"
#include "capture/remote/memory.h"
#include "core/base/alloc.h"

enum { DATA = 1, COUNT, SENDFILE_COUNT, SPLICE_COUNT }; /* Arguments. */
enum { IOV_BASE, IOV_SIZE, IOV_WORDS };
/* The words of a msghdr. An mmsghdr has one more, whose first 32 bits say how much has moved. */
enum {
	MESSAGE_IOV = 2,
	MESSAGE_IOV_COUNT,
	MESSAGE_CONTROL,
	MESSAGE_CONTROL_SIZE,
	MESSAGE_FLAGS,
	MESSAGE_WORDS,
	MESSAGE_MOVED = MESSAGE_WORDS,
	ENTRY_WORDS
};
enum { CALL_SIZE_MAX = 0x7ffff000 }; /* The kernel's MAX_RW_COUNT. */

/* What moves next. */
struct part {
	uint64_t size;       /* 0 if nothing is left. */
	uint64_t base;       /* Where the rest of a vector's element begins, or 0. */
	uint64_t iov, count; /* Without that, the program's own elements, if any. */
};

static bool words_read(struct task *task, enum abi abi, uint64_t address, uint64_t *words,
		       size_t count)
{
	size_t size = abi_word_size(abi);

	if (!memory_read(task, address, words, count * size))
		return false;
	for (size_t i = count; size < sizeof *words && i-- > 0;) {
		uint32_t narrow;

		memcpy(&narrow, (const char *)words + i * size, sizeof narrow);
		words[i] = narrow;
	}
	return true;
}

static bool words_write(struct task *task, enum abi abi, uint64_t address, const uint64_t *words,
			size_t count)
{
	size_t size = abi_word_size(abi);

	for (size_t i = 0; i < count; i++)
		if (!memory_poke(task, address + i * size, &words[i], size))
			return false;
	return true;
}

static struct part vector_part(struct task *task, const struct restart *restart, uint64_t iov,
			       uint64_t count, uint64_t skipped)
{
	uint64_t elements[UIO_MAXIOV][IOV_WORDS];
	size_t first = 0;

	if (count > UIO_MAXIOV ||
	    !words_read(task, restart->abi, iov, (uint64_t *)elements, count * IOV_WORDS))
		return (struct part){ 0 };
	while (first < count && skipped >= elements[first][IOV_SIZE])
		skipped -= elements[first++][IOV_SIZE];
	if (first < count && skipped)
		return (struct part){ .base = elements[first][IOV_BASE] + skipped,
				      .size = elements[first][IOV_SIZE] - skipped };

	struct part part = { .iov = iov + first * IOV_WORDS * abi_word_size(restart->abi),
			     .count = count - first };

	for (size_t i = first; i < count; i++)
		part.size += elements[i][IOV_SIZE];
	return part;
}

static int count_argument(const struct blocking *blocking)
{
	return blocking->data == DATA_FILE   ? SENDFILE_COUNT
	       : blocking->data == DATA_PIPE ? SPLICE_COUNT
					     : COUNT;
}

static bool receives(const struct restart *restart)
{
	return restart->blocking->timeout == TIMEOUT_RECEIVE;
}

static uint64_t word_address(const struct restart *restart, uint64_t start, uint64_t index)
{
	return start + index * abi_word_size(restart->abi);
}

static uint64_t entry_address(const struct restart *restart, uint64_t index)
{
	return word_address(restart, restart->args[DATA], index * ENTRY_WORDS);
}

/* On a stream, sendmmsg counts a message of which it has sent only the start. */
static struct part messages_part(struct task *task, const struct restart *restart)
{
	uint64_t last[ENTRY_WORDS], count = MIN((uint32_t)restart->args[COUNT], UIO_MAXIOV);
	struct part part = { 0 };

	if (!receives(restart) &&
	    words_read(task, restart->abi, entry_address(restart, restart->done - 1), last,
		       ENTRY_WORDS))
		part = vector_part(task, restart, last[MESSAGE_IOV], last[MESSAGE_IOV_COUNT],
				   (uint32_t)last[MESSAGE_MOVED]);
	return part.size ? part : (struct part){ .size = count - MIN(count, restart->done) };
}

static struct part next_part(struct task *task, const struct restart *restart)
{
	const uint64_t *args = restart->args;
	uint64_t message[MESSAGE_WORDS];

	if (restart->done >= CALL_SIZE_MAX)
		return (struct part){ 0 };
	if (restart->blocking->data == DATA_MESSAGES)
		return messages_part(task, restart);
	if (restart->blocking->data == DATA_VECTOR)
		return vector_part(task, restart, args[DATA], args[COUNT], restart->done);
	if (restart->blocking->data == DATA_MESSAGE)
		return words_read(task, restart->abi, args[DATA], message, MESSAGE_WORDS)
			       ? vector_part(task, restart, message[MESSAGE_IOV],
					     message[MESSAGE_IOV_COUNT], restart->done)
			       : (struct part){ 0 };

	uint64_t size = MIN(args[count_argument(restart->blocking)], CALL_SIZE_MAX);

	return (struct part){ .size = size - MIN(size, restart->done) };
}

bool transfer_has_rest(struct task *task, const struct restart *restart)
{
	return restart->blocking && blocking_moves_all(restart->blocking, restart->args) &&
	       next_part(task, restart).size > 0;
}

static bool pipe_has_bytes(const struct task *task, int fd)
{
	int copy = descriptor_borrow(task, fd), size = 0;

	if (copy < 0)
		return false;
	ioctl(copy, FIONREAD, &size);
	close(copy);
	return size > 0;
}

uint64_t transfer_control_size(struct task *task, const struct restart *restart)
{
	uint64_t message[MESSAGE_WORDS];

	if (!restart->blocking || restart->blocking->data != DATA_MESSAGE || !receives(restart) ||
	    !blocking_moves_all(restart->blocking, restart->args) ||
	    !words_read(task, restart->abi, restart->args[DATA], message, MESSAGE_WORDS))
		return 0;
	return message[MESSAGE_CONTROL] ? message[MESSAGE_CONTROL_SIZE] : 0;
}

/*
 * A local socket ends a receive where descriptors have come with the data. The kernel overwrites
 * the size of their buffer, so unless we saw that before, those that come later would be lost.
 */
static bool descriptors_forbid_rest(struct task *task, const struct restart *restart)
{
	uint64_t message[MESSAGE_WORDS];

	return !words_read(task, restart->abi, restart->args[DATA], message, MESSAGE_WORDS) ||
	       (message[MESSAGE_CONTROL] &&
		(message[MESSAGE_CONTROL_SIZE] || !restart->control_size));
}

bool transfer_would_wait(struct task *task, const struct restart *restart,
			 const struct wait_state *wait)
{
	const struct blocking *blocking = restart->blocking;

	/* recvmmsg leaves its interruption as the socket's error. The next call clears it. */
	if (blocking->data == DATA_MESSAGES && receives(restart))
		return wait->object == WAITS_ON_SOCKET;
	if (wait->object == WAITS_ON_OTHER || wait->has_reason_to_end)
		return false;
	if (receives(restart))
		return wait->is_stream && !(blocking->data == DATA_MESSAGE && wait->is_local &&
					    descriptors_forbid_rest(task, restart));
	/* sendfile and splice move only what fits into a pipe, or what is in one. */
	if (blocking->data == DATA_FILE)
		return wait->object != WAITS_ON_PIPE;
	if (blocking->data == DATA_PIPE)
		return descriptor_is_pipe(task, (int)restart->args[0]) &&
		       wait->object == WAITS_ON_SOCKET &&
		       pipe_has_bytes(task, (int)restart->args[0]);
	return true;
}

static void argument_set(struct task *task, unsigned index, uint64_t value)
{
	regs_set_syscall_argument(task_edit_regs(task), task->restart.abi, index, value);
}

/* A sender's address and ancillary data have gone with its first bytes. */
static bool vector_aim(struct task *task, struct part part)
{
	struct restart *restart = &task->restart;
	uint64_t spare = memory_spare_stack(task, (IOV_WORDS + ENTRY_WORDS) * sizeof(uint64_t));
	uint64_t element[IOV_WORDS] = { part.base, part.size };
	uint64_t message[ENTRY_WORDS] = { [MESSAGE_IOV] = part.base ? spare : part.iov,
					  [MESSAGE_IOV_COUNT] = part.base ? 1 : part.count,
					  [MESSAGE_CONTROL_SIZE] = restart->control_size };

	if (!words_write(task, restart->abi, spare, element, IOV_WORDS))
		return false;
	if (restart->blocking->data == DATA_VECTOR) {
		argument_set(task, DATA, message[MESSAGE_IOV]);
		argument_set(task, COUNT, message[MESSAGE_IOV_COUNT]);
		return true;
	}
	if (restart->control_size)
		words_read(task, restart->abi,
			   word_address(restart, restart->args[DATA], MESSAGE_CONTROL),
			   &message[MESSAGE_CONTROL], 1);
	restart->part_message = word_address(restart, spare, IOV_WORDS);
	argument_set(task, DATA, restart->part_message);
	if (restart->blocking->data == DATA_MESSAGES)
		argument_set(task, COUNT, 1);
	return words_write(task, restart->abi, restart->part_message, message, ENTRY_WORDS);
}

uint64_t transfer_aim(struct task *task)
{
	struct restart *restart = &task->restart;
	const struct blocking *blocking = restart->blocking;
	struct part part = next_part(task, restart);

	restart->part_message = 0;
	if (!part.size)
		return 0;
	if (part.base || part.count)
		return vector_aim(task, part) ? part.size : 0;
	if (blocking->data == DATA_BUFFER)
		argument_set(task, DATA, restart->args[DATA] + restart->done);
	else if (blocking->data == DATA_MESSAGES)
		argument_set(task, DATA, entry_address(restart, restart->done));
	argument_set(task, count_argument(blocking), part.size);
	return part.size;
}

/* Adds what a part has sent to the message that it belongs to, and returns how much that is. */
static uint32_t entry_account(struct task *task, const struct restart *restart)
{
	uint64_t own =
		word_address(restart, entry_address(restart, restart->done - 1), MESSAGE_MOVED);
	uint32_t before = 0, moved = 0;

	if (memory_read(task, own, &before, sizeof before) &&
	    memory_read(task, word_address(restart, restart->part_message, MESSAGE_MOVED), &moved,
			sizeof moved))
		memory_poke(task, own, &(uint32_t){ before + moved }, sizeof(uint32_t));
	return moved;
}

/* Passes on what recvmsg has written into our msghdr: the ancillary data's size, and the flags. */
static void message_account(struct task *task, const struct restart *restart)
{
	uint8_t outputs[sizeof(uint64_t) + sizeof(int)];
	size_t size = abi_word_size(restart->abi) + sizeof(int);

	if (memory_read(task, word_address(restart, restart->part_message, MESSAGE_CONTROL_SIZE),
			outputs, size))
		memory_poke(task, word_address(restart, restart->args[DATA], MESSAGE_CONTROL_SIZE),
			    outputs, size);
}

bool transfer_account(struct task *task, int64_t result)
{
	struct restart *restart = &task->restart;
	const struct blocking *blocking = restart->blocking;

	if (restart->done) {
		argument_set(task, DATA, restart->args[DATA]);
		argument_set(task, count_argument(blocking),
			     restart->args[count_argument(blocking)]);
	}
	if (result <= 0 || !blocking || blocking->data == DATA_NONE)
		return false;
	if (restart->part_message && blocking->data == DATA_MESSAGES)
		return entry_account(task, restart) == restart->part_size;
	if (restart->part_message && receives(restart))
		message_account(task, restart);
	restart->done += result;
	return (uint64_t)result == restart->part_size;
}
