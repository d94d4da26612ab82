package run

import "errors"

func openConfig(*Run) (source, error) { return nil, errors.ErrUnsupported }
