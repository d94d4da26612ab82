//go:build !linux

package host

import "context"

// Find always returns ErrUnsupported.
func Find(context.Context, Query) (*Broker, error) { return nil, ErrUnsupported }
