// about: overloads, a recursion, one name in two layers, escaped paths, a long line, and CPU time
// build: c++ -g -O1 -o $OUT $SRC
#include <ctime>
#include <string>
#include <unistd.h>

__attribute__((noipa)) void pick(int milliseconds)
{
	usleep(1000 * milliseconds);
}

__attribute__((noipa)) void pick(const char *path)
{
	(void)access(path, F_OK);
}

__attribute__((noipa)) int descend(int depth)
{
	return depth ? descend(depth - 1) + 1 : usleep(2000);
}

__attribute__((noipa)) void spin()
{
	while (clock() < CLOCKS_PER_SEC / 10)
		for (volatile int i = 0; i < 1000000;)
			i = i + 1;
}

int main()
{
	std::string data(100000, 'x');

	pick("café.txt");
	pick("a\"b");
	pick("c\\d");
	pick("/");
	pick(1);
	pick(30);
	descend(3);
	spin();
	return write(-1, data.data(), data.size()) != -1;
}
