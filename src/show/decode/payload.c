/* Each of these calls has a descriptor, an address and a count as its first arguments. */
#include "show/decode/payload.h"

#include <limits.h>

#include "show/decode/call.h"
#include "show/decode/decode.h"

enum shape { BUFFER, IOVECS, MESSAGE, MESSAGES };

/* In words. */
enum { IOVEC_SIZE = 2, MSG_IOV = 2, MSG_IOVLEN = 3, MSG_LEN = 7, MMSGHDR_SIZE = 8 };

/* A call's buffers may all be the same memory. Those that come after this much are left out. */
enum { DUMPED_MAX = 64 << 20 };

static const struct carrier {
	const char *name;
	bool writes;
	enum shape shape;
} carriers[] = {
	{ "read", false, BUFFER },
	{ "pread64", false, BUFFER },
	{ "recv", false, BUFFER },
	{ "recvfrom", false, BUFFER },
	{ "mq_timedreceive", false, BUFFER },
	{ "mq_timedreceive_time64", false, BUFFER },
	{ "readv", false, IOVECS },
	{ "preadv", false, IOVECS },
	{ "preadv2", false, IOVECS },
	{ "recvmsg", false, MESSAGE },
	{ "recvmmsg", false, MESSAGES },
	{ "recvmmsg_time64", false, MESSAGES },
	{ "write", true, BUFFER },
	{ "pwrite64", true, BUFFER },
	{ "send", true, BUFFER },
	{ "sendto", true, BUFFER },
	{ "mq_timedsend", true, BUFFER },
	{ "mq_timedsend_time64", true, BUFFER },
	{ "writev", true, IOVECS },
	{ "pwritev", true, IOVECS },
	{ "pwritev2", true, IOVECS },
	{ "vmsplice", true, IOVECS },
	{ "sendmsg", true, MESSAGE },
	{ "sendmmsg", true, MESSAGES },
};

struct payload {
	struct captured *captured;
	struct payload_reader *reader;
	uint32_t word_size;
	bool writes;
	uint64_t *dumped; /* How many bytes, so far. */
};

static const struct fdset *fds_of(const struct dumps *dumps, const struct carrier *carrier)
{
	return carrier->writes ? &dumps->writes : &dumps->reads;
}

/* A run that was saved without dumps has what is written as it was at entry. */
static struct view payload_view(const struct payload *payload, uint64_t address, uint64_t size)
{
	struct view view = captured_memory(payload->captured, AT_EXIT, address, size);

	if (view.error == NOT_CAPTURED && !view.size && payload->writes)
		return captured_memory(payload->captured, AT_ENTRY, address, size);
	return view;
}

/* False if not all the words can be read. */
static bool words_load(const struct payload *payload, uint64_t address, uint64_t *words,
		       uint32_t count)
{
	struct view view = payload_view(payload, address, count * payload->word_size);
	struct region region = { .bytes = view.bytes, .loaded = view.size };

	for (uint32_t i = 0; i < count && !view.error; i++)
		words[i] = region_uint(&region, i * payload->word_size, payload->word_size);
	return !view.error;
}

static void buffer_read(const struct payload *payload, uint64_t address,
			struct payload_buffer buffer)
{
	buffer.data = *payload->dumped < DUMPED_MAX
			      ? payload_view(payload, address, buffer.size)
			      : (struct view){ (const uint8_t *)"", 0, NOT_CAPTURED };
	*payload->dumped += buffer.data.size;
	if (buffer.size && payload->reader)
		payload->reader->buffer(payload->reader, &buffer);
}

static void iovecs_read(const struct payload *payload, uint64_t address, uint64_t count,
			uint64_t left)
{
	uint32_t stride = IOVEC_SIZE * payload->word_size;
	uint64_t iovec[IOVEC_SIZE];

	count = MIN(count, IOV_MAX);
	payload_view(payload, address, count * stride); /* So that one read serves them all. */
	for (uint64_t i = 0;
	     i < count && words_load(payload, address + i * stride, iovec, IOVEC_SIZE); i++) {
		uint64_t size = MIN(iovec[1], left);

		buffer_read(
			payload, iovec[0],
			(struct payload_buffer){ .is_vectored = true, .index = i, .size = size });
		left -= size;
	}
}

static void messages_read(const struct payload *payload, uint64_t address, uint64_t count)
{
	uint32_t stride = MMSGHDR_SIZE * payload->word_size;
	uint64_t header[MMSGHDR_SIZE];

	count = MIN(count, IOV_MAX);
	for (uint64_t i = 0;
	     i < count && words_load(payload, address + i * stride, header, MMSGHDR_SIZE); i++) {
		if (payload->reader && payload->reader->message)
			payload->reader->message(payload->reader, i, header[MSG_IOVLEN]);
		iovecs_read(payload, header[MSG_IOV], header[MSG_IOVLEN],
			    payload->writes ? UINT64_MAX : (uint32_t)header[MSG_LEN]);
	}
}

static const struct carrier *carrier_of(const struct call *call)
{
	const char *name = decode_name(call);

	for (size_t i = 0; i < ARRAY_LENGTH(carriers); i++)
		if (strcmp(carriers[i].name, name) == 0)
			return &carriers[i];
	return NULL;
}

/* A write is dumped as it was asked for, and a read as far as it was filled. */
static void carried_read(const struct payload *payload, enum shape shape, const uint64_t *arguments,
			 uint64_t result)
{
	uint64_t address = arguments[1], count = arguments[2], header[MSG_IOVLEN + 1];
	uint64_t most = payload->writes ? UINT64_MAX : result;

	if (shape == BUFFER)
		buffer_read(payload, address, (struct payload_buffer){ .size = MIN(count, most) });
	else if (shape == IOVECS)
		iovecs_read(payload, address, count, most);
	else if (shape == MESSAGES)
		messages_read(payload, address, MIN((uint32_t)count, result));
	else if (words_load(payload, address, header, ARRAY_LENGTH(header)))
		iovecs_read(payload, header[MSG_IOV], header[MSG_IOVLEN], most);
}

void payload_read(const struct dumps *dumps, struct call *call, struct payload_reader *reader)
{
	static const struct style plain;
	const struct carrier *carrier =
		call->symbol || call->end != CALL_RETURNED ? NULL : carrier_of(call);
	struct decoding decoding;
	uint64_t arguments[3];

	if (!carrier)
		return;
	decoding_start(&decoding, &plain, call, AT_EXIT, &no_sink);

	struct payload payload = { &call->captured, reader, abi_word_size(call->abi),
				   carrier->writes, &(uint64_t){ 0 } };
	const struct region *region = &decoding.scope.region;

	if (region->loaded < region->room || (decoding.error && !carrier->writes))
		return;
	for (uint32_t i = 0; i < ARRAY_LENGTH(arguments); i++)
		arguments[i] = region_uint(region, i * payload.word_size, payload.word_size);
	if (fdset_has(fds_of(dumps, carrier), (int)arguments[0]))
		carried_read(&payload, carrier->shape, arguments, call->results[RESULT_INT]);
}

void payload_add_calls(const struct dumps *dumps, struct syscall_set *set)
{
	for (size_t i = 0; i < ARRAY_LENGTH(carriers); i++)
		for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
			int number = syscall_number(abi, carriers[i].name);

			if (number >= 0 && !fdset_is_empty(fds_of(dumps, &carriers[i])))
				set->has[abi][number] = true;
		}
}
