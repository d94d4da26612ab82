package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// sharesFolder reports whether a path leads the process to the folder that it leads this one to.
// It goes by the mount tables, which any user may read.
func (p *process) sharesFolder(path string) bool {
	theirs, _ := p.MountInfo()
	ours, _ := procfs.GetMounts()
	for _, m := range slices.Concat(theirs, ours) {
		if isWithin(m.MountPoint, path) && locate(theirs, m.MountPoint) != locate(ours, m.MountPoint) {
			return false
		}
	}
	where := locate(theirs, path)
	return where != "" && where == locate(ours, path)
}

// locate names a path by its device and its place there. It is empty if no mount has it.
func locate(mounts []*procfs.MountInfo, path string) (where string) {
	deepest := 0
	for _, m := range mounts {
		if isWithin(path, m.MountPoint) && len(m.MountPoint) >= deepest {
			deepest = len(m.MountPoint)
			where = m.MajorMinorVer + filepath.Join(m.Root, path[deepest:])
		}
	}
	return where
}

func isWithin(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// root is the process's root folder, to reach a file in. It is / where that leads to the
// same files, because / takes no privilege and outlasts a restart of the broker.
func (p *process) root(file string) string {
	_, err := os.Stat(p.path("root"))
	if p.sharesFolder("/") || err != nil && p.sharesFolder(filepath.Dir(file)) {
		return "/"
	}
	return p.path("root")
}

// link reads one of the process's links as a path below its root. It is empty if that is not allowed.
func (p *process) link(parts ...string) string {
	root, _ := p.RootDir()
	target, _ := os.Readlink(p.path(parts...))
	if !filepath.IsAbs(target) {
		return target
	}
	return filepath.Join("/", strings.TrimPrefix(target, root))
}
