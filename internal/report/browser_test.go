package report

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"mqttaudit/internal/testkit/brokertest"
)

// browse loads a page in headless Chromium, where no name resolves, and returns its DOM.
func browse(t *testing.T, page string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			t.Errorf("the page asked for %s", r.URL)
		}
		_, _ = io.WriteString(w, page)
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--window-size=1000,800", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, brokertest.Need(t, "chromium"), append(args, server.URL)...).Output()
	require.NoError(t, err)
	require.Contains(t, string(dom), "Accepted by")
	return string(dom)
}

func TestPageLoadsNothingInABrowser(t *testing.T) {
	if os.Getenv("MQTTAUDIT_TEST_BROWSER") != "1" {
		t.Skip("set MQTTAUDIT_TEST_BROWSER=1 to run it in Chromium")
	}
	var requests atomic.Int32
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer outside.Close()
	image := `<img src="` + outside.URL + `/image">`
	page := written(t, "html", hostile(t, append([]string{
		`"}} body{background:url(` + outside.URL + `/style)}`, `</style>` + image, `</text><image href="` + outside.URL + `/svg"/>`,
	}, hostileNames...)), Style{})
	unguarded := regexp.MustCompile(`<meta http-equiv[^>]*>`).ReplaceAllString(page, "")
	with := func(page, markup string) string { return strings.Replace(page, "</body>", markup+"</body>", 1) }

	const inspect = `<script>onload = () => {
		const wide = [...document.querySelectorAll("html, main, .table")].filter(e => e.scrollWidth > e.clientWidth + 1)
		document.body.dataset.seen = [performance.getEntriesByType("resource").length, "loads", document.scripts.length - 1, "scripts", wide.length, "overflows"].join(" ")
	}</script>`
	seen := regexp.MustCompile(`data-seen="[^"]*"`)
	require.Equal(t, `data-seen="0 loads 0 scripts 0 overflows"`, seen.FindString(browse(t, with(unguarded, inspect))), "escaping alone must be enough")
	require.Empty(t, seen.FindString(browse(t, with(page, image+inspect))), "the content policy alone must be enough")
	require.Zero(t, requests.Load())

	browse(t, with(unguarded, image))
	require.NotZero(t, requests.Load(), "the test must be able to see a load")
}
