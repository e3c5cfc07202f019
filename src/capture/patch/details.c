#include "capture/patch/details.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/patch/agent.h"
#include "capture/ptrace/tracer.h"
#include "capture/remote/journal.h"
#include "capture/remote/memory.h"
#include "capture/remote/sandbox.h"
#include "core/base/compat.h"
#include "core/base/text.h"

#define IN_PEERS(member) (AGENT_PEERS + offsetof(struct peer_table, member))

_Static_assert(AGENT_PEERS + sizeof(struct peer_table) <= AGENT_FRAMES, "the table has room");

/* A call that is let through finds fault with the descriptors. */
static bool can_borrow_descriptors(void)
{
	return syscall(SYS_pidfd_getfd, -1, -1, 0) < 0 && errno == EBADF;
}

bool details_install(struct task *task)
{
	return !tracer.options->fd_details ||
	       (journal_map(task, AGENT_PEERS, AGENT_FRAMES - AGENT_PEERS,
			    PROT_READ | PROT_WRITE) == 0 &&
		memory_poke(task, IN_PEERS(is_listed_only),
			    &(uint64_t){ !can_borrow_descriptors() }, sizeof(uint64_t)));
}

/* If a call has to be tried out, its first argument makes it fail at once. */
bool details_are_allowed(const struct task *task)
{
	static const struct sandbox_query calls[] = {
		{ SYS_statx, { -1 }, .unknown = ~0U },
		{ SYS_ioctl, { -1, TIOCGPTN }, .unknown = ~UNKNOWN_ARGUMENT(1) },
		{ SYS_fgetxattr, { -1 }, .unknown = ~0U },
		{ SYS_getsockname, { -1 }, .unknown = ~0U },
		{ SYS_getpeername, { -1 }, .unknown = ~0U },
		{ SYS_getsockopt, { -1, SOL_SOCKET }, .unknown = ~UNKNOWN_ARGUMENT(1) },
	};

	for (size_t i = 0; tracer.options->fd_details && i < ARRAY_LENGTH(calls); i++)
		if (!sandbox_allows(task, &calls[i]))
			return false;
	return true;
}

/* A connection has no peer until it is accepted, and then keeps that one, closed or not. */
void details_teach(struct task *task, int fd, struct local_link link)
{
	const struct agent *agent = task_space(task)->agent;
	uint64_t address = IN_PEERS(peers) + (unsigned)fd % KNOWN_PEERS * sizeof(struct known_peer);
	struct known_peer known;

	if (!link.peer_inode || !tracer.options->fd_details || !agent || !agent->is_installed ||
	    agent->refusal)
		return;
	known = (struct known_peer){ link.inode, link.peer_inode,
				     known_peer_check(link.inode, link.peer_inode) };
	memory_poke(task, address, &known, sizeof known);
}

void details_expand_device(struct cursor facts, struct buf *detail)
{
	struct device_facts device;

	if (cursor_copy(&facts, &device, sizeof device))
		descriptor_add_device(detail, &device);
}

static void end_fill(struct socket_end *end, const struct address_facts *address)
{
	end->size =
		MIN(address->size, MIN(sizeof address->bytes, offsetof(struct socket_end, size)));
	memcpy(end, address->bytes, end->size);
}

/* The protocol's name tells all that a detail needs of the family and the type. */
void details_expand_socket(struct cursor facts, struct buf *detail)
{
	struct socket_facts socket;

	if (!cursor_copy(&facts, &socket, sizeof socket))
		return;

	struct socket_info info = { .inode = socket.inode, .protocol = socket.netlink_protocol };

	memcpy(info.name, socket.name, sizeof socket.name);
	info.family = strcmp(info.name, "PACKET") == 0 ? AF_PACKET : -1;
	info.type = starts_with(info.name, "RAW") ? SOCK_RAW : -1;
	end_fill(&info.own, &socket.own);
	end_fill(&info.peer, &socket.peer);
	descriptor_add_socket(detail, &info, socket.peer_inode);
}
