#include "capture/patch/sockets.h"

#include <sys/socket.h>

#include "capture/patch/rings.h"
#include "capture/remote/descriptor.h"

static void forget_plain_sockets(struct ring *ring)
{
	ring_set_plain_sockets(ring, 0);
}

void sockets_syscall_entered(struct task *task, enum policy policy, uint32_t first)
{
	struct ring *ring = task->ring;
	uint64_t bit = plain_socket_bit(first);

	if (policy == POLICY_SOCKET && first == AF_NETLINK)
		rings_change(task, forget_plain_sockets);
	else if (policy == POLICY_MESSAGE && ring && !(ring->plain_sockets & bit) &&
		 !descriptor_is_netlink(task, (int)first))
		ring_set_plain_sockets(ring, ring->plain_sockets | bit);
}
