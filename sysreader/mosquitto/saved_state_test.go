package mosquitto_test

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	bt "mqttaudit/internal/testkit/brokertest"
	rt "mqttaudit/internal/testkit/readertest"
	"mqttaudit/sysreader"
	"mqttaudit/sysreader/mosquitto"
)

func loadSavedState(t *testing.T, store *evidence.Store, path string) error {
	saved, err := sysreader.OpenSavedState(store, path)
	require.NoError(t, err)
	defer saved.Close()
	return saved.Load(t.Context())
}

func readSnapshot(t *testing.T, path string) *model.Snapshot {
	store := evidence.NewStore()
	require.NoError(t, loadSavedState(t, store, path))
	return rt.OnOwnClock(store)
}

var (
	inEverySnapshot = []string{
		"persist-v311|site/+/telemetry/#|1", "persist-v311|/lead/#|0", "persist-v311|a//b|2", "persist-v311|$SYS/broker/uptime|0",
		"offline-v311|#|1", "v5-c0-exp3600|c0e3600/#|1", "eng laptop, 2|site/line 1/#|0",
	}
	cleanButKept = []string{"v5-c1-exp3600|c1e3600/#|1", "v5-c1-exp3600-offline|c1off/#|1"}
	inTheTree    = slices.Concat(inEverySnapshot, cleanButKept, []string{"clean-v311|site/#|0", "v5-c1-exp0|c1e0/#|0", "v5-c0-exp0|c0e0/#|1"})
)

func TestSnapshots(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		want := inEverySnapshot
		if strings.Contains(dir, "2.0.") {
			want = append([]string{"v5-c0-exp0|c0e0/#|1"}, want...)
		}
		db := readSnapshot(t, dir+"mosquitto.db")
		require.ElementsMatch(t, want, rt.Held(db))
		require.Empty(t, db.Client("offline-v311").User)
		require.Contains(t, db.Coverage.Gaps[0].Detail, "leaves out")

		tree := readSnapshot(t, dir+"sigusr2-tree.txt")
		require.ElementsMatch(t, inTheTree, rt.Held(tree))
		require.Len(t, tree.Clients, 9)
	})
}

func TestSQLiteStoreIsLeftAlone(t *testing.T) {
	data, err := os.ReadFile("testdata/2.1.2/mosquitto.sqlite3")
	require.NoError(t, err)
	path := bt.WriteFile(t, "odd #name?.sqlite3", string(data))
	s := readSnapshot(t, path)
	require.ElementsMatch(t, slices.Concat(inEverySnapshot, cleanButKept, []string{"v5-c0-exp3600|$share/hist/site/#|1"}), rt.Held(s))
	require.Len(t, s.Clients, 6)
	require.Equal(t, "hist", s.Client("persist-v311").User)
	require.True(t, s.Client("v5-c1-exp3600-offline").Offline())
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, files, 1)
}

func TestTreeAsPeopleSaveIt(t *testing.T) {
	tree := strings.Join(rt.Lines(t, "testdata/2.0.11/sigusr2-tree.txt"), "\n") + "\n"
	for name, text := range map[string]string{
		"trimmed":     regexp.MustCompile(`(?m) +$`).ReplaceAllString(tree, ""),
		"CRLF":        "\ufeff" + strings.ReplaceAll(tree, "\n", "\r\n"),
		"among a log": "1798874383: Config loaded.\n" + tree + "1798874383: Client a disconnected.\n",
		"second dump": strings.ReplaceAll(tree, "clean-v311", "long-gone") + tree,
	} {
		require.ElementsMatch(t, inTheTree, rt.Held(readSnapshot(t, bt.WriteFile(t, "tree", text))), name)
	}
	level, subs := mosquitto.CutSubscribers("  line (a) (dash (old), 0) (b, 2)")
	require.Equal(t, []string{"  line (a)", "dash (old)", "b"}, []string{level, subs[0].Client, subs[1].Client})
}

func TestBrokenSnapshots(t *testing.T) {
	data, err := os.ReadFile("testdata/2.1.2/mosquitto.db")
	require.NoError(t, err)
	s := readSnapshot(t, bt.WriteFile(t, "cut.db", string(data[:len(data)-60])))
	require.NotEmpty(t, s.Clients)
	require.Equal(t, model.GapFailed, s.Coverage.Gaps[0].Kind)
	require.ErrorIs(t, loadSavedState(t, evidence.NewStore(), "testdata/2.1.2/lifecycle.log"), mosquitto.ErrNoSnapshot)
}

func TestStaleFileRevivesNothing(t *testing.T) {
	long := time.Now().Add(-72 * time.Hour).Unix()
	store := evidence.NewStore()
	require.NoError(t, loadSavedState(t, store, bt.WriteFile(t, "tree", "    \n      \n        # (laptop, 0) (left, 0) (stays, 0)\n        a (laptop, 0)\n    $SYS\n")))
	rt.ReplayInto(t, store, bt.WriteFile(t, "m.log", strings.ReplaceAll(strings.Join([]string{
		"T: " + connectLaptop, "T: laptop 0 #", "T: laptop 0 a", "T: laptop #",
		"T: New client connected from 10.0.0.8:1 as left (p2, c1, k60).", "T: Client left disconnected.",
	}, "\n"), "T:", fmt.Sprint(long, ":"))))
	s := rt.OnOwnClock(store)
	require.ElementsMatch(t, []string{"laptop|a|0", "stays|#|0"}, rt.Held(s))
	a := s.Subscriptions[slices.IndexFunc(s.Subscriptions, func(s model.Subscription) bool { return s.Filter == "a" })]
	require.Equal(t, long, a.Since.Unix(), "the earliest evidence sets the age")
	require.Len(t, a.Sources, 2)
}

func FuzzSnapshot(f *testing.F) {
	for _, name := range []string{"mosquitto.db", "sigusr2-tree.txt"} {
		data, err := os.ReadFile("testdata/2.1.2/" + name)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		db, _ := mosquitto.ReadDB(bufio.NewReader(bytes.NewReader(data)))
		tree, _ := mosquitto.ReadTree(bytes.NewReader(data))
		for _, sub := range append(db.Subscriptions, tree.Subscriptions...) {
			require.LessOrEqual(t, *sub.QoS, 2)
		}
	})
}
