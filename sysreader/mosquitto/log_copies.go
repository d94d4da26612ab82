package mosquitto

import (
	"hash/maphash"
	"strings"
	"time"
)

// maxUncopied is how many lines a copy may lag by. Standard output waits in a buffer, so its lines come in blocks.
const maxUncopied = 4096

// copies finds the second of each line, in a log that two `log_dest` lead to.
type copies struct {
	doubled bool
	// uncopied counts the lines that wait for a copy. Until the log is known to be
	// doubled, they are kept only for the first lines since the log's or the broker's start.
	uncopied map[uint64]int
	lines    int
	// unrepeatable is the line before, if the broker never writes that one twice in a row.
	unrepeatable uint64
	latest       int64 // the second of the line before
}

var lineSeed = maphash.MakeSeed()

func isUnrepeatable(text string) bool {
	return strings.HasPrefix(text, "New client connected ") || strings.HasPrefix(text, "mosquitto version ") ||
		strings.HasPrefix(text, "Received SUBSCRIBE ") || strings.HasPrefix(text, "Received PINGREQ ")
}

// isCopy takes a line, and the same without its timestamp.
func (l *fileReader) isCopy(at time.Time, line, text string) bool {
	c := &l.copies
	late := at.Unix() < c.latest
	c.latest = at.Unix()
	previous := c.unrepeatable
	c.unrepeatable = 0
	telling := !l.lookalikes && isUnrepeatable(text)
	if telling && text[0] == 'm' {
		c.lines = 0
	}
	c.lines++
	watching := c.doubled || c.lines < maxUncopied
	if !watching && !telling {
		return false
	}
	sum := maphash.String(lineSeed, line)
	if telling {
		c.unrepeatable = sum
	}
	waiting := watching && c.uncopied[sum] > 0
	switch {
	case c.doubled && waiting:
	case !c.doubled && telling && (sum == previous || waiting) && l.provesDoubling(text, sum == previous, late):
		c.doubled = true
		if sum == previous { // the lines so far have had their copies
			clear(c.uncopied)
		}
	default:
		if watching {
			c.await(sum)
		}
		return false
	}
	c.uncopied[sum]--
	if c.uncopied[sum] <= 0 {
		delete(c.uncopied, sum)
	}
	return true
}

func (c *copies) await(sum uint64) {
	if c.uncopied == nil || len(c.uncopied) >= maxUncopied { // the copies have stopped
		c.uncopied, c.doubled = map[uint64]int{}, false
	}
	c.uncopied[sum]++
}

// provesDoubling takes a line that has come before. A connect can come again, but not from a port that is still in use.
func (l *fileReader) provesDoubling(text string, inARow, late bool) bool {
	n := parseNotice(text)
	if n.kind != connected {
		return inARow || late && n.kind == starting
	}
	address := n.client.Address
	if !strings.Contains(address, ":") || strings.HasSuffix(address, ":0") {
		return false
	}
	c := l.source.Connection(n.client.ID)
	return inARow || l.stamps.Width > 0 && l.takeovers.pending == "" && c.Online && c.Address == address && strings.Count(address, ":") == 1
}
