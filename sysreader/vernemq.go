package sysreader

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"mqttaudit/internal/evidence"
	"mqttaudit/internal/model"
	"mqttaudit/internal/show"
)

const vernePassAPI = "Create a key with `vmq-admin api-key create`, put it in MQTTAUDIT_API_PASSWORD, and pass --api http://HOST:8888."

var verneMQ = &product{
	name: "vernemq",
	advice: model.Advice{
		Subscriptions: vernePassAPI,
		Clients:       vernePassAPI,
		Refusals:      "Pass VerneMQ's console.log with --log FILE, which names the client but not the filter, or capture the clients' connects with --sniff IFACE or --pcap FILE.",
		Access:        "At the end of vmq.acl, add the lines `user <login:bare>` and `topic read <filter:bare>`. One denied filter fails every filter in its SUBSCRIBE.",
	},
}

func init() {
	verneMQ.topics = verneTopics
	verneMQ.log = denialLog{verneCut, verneDenial}.reader(verneMQ)
	// A key can run any admin command by GET, so these paths are fixed.
	verneMQ.api = &adminAPI{
		root: "/api/v1", keyAsUser: true, recognise: verneRecognise, lister: stateless(verneList),
		login: "VerneMQ takes an API key as the password, with no user name.",
	}
	register(verneMQ)
}

// verneTopics reads $SYS/NODE/, which has only totals.
func verneTopics(s *Sys) func(message) bool {
	countRefusals := s.refusalCounters()
	return func(m message) bool {
		rest, ok := strings.CutPrefix(m.topic, "$SYS/")
		node, name, _ := strings.Cut(rest, "/")
		if ok && strings.Contains(node, "@") && (name == "mqtt/subscribe/error" || name == "mqtt/subscribe/auth/error") {
			verneMQ.identify(s.store, "")
			countRefusals(m)
		}
		return false
	}
}

var (
	verneCutStamp = cutStamp(`(\d{4}-\d\d-\d\d[T ]\S+) \[[a-z]+\] `, time.RFC3339, time.DateTime)
	// The client is an Erlang term: {Mountpoint,<<"ID">>}.
	verneDenied = regexp.MustCompile(`can't authorize SUBSCRIBE from v\d client \{.*?,\s*<<"(.*)"(?:/utf8)?>>\} from `)
)

// verneCut goes by the module names, as other Erlang brokers start their lines alike.
func verneCut(line string) (time.Time, string, bool) {
	if !strings.Contains(line, "vmq_") && !strings.Contains(line, "can't authorize SUBSCRIBE") {
		return time.Time{}, "", false
	}
	return verneCutStamp(line)
}

func verneDenial(_ *evidence.Source, text string) (client, filter, login string) {
	if m := verneDenied.FindStringSubmatch(text); m != nil {
		return m[1], model.FilterNotLogged, ""
	}
	return "", "", ""
}

// verneLimit is the most rows asked for. There is no paging, and the default is 100.
const verneLimit = 400_000

type verneRow struct {
	ID        string        `json:"client_id"`
	Plugin    loose[bool]   `json:"is_plugin"`
	Online    *bool         `json:"is_online"`
	Clean     loose[*bool]  `json:"clean_session"`
	User      loose[string] `json:"user"`
	Host      string        `json:"peer_host"`
	Port      int           `json:"peer_port"`
	Level     int           `json:"protocol"`
	StartedAt loose[int64]  `json:"session_started_at"`
	Stored    *int64        `json:"offline_messages"`
	Waiting   int64         `json:"online_messages"`
	Topic     string        `json:"topic"`
	QoS       loose[*int]   `json:"qos"`
	RAP       *bool         `json:"rap"`
	NoLocal   bool          `json:"no_local"`
}

// verneRows lets a session take 2 s: one slower than the row timeout is silently left out.
func verneRows(ctx context.Context, c *apiClient, limit int, columns ...string) ([]verneRow, error) {
	path := fmt.Sprintf("/session/show?--%s&--limit=%d&--rowtimeout=2000", strings.Join(columns, "&--"), limit)
	return getRows(ctx, c, path, func(r *struct{ Table []verneRow }) []verneRow { return r.Table })
}

func verneRecognise(ctx context.Context, c *apiClient) (string, error) {
	_, err := verneRows(ctx, c, 1, "client_id")
	return "", err
}

func verneList(ctx context.Context, c *apiClient) (*apiListing, error) {
	// Subscriptions come from the registry, so this query waits for no busy session.
	subs, err := verneRows(ctx, c, verneLimit, "client_id", "topic", "qos", "rap", "no_local")
	if err != nil {
		return nil, err
	}
	clients, err := verneRows(ctx, c, verneLimit,
		"client_id", "is_plugin", "is_online", "clean_session", "user", "peer_host", "peer_port", "protocol", "session_started_at", "offline_messages", "online_messages")
	if err != nil {
		return nil, err
	}
	l := &apiListing{}
	if max(len(subs), len(clients)) >= verneLimit {
		l.cut("VerneMQ's API has no paging, and the rows after the first %s are missing.", show.Count(verneLimit))
	}
	plugins := map[string]bool{} // they subscribe inside the broker
	for _, row := range clients {
		if plugins[row.ID] = row.Plugin.value; row.Plugin.value || row.ID == "" {
			continue
		}
		client := evidence.Client{
			ID: row.ID, Address: peerAddress(row.Host, row.Port), User: row.User.value, Protocol: protocolOfLevel(row.Level), Bridge: row.Level > 0x80,
			Connected: row.Online, Since: fromMillis(row.StartedAt.value),
		}
		if row.Stored != nil {
			client.Queued = new(*row.Stored + row.Waiting)
		}
		if clean := row.Clean.value; clean != nil {
			client.Persistent = new(!*clean)
		}
		l.Clients = append(l.Clients, client)
	}
	for _, row := range subs {
		if row.ID == "" || row.Topic == "" || plugins[row.ID] {
			continue
		}
		sub := evidence.Subscription{Client: row.ID, Filter: row.Topic, QoS: grantedQoS(row.QoS.value)}
		if row.RAP != nil {
			sub.Options = &model.Options{NoLocal: row.NoLocal, RetainAsPublished: *row.RAP}
		}
		l.Subscriptions = append(l.Subscriptions, sub)
	}
	return l, nil
}
