# Compiles two files at once, links them and runs the result.
run: main.o word.o
	cc -o hello $^ && ./hello
main.o:
	echo 'int puts(char *); char *word(); int main() { puts(word()); }' | cc -xc -c -o $@ -
word.o:
	echo 'char *word() { return "done"; }' | cc -xc -c -o $@ -
