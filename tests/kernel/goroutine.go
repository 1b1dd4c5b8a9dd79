// Burns CPU time in a function that has no frame, and then waits in a system call that Go makes by its number.
package main

import "syscall"

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i * i
	}
	return
}

//go:noinline
func caller(done chan int) {
	done <- leaf(200000000)
}

func main() {
	done := make(chan int)
	go caller(done)
	<-done
	syscall.Select(0, nil, nil, nil, &syscall.Timeval{Usec: 2000})
}
