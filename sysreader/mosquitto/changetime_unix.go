//go:build unix

package mosquitto

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// changeTime is when a file, or the link to it, last changed. Unlike its date, no copy can set that back.
func changeTime(path string) (time.Time, error) {
	var file, link unix.Stat_t
	err := errors.Join(unix.Stat(path, &file), unix.Lstat(path, &link))
	return time.Unix(0, max(file.Ctim.Nano(), link.Ctim.Nano())), err
}
