package input

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxRotated is how many of a log's older files are taken. Each stays open for the whole audit.
const maxRotated = 60

// rotation is what logrotate, Docker and the kubelet add to a log's name: a number or a date.
const rotation = `[.-]\d[\d_-]*(\.gz)?$`

var (
	rotatedSuffix = regexp.MustCompile("^" + rotation)
	rotatedName   = regexp.MustCompile(rotation)
)

// Glob lists the files that match a pattern. A file's own name, and a pattern
// that matches nothing, come back as they are.
func Glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern)
	if _, err := os.Lstat(pattern); err == nil || len(matches) == 0 {
		return []string{pattern}
	}
	return matches
}

// Rotated lists the older files that lie beside a log, the newest first.
func Rotated(path string) []string {
	folder, name := filepath.Split(path)
	entries, _ := os.ReadDir(folder + ".")
	var older []os.FileInfo
	for _, entry := range entries {
		suffix, isSibling := strings.CutPrefix(entry.Name(), name)
		if !isSibling || !rotatedSuffix.MatchString(suffix) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			older = append(older, info)
		}
	}
	slices.SortStableFunc(older, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var paths []string
	for _, info := range older[:min(len(older), maxRotated)] {
		paths = append(paths, folder+info.Name())
	}
	return paths
}

// Distinct keeps the first name of each file, and drops the copy that gzip is still making of one.
func Distinct(paths []string) []string {
	var kept []string
	var files []os.FileInfo
	for _, path := range paths {
		original, isZipped := strings.CutSuffix(path, ".gz")
		isCopy := isZipped && rotatedName.MatchString(original) && slices.Contains(paths, original)
		info, err := os.Stat(path)
		isKept := slices.Contains(kept, path) || err == nil && slices.ContainsFunc(files, func(other os.FileInfo) bool { return os.SameFile(other, info) })
		if !isCopy && !isKept {
			kept, files = append(kept, path), append(files, info)
		}
	}
	return kept
}
