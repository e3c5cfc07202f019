// about: goroutines that are preempted, fault and start children
// build: GOCACHE=$DIR/cache go build -o $OUT $SRC
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

func work(number int, results chan string) {
	var nowhere *int

	for round := 0; round < 50; round++ {
		os.WriteFile(fmt.Sprint("file-", number), make([]byte, round), 0o600)
	}
	runtime.GC()
	output, err := exec.Command("cksum", fmt.Sprint("file-", number)).Output()
	defer func() { results <- fmt.Sprint(string(output), err, recover()) }()
	*nowhere = number
}

func main() {
	var all [6]chan string

	for number := range all {
		all[number] = make(chan string)
		go work(number, all[number])
	}
	for _, results := range all {
		fmt.Println(<-results)
	}
	fmt.Println("done")
}
