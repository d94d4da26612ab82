// Package policy reads and edits the policy file: what a site has decided.
package policy

import (
	"time"
)

// Policy is what a site has decided.
type Policy struct {
	Site        string          `yaml:"site"`
	Settings    Settings        `yaml:",inline"`
	Clients     []ClientEntry   `yaml:"clients"`
	ClientsFile string          `yaml:"clients_file"`
	Wildcards   []WildcardEntry `yaml:"wildcards"`
	Expect      []Expectation   `yaml:"expect"`
	Categories  Categories      `yaml:"categories"`
	Limits      Limits          `yaml:"limits"`
	Rules       Levels          `yaml:"rules"`

	// File is its name and SHA256 its checksum, if it came from a file.
	File   string `yaml:"-"`
	SHA256 string `yaml:"-"`

	layout      map[string]listLayout // of the file, by key
	clients     Patterns[namesakes]
	grantees    Patterns[grantees]
	words       map[string]Category
	longestWord int
}

// Limits is the rules' thresholds.
type Limits struct {
	LongLived        Duration `yaml:"long_lived"`
	BroadShare       float64  `yaml:"broad_share"`
	BroadTopics      int      `yaml:"broad_topics"`
	OutdrawMargin    float64  `yaml:"outdraw_margin"`
	DashboardRate    float64  `yaml:"dashboard_rate"`
	BusyRate         float64  `yaml:"busy_rate"`
	ReplayedMessages int      `yaml:"replayed_messages"`
	Queued           int      `yaml:"queued"`
	Abandoned        Duration `yaml:"abandoned"`
	Reorder          Duration `yaml:"reorder"`
	LongTopic        int      `yaml:"long_topic"`
}

var defaultLimits = Limits{
	LongLived:        Duration(24 * time.Hour),
	BroadShare:       0.5,
	BroadTopics:      100,
	OutdrawMargin:    0.05,
	DashboardRate:    50,
	BusyRate:         100,
	ReplayedMessages: 3,
	Queued:           100,
	Abandoned:        Duration(24 * time.Hour),
	Reorder:          Duration(2 * time.Second),
	LongTopic:        40,
}

// New returns the policy of a site that has no file.
func New() *Policy {
	p := &Policy{Limits: defaultLimits}
	p.index()
	return p
}

func (p *Policy) index() {
	p.words = p.Categories.words()
	for word := range p.words {
		p.longestWord = max(p.longestWord, len(word))
	}
	p.indexClients()
	p.indexApprovals()
}
