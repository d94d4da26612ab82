package report

import (
	"bufio"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

var registerColumns = []string{
	"client", "filter", "qos", "owner", "purpose", "approval", "expires", "max_rate", "held_since_utc", "held_since_basis",
	"rate", "rate_basis", "peak_rate", "share", "peak_basis", "role", "state", "note", "register_complete", "delivered_rate",
}

// registerCSV writes the whole wildcard register. An unknown figure is an empty cell.
func registerCSV(w io.Writer, r *model.Result, _ Style) error {
	return writeCSV(w, func(row func(...string)) {
		row(registerColumns...)
		for sub := range heldWildcards(r) {
			row(registerRow(r, sub)...)
		}
	})
}

func writeCSV(w io.Writer, fill func(row func(cells ...string))) error {
	buffered := bufio.NewWriter(w)
	_, _ = buffered.WriteString("\ufeff") // without it, Excel reads the local code page
	out := csv.NewWriter(buffered)
	out.UseCRLF = true
	fill(func(cells ...string) { _ = out.Write(cells) }) // Error reports a failed write
	out.Flush()
	if err := out.Error(); err != nil {
		return err
	}
	return buffered.Flush()
}

// registerRow follows registerColumns.
func registerRow(r *model.Result, sub *model.Subscription) []string {
	var qos, expires, limit, peak, clientRole, state string
	a := new(model.Approval)
	approval := "none"
	since := "or-earlier"
	if sub.Approved() {
		a = sub.Approval
		approval = "valid"
	} else if sub.Approval != nil {
		a = sub.Approval
		approval = sub.Approval.Fault
	}
	if !a.Expires.IsZero() {
		expires = a.Expires.Format(time.DateOnly)
	}
	if a.MaxRate > 0 {
		limit = csvNumber(&a.MaxRate)
	}
	if sub.QoS != nil {
		qos = sub.QoSLabel()
	}
	if sub.SinceExact {
		since = "exact"
	}
	if sub.Load != nil {
		peak = csvNumber(&sub.Load.PeakRate)
	}
	if c := r.Client(sub.Client); c != nil {
		clientRole = role(c)
		state = c.State()
	}
	return []string{
		csvText(sub.Client), csvText(sub.Filter), qos, csvText(a.Owner), csvText(a.Purpose), csvText(approval), expires, limit,
		sub.Since.UTC().Format(time.DateTime), since, csvNumber(sub.Rate), csvText(string(sub.Basis)), peak, csvNumber(sub.Share),
		csvText(string(loadBasis(r, sub))), csvText(clientRole), state, csvText(caveats(sub)), strconv.FormatBool(r.Coverage.Subscriptions.Complete),
		csvNumber(sub.DeliveredRate),
	}
}

func csvNumber(x *float64) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(math.Round(*x*1e6)/1e6, 'f', -1, 64)
}

// Where lists are separated by semicolons, Excel starts a new cell at each one.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[-=+@－＝＋＠])`)

// csvText keeps a spreadsheet from running text as a formula, or from rounding
// an ID such as 007 or an IMEI as a number or date.
func csvText(text string) string {
	text = show.Text(text)
	if strings.ContainsAny(text, "-=+@－＝＋＠") {
		text = formulaStart.ReplaceAllString(text, "$1'$2")
	}
	if text != "" && text[0] >= '0' && text[0] <= '9' && strings.Trim(text, "0123456789.,:/-+eE% ") == "" {
		return "'" + text
	}
	return text
}
