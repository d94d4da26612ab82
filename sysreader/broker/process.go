package broker

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// InContainer reports whether the broker has another root than this process.
func (p ConfigPlace) InContainer() bool {
	ours, _ := os.Stat("/")
	theirs, err := os.Stat(p.Root)
	return err == nil && !os.SameFile(ours, theirs)
}

func (p ConfigPlace) procPath(name string) string { return fmt.Sprintf("/proc/%d/%s", p.PID, name) }

// eachProcLine calls f with each line of one of the process's files.
func (p ConfigPlace) eachProcLine(name string, f func(line string)) error {
	file, err := os.Open(p.procPath(name))
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		f(lines.Text())
	}
	return lines.Err()
}

// Libraries lists the shared libraries that the broker's process has loaded, as it names them.
func (p ConfigPlace) Libraries() ([]string, error) {
	program, err := os.Readlink(p.procPath("exe"))
	if err != nil {
		return nil, err
	}
	var libraries []string
	err = p.eachProcLine("maps", func(line string) {
		start := strings.IndexByte(line, '/')
		if start < 0 || line[start:] == program || !strings.Contains(line[:start], "xp ") {
			return
		}
		// After an upgrade, the new file stands for the one that is loaded.
		if library := strings.TrimSuffix(line[start:], " (deleted)"); !slices.Contains(libraries, library) {
			libraries = append(libraries, library)
		}
	})
	return libraries, err
}

// Connections counts the TCP connections to a port in the broker's network namespace.
func (p ConfigPlace) Connections(port uint16) (int, error) {
	const established, closeWait = "01", "08"
	n := 0
	ending := fmt.Sprintf(":%04X", port)
	count := func(line string) {
		f := strings.Fields(line)
		if len(f) > 3 && strings.HasSuffix(f[1], ending) && (f[3] == established || f[3] == closeWait) {
			n++
		}
	}
	if err := p.eachProcLine("net/tcp", count); err != nil {
		return 0, err
	}
	if err := p.eachProcLine("net/tcp6", count); !errors.Is(err, fs.ErrNotExist) { // IPv6 may be off
		return n, err
	}
	return n, nil
}
