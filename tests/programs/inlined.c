// about: a function that is partly inlined, one that is wholly, and one that is not
// build: $CC -O2 -g $FLAGS -o $OUT $SRC
static volatile int sink;

int square(int side)
{
	return side * side;
}

static int cube(int side)
{
	return sink = side * side * side; /* The line of cube. */
}

__attribute__((noinline)) int halve(int whole)
{
	return whole / 2;
}

static int (*volatile indirect)(int) = square;

int main(int argc, char **argv)
{
	(void)argv;
	sink = square(argc + 1);
	sink = cube(argc + 2);
	sink = indirect(argc + 3);
	sink = halve(argc + 7);
	return 0;
}
