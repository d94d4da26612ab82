package rates

import "golang.org/x/sys/unix"

// adviseHugePages is only a hint, so a refusal does no harm.
func adviseHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
