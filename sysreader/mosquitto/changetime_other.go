//go:build !unix

package mosquitto

import (
	"errors"
	"time"
)

func changeTime(string) (time.Time, error) { return time.Time{}, errors.ErrUnsupported }
