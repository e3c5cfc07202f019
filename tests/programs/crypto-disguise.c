// about: a library that has a tracer take NETLINK_USERSOCK sockets for NETLINK_CRYPTO
// build: cc -D_GNU_SOURCE -shared -fPIC -o $OUT $SRC
/*
 * Many kernels lack NETLINK_CRYPTO. Preloaded into a tracer, this changes the two answers from
 * which one can learn a socket's protocol: that of SO_PROTOCOL, and that of sock_diag.
 */
#include <linux/netlink.h>
#include <linux/netlink_diag.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int disguised(int protocol)
{
	return protocol == NETLINK_USERSOCK ? NETLINK_CRYPTO : protocol;
}

int getsockopt(int fd, int level, int optname, void *optval, socklen_t *optlen)
{
	int result = (int)syscall(SYS_getsockopt, fd, level, optname, optval, optlen);

	if (result == 0 && level == SOL_SOCKET && optname == SO_PROTOCOL)
		*(int *)optval = disguised(*(int *)optval);
	return result;
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	ssize_t size = syscall(SYS_recvmsg, fd, message, flags), left = size;

	for (struct nlmsghdr *header = message->msg_iov->iov_base; NLMSG_OK(header, left);
	     header = NLMSG_NEXT(header, left)) {
		struct netlink_diag_msg *answer = NLMSG_DATA(header);

		if (header->nlmsg_type == SOCK_DIAG_BY_FAMILY && answer->ndiag_family == AF_NETLINK)
			answer->ndiag_protocol = disguised(answer->ndiag_protocol);
	}
	return size;
}
