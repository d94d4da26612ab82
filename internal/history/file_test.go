package history

import (
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/report"
	"mqttaudit/internal/review"
	"mqttaudit/internal/sqlite"
)

func execute(t testing.TB, path, statements string) {
	db, err := sqlite.Open(path, "mode=rwc")
	require.NoError(t, err)
	_, err = db.Exec(statements)
	require.NoError(t, err)
	require.NoError(t, db.Close())
}

func folder(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, e := range entries {
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		require.NoError(t, err)
		files[e.Name()] = string(data)
	}
	return files
}

func TestRefusesWithoutTouching(t *testing.T) {
	for name, c := range map[string]struct {
		make func(*plant)
		want string
	}{
		"text":           {func(p *plant) { require.NoError(t, os.WriteFile(p.path, []byte("notes"), 0o600)) }, "not an mqttaudit history"},
		"other database": {func(p *plant) { execute(t, p.path, "PRAGMA journal_mode = WAL; CREATE TABLE brokers (x)") }, "not an mqttaudit history"},
		"newer":          {func(p *plant) { p.audit(); execute(t, p.path, fmt.Sprint("PRAGMA user_version = ", Schema+1)) }, "from a newer mqttaudit"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlant(t)
			c.make(p)
			before := folder(t, filepath.Dir(p.path))
			_, err := Open(p.path, Options{})
			require.ErrorContains(t, err, c.want)
			_, err = Read(p.path, Query{})
			require.ErrorContains(t, err, c.want)
			require.Equal(t, before, folder(t, filepath.Dir(p.path)))
		})
	}
}

func TestReadingLeavesNoTrace(t *testing.T) {
	p := newPlant(t)
	_, err := Read(p.path, Query{})
	require.ErrorIs(t, err, errEmpty)
	require.NoFileExists(t, p.path)
	p.audit()
	before := folder(t, filepath.Dir(p.path))
	require.Len(t, before, 1)
	p.review(week)
	require.Equal(t, before, folder(t, filepath.Dir(p.path)))
}

func TestAReaderDoesNotHoldUpTheWriter(t *testing.T) {
	p := newPlant(t)
	p.audit()
	require.NoError(t, view(p.path, func(tx *sql.Tx) error {
		p.open()
		p.serve(time.Minute, time.Minute, nil)
		var n int
		require.NoError(t, tx.QueryRow("SELECT count(*) FROM hours").Scan(&n))
		require.Equal(t, 1, n)
		return p.recorder.Close()
	}))
	require.Equal(t, 2, p.rows("hours"))
}

// Never make testdata/v1.db again: it stands for the files that sites have.
func TestOpensVersion1(t *testing.T) {
	p := newPlant(t)
	data, err := os.ReadFile("testdata/v1.db")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(p.path, data, 0o600))
	p.now, p.draws = monday.Add(week), map[key]float64{historian: 100}
	require.Equal(t, monday.Add(time.Minute), p.audit().Subscriptions[0].Since.UTC())
	r := p.review(week)
	require.Equal(t, []string{"rate historian site/#", "gone laptop #"}, changes(r))
	require.Equal(t, "OT", *r.Wildcards[0].Owner)
	require.Equal(t, 200.0, *r.Wildcards[0].PreviousRate)
}

// BenchmarkReview reviews a year in which serve counted 1,000 wildcards in every hour.
func BenchmarkReview(b *testing.B) {
	p := newPlant(b)
	policy := "wildcards:\n"
	for i := range 1000 {
		k := key{fmt.Sprint("client-", i), fmt.Sprintf("site/%d/+/telemetry/#", i)}
		p.draws[k] = float64(i) / 10
		policy += fmt.Sprintf("  - {client: %s, filter: %q, owner: team-%d, purpose: Record}\n", k.client, k.filter, i%20)
	}
	p.setPolicy(policy)
	p.open()
	p.serve(time.Hour, time.Hour, nil)
	p.now = p.now.Add(365*day - 2*time.Hour)
	require.NoError(b, p.recorder.Close())
	p.open()
	p.serve(time.Hour, time.Hour, nil)
	require.NoError(b, p.recorder.Close())
	execute(b, p.path, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 365 * 24 - 2)
		INSERT INTO hours SELECT broker, began + i * 3600000, ended + i * 3600000, seconds, messages, peak, fan_out, complete, branches, traffic
		FROM n, (SELECT * FROM hours ORDER BY began LIMIT 1)`)
	info, err := os.Stat(p.path)
	require.NoError(b, err)
	for _, since := range []time.Duration{week, 365 * day} {
		b.Run(fmt.Sprintf("since=%dd", since/day), func(b *testing.B) {
			var r *review.Review
			for b.Loop() {
				r = p.review(since)
				require.NoError(b, report.Review[0].Write(io.Discard, r, report.Style{}))
			}
			require.Len(b, r.Wildcards, 1000)
			require.Equal(b, since.Hours(), r.Wildcards[0].Hours)
			b.ReportMetric(float64(info.Size())/1e6, "file-MB")
		})
	}
}

func TestAPathAboveALinkedFolder(t *testing.T) {
	p := newPlant(t)
	folder := filepath.Dir(p.path)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Mkdir(filepath.Join(folder, "below"), 0o700))
	require.NoError(t, os.Symlink(filepath.Join(folder, "below"), link))
	t.Chdir(link)
	p.path = "../history.db"
	p.audit()
	p.path = filepath.Join(folder, "history.db")
	require.Equal(t, 1, p.rows("hours"))
}
