//go:build unix

package probe

import (
	"os"
	"os/signal"
	"syscall"
)

// DisconnectOnSuspend makes Ctrl-Z end every connection before the process
// stops, so that no broker queues messages for it. Call it once.
func DisconnectOnSuspend() {
	suspends := make(chan os.Signal, 1)
	resumes := make(chan os.Signal, 1)
	signal.Notify(suspends, syscall.SIGTSTP)
	signal.Notify(resumes, syscall.SIGCONT)
	go func() {
		for range suspends {
			drain(resumes)
			pauses.suspend(func() {
				if len(resumes) == 0 { // or it was resumed while it disconnected
					// Go cannot give SIGTSTP its default action back.
					_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
				}
				<-resumes
				drain(suspends) // Ctrl-Z pressed twice
			})
		}
	}()
}

func drain(signals chan os.Signal) {
	select {
	case <-signals:
	default:
	}
}
