package nats

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"mqttaudit/sysreader/adminapi"
)

type serverInfo struct {
	ID      string `json:"server_id"`
	Version string
	Routes  int
	Gateway struct{ Name string }
}

type connectionRow struct {
	ID    string `json:"mqtt_client"`
	IP    string
	Port  int
	Start time.Time
	User  string `json:"authorized_user"`
	Subs  []struct {
		Subject, SID string
		Msgs         uint64
	} `json:"subscriptions_list_detail"`
}

// consumerRow holds the messages for one QoS 1 or 2 filter. Its name starts with the session's hash.
type consumerRow struct {
	Name    string
	Created time.Time
	Config  struct {
		Filter  string `json:"filter_subject"`
		Deliver string `json:"deliver_subject"`
	}
	Pending    int64 `json:"num_pending"`
	AckPending int64 `json:"num_ack_pending"`
	Bound      bool  `json:"push_bound"`
}

type accountRow struct {
	Streams []struct {
		Name      string
		State     struct{ Messages int }
		Consumers []consumerRow `json:"consumer_detail"`
	} `json:"stream_detail"`
}

type connectionPage struct {
	Total       int
	Connections []connectionRow
}

type accountPage struct {
	Total   int          `json:"accounts"`
	Details []accountRow `json:"account_details"`
}

func recognise(ctx context.Context, c *adminapi.Client) (string, error) {
	varz, err := getServerInfo(ctx, c)
	return varz.Version, err
}

func getServerInfo(ctx context.Context, c *adminapi.Client) (varz serverInfo, err error) {
	err = c.Get(ctx, "/varz", &varz)
	if err == nil && varz.ID == "" {
		err = adminapi.ErrNotAPI
	}
	return varz, err
}

// nextPage is the path of the next page, if the rows so far fall short of the total.
func nextPage(path string, before, now, total int) string {
	if now == 0 || before+now >= total {
		return ""
	}
	return fmt.Sprintf("%s&offset=%d", path, before+now)
}

// getConnections returns those that speak MQTT.
func getConnections(ctx context.Context, c *adminapi.Client, path string) ([]connectionRow, error) {
	rows, err := adminapi.GetPages(ctx, c, path, func(p *connectionPage, _, rows int) ([]connectionRow, string) {
		return p.Connections, nextPage(path, rows, len(p.Connections), p.Total)
	})
	return slices.DeleteFunc(rows, func(row connectionRow) bool { return row.ID == "" }), err
}

// getConsumers returns the consumers by session hash, and how many sessions are stored.
func getConsumers(ctx context.Context, c *adminapi.Client) (consumers map[string][]consumerRow, stored int, err error) {
	const path = "/jsz?accounts=true&consumers=true&config=true"
	accounts, err := adminapi.GetPages(ctx, c, path, func(p *accountPage, _, rows int) ([]accountRow, string) {
		return p.Details, nextPage(path, rows, len(p.Details), p.Total)
	})
	consumers = map[string][]consumerRow{}
	for _, account := range accounts {
		for _, stream := range account.Streams {
			if stream.Name == "$MQTT_sess" {
				stored += stream.State.Messages
			}
			for _, consumer := range stream.Consumers {
				subject, ok := strings.CutPrefix(consumer.Config.Filter, "$MQTT.msgs.")
				if hash, _, named := strings.Cut(consumer.Name, "_"); ok && named && stream.Name == "$MQTT_msgs" {
					consumer.Config.Filter = subject
					consumers[hash] = append(consumers[hash], consumer)
				}
			}
		}
	}
	return consumers, stored, err
}
