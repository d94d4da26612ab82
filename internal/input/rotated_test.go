package input

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func makeFiles(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for _, name := range names {
		require.NoError(t, os.WriteFile(name, nil, 0o600))
	}
}

func TestRotated(t *testing.T) {
	older := []string{"m.log.1", "m.log.2.gz", "m.log-20260131", "m.log-2026-01-30.gz", "m.log.20260129-120000.gz"}
	makeFiles(t, append([]string{"m.log", "m.log.bak", "m.log.gz", "m.log.1.xz", "m.log2", "other.log.1"}, older...)...)
	require.NoError(t, os.Mkdir("m.log.3", 0o700))
	require.ElementsMatch(t, older, Rotated("m.log"))
	require.Empty(t, Rotated("m.log.1"))
}

func TestDistinct(t *testing.T) {
	makeFiles(t, "m.log", "m.log.gz", "m.log.1", "m.log.1.gz", "m.log.2.gz")
	require.NoError(t, os.Link("m.log", "link"))
	absolute, err := filepath.Abs("m.log.1")
	require.NoError(t, err)
	require.Equal(t, []string{"m.log", "m.log.gz", "m.log.1", "m.log.2.gz"},
		Distinct([]string{"m.log", "link", "m.log.gz", "m.log.1.gz", "m.log.1", absolute, "m.log.2.gz", "m.log"}))
}

func TestGlob(t *testing.T) {
	makeFiles(t, "a.log", "b.log", "[a].log")
	require.Equal(t, []string{"a.log", "b.log"}, Glob("?.log"))
	require.Equal(t, []string{"[a].log"}, Glob("[a].log"), "a file's own name")
	require.Equal(t, []string{"*.txt"}, Glob("*.txt"), "opening it gives the error")
}
