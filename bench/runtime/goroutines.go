// threads.c in Go, called as slice.h says. GOMAXPROCS follows the CPUs that it is allowed.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

func runPair(function func(side int), count int) int {
	var group sync.WaitGroup
	group.Add(2)
	for side := 0; side < 2; side++ {
		go func(side int) {
			function(side)
			group.Done()
		}(side)
	}
	group.Wait()
	return count / 2 * 2
}

func yield(count int) int {
	return runPair(func(int) {
		for i := 0; i < count/2; i++ {
			runtime.Gosched()
		}
	}, count)
}

func handOff(count int) int {
	var mutex sync.Mutex
	changed := sync.NewCond(&mutex)
	turn := 0
	return runPair(func(side int) {
		for i := 0; i < count/2; i++ {
			mutex.Lock()
			for turn != side {
				changed.Wait()
			}
			turn = 1 - side
			mutex.Unlock()
			changed.Signal()
		}
	}, count)
}

func create(count int) int {
	var group sync.WaitGroup
	done := group.Done
	for i := 0; i < count; i++ {
		group.Add(1)
		go done()
		group.Wait()
	}
	return count
}

func main() {
	run := map[string]func(int) int{"yield": yield, "hand-off": handOff, "create": create}[os.Args[1]]
	count, err := strconv.Atoi(os.Args[2])
	if run == nil || err != nil {
		fmt.Fprintln(os.Stderr, "the benchmark failed: it takes a measure and a count")
		os.Exit(1)
	}
	run(count)
	start := time.Now()
	operations := run(count)
	fmt.Printf("%.3f\n", float64(time.Since(start).Nanoseconds())/float64(operations))
}
