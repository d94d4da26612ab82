//go:build !unix

package probe

// DisconnectOnSuspend does nothing where a terminal cannot suspend a process.
func DisconnectOnSuspend() {}
