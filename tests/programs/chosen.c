// about: IFUNCs of a library, two of which choose the same code; "pointers" calls through pointers
// build: $CC -DLIBRARY -shared -fPIC -o libchosen.so $SRC && $CC -o $OUT $SRC $DIR/libchosen.so
#ifdef LIBRARY
static int twice(int number)
{
	return 2 * number;
}

static int thrice(int number)
{
	return 3 * number;
}

static int (*choose_copy(void))(int)
{
	return twice;
}

static int (*choose_move(void))(int)
{
	return twice;
}

static int (*choose_fill(void))(int)
{
	return thrice;
}

int copy(int number) __attribute__((ifunc("choose_copy")));
int move(int number) __attribute__((ifunc("choose_move")));
int fill(int number) __attribute__((ifunc("choose_fill")));
#else
#include <unistd.h>

int copy(int number);
int move(int number);
int fill(int number);

int main(int argc, char **argv)
{
	int (*volatile pointers[])(int) = { copy, move };
	char byte;

	(void)argv;
	if (argc > 1)
		return pointers[1](2) != 4;
	if (read(0, &byte, 1) < 0)
		return 1;
	return copy(1) + move(2) + fill(3) != 15;
}
#endif
