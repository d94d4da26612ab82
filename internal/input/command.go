package input

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// FromCommand starts a program, and returns its output as a stream. Closing that ends the program.
// It waits a while for the first byte, because a stream that is quiet is taken to have caught up.
func FromCommand(cmd *exec.Cmd, patience time.Duration) (*File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout = w
	spareFromInterrupt(cmd)
	err = cmd.Start()
	_ = w.Close()
	if err != nil {
		_ = r.Close()
		return nil, err
	}
	output := bufio.NewReader(r)
	_ = r.SetReadDeadline(time.Now().Add(patience))
	_, _ = output.Peek(1)
	_ = r.SetReadDeadline(time.Time{})
	return &File{OS: r, Stream: true, Modified: time.Now(), raw: &program{Reader: output, cmd: cmd}}, nil
}

// program is the output of a running command.
type program struct {
	io.Reader
	cmd   *exec.Cmd
	ended sync.Once
}

func (p *program) Close() error {
	p.ended.Do(func() {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	})
	return nil
}
