package serve

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"mqttaudit/internal/show"
)

// label makes a name valid and short. A name that it changes gets a checksum,
// because two series with the same labels would fail the whole scrape.
func label(name string) string {
	text := show.Text(name)
	if text == name && len(text) <= maxLabel && !strings.Contains(text, "…") {
		return text
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s…%x", cut(text, maxLabel), sum[:8])
}

func cut(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
