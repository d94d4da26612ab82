//go:build !linux

package rates

func adviseHugePages([]byte) {}
