package run

import "errors"

func openSockets(*Run) (source, error) { return nil, errors.ErrUnsupported }
