//go:build !(linux || openbsd || darwin || freebsd || netbsd)

package broker

import (
	"io/fs"
	"time"
)

func changeTime(fs.FileInfo) time.Time { return time.Time{} }
