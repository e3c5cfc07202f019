// about: a system call from Go functions that are inlined into their caller
// build: go build -buildmode=$MODE -ldflags="$FLAGS" -o $OUT $SRC
package main

import "syscall"

func inner() int {
	return leaf() + 1 // In inner.
}

func middle() int {
	return inner() + 1 // In middle.
}

//go:noinline
func leaf() int {
	syscall.Chdir("/") // In leaf.
	return 1
}

//go:noinline
func outer() int {
	return middle() + 1 // In outer.
}

func main() {
	outer()
}
