package input

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// maxLinks is where Linux, too, gives up on a chain of symbolic links.
const maxLinks = 40

// FollowLinks returns the path that a symbolic link leads to, even if nothing is there yet.
func FollowLinks(path string) string {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			// Not Join, which would shorten link/.. to the wrong folder.
			folder, _ := filepath.Split(path)
			target = folder + target
		}
		path = target
	}
	return path
}

// SameFile reports whether a path that is read, which may be Stdin, and one that
// is written lead to one file, or would once that is made.
func SameFile(read, written string) bool {
	writtenInfo, writtenErr := os.Stat(written)
	if read == Stdin {
		info, err := os.Stdin.Stat()
		return err == nil && writtenErr == nil && os.SameFile(info, writtenInfo)
	}
	readInfo, readErr := os.Stat(read)
	if readErr == nil && writtenErr == nil {
		return os.SameFile(readInfo, writtenInfo)
	}
	readFolder, readName := filepath.Split(FollowLinks(read))
	writtenFolder, writtenName := filepath.Split(FollowLinks(written))
	return sameName(readName, writtenName) && sameFolder(readFolder, writtenFolder)
}

func sameName(a, b string) bool {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return strings.EqualFold(a, b)
	}
	return a == b
}

// sameFolder takes folders as filepath.Split gives them.
func sameFolder(a, b string) bool {
	aInfo, aErr := os.Stat(a + ".")
	bInfo, bErr := os.Stat(b + ".")
	return aErr == nil && bErr == nil && os.SameFile(aInfo, bInfo)
}
