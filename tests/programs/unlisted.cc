// about: parameters that clang leaves out of DWARF, or does not pass
// build: clang -g -fno-exceptions $FLAGS -o $OUT $SRC
struct Guard {
	int id;

	~Guard()
	{
	}
};

static volatile long seen;

struct Pair {
	long first, second;
};

__attribute__((noinline)) int after_unused(Guard unused, __int128 count, float _Complex scale = 0)
{
	return count;
}

__attribute__((noinline)) long second_of(Pair pair)
{
	seen = pair.second;
	return 4;
}

int main(int argc, char **)
{
	return after_unused(Guard(), 7) + second_of({ 3, argc + 3 }) != 11;
}
