package sysreader

import "io"

var (
	Products = products
	ErrNoLog = errNoLog
)

// Input takes bytes as if they had been read from the log.
func (l *Log) Input() io.Writer { return &l.lines }
