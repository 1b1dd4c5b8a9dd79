// As burn.h, with the result sent through a channel. The kernel cannot see goroutines take turns, so only what planted()
// does after the decoys have ended is sure to be on the path: it is longer by one decoy, and they are more.
package main

import (
	"runtime"
	"syscall"
	"unsafe"
)

const decoys = 7

func cpuNs() int64 {
	const threadCPUTime = 3
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadCPUTime, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}

//go:noinline
func planted() {
	for end := cpuNs() + 104e6; cpuNs() < end; {
		for i := 0; i < 100000; i++ {
		}
	}
}

//go:noinline
func decoy() {
	for end := cpuNs() + 24e6; cpuNs() < end; {
		for i := 0; i < 100000; i++ {
		}
	}
}

func main() {
	runtime.GOMAXPROCS(decoys + 2)
	done := make(chan bool)
	start := func(work func()) {
		runtime.LockOSThread() // for the thread's clock
		work()
		done <- true
	}
	go start(planted)
	for i := 0; i < decoys; i++ {
		go start(decoy)
	}
	for i := 0; i <= decoys; i++ {
		<-done
	}
}
