#include "capture/arch/stub.h"

#include <stdlib.h>

void stub_add(struct stub *stub, struct mark mark, const void *bytes, size_t size)
{
	mark.address = stub_end(stub);
	VEC_PUSH(&stub->marks, mark);
	buf_add(&stub->code, bytes, size);
}

void stub_free(struct stub *stub)
{
	buf_free(&stub->code);
	free(stub->marks.items);
}
