//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// fleet is a site of devices, each with one wildcard and one topic under it.
type fleet struct {
	clients int
	// held is the age of every wildcard. Past a day, each client has a finding.
	held time.Duration
	// How many wildcards its policy approves, and how many clients it gives an owner.
	approved, owned int
}

var (
	plainFleet  = fleet{clients: 100_000, held: time.Hour}
	faultyFleet = fleet{clients: 100_000, held: 48 * time.Hour}
)

func deviceID(i int) string     { return fmt.Sprintf("dev-%07d", i) }
func deviceBranch(i int) string { return fmt.Sprintf("site/area%d/%s", i%50, deviceID(i)) }
func deviceFilter(i int) string { return deviceBranch(i) + "/#" }
func deviceTopic(i int) string  { return deviceBranch(i) + "/state" }

// write makes the fleet's log, and a capture with a message on each topic. It returns the flags that name them.
func (f fleet) write(b *bench) (evidence []string, err error) {
	log, pcap := b.path("fleet.log"), b.path("fleet.pcap")
	err = errors.Join(writeFile(log, f.printLog), writeCapture(pcap, 2*f.clients, deviceTopic))
	return []string{"--log", log, "--pcap", pcap}, err
}

func (f fleet) printLog(w io.Writer) {
	at := time.Now().Add(-f.held).Unix()
	for i := range f.clients {
		_, _ = fmt.Fprintf(w, "%d: New client connected from 10.0.%d.1:%d as %s (p2, c1, k60).\n", at, i>>14, 1024+i&0x3FFF, deviceID(i))
		_, _ = fmt.Fprintf(w, "%d: %s 1 %s\n", at, deviceID(i), deviceFilter(i))
	}
}

// writeFile holds none of the text, as the benchmark's own peak of memory would count as that of each program it starts.
func writeFile(path string, text func(io.Writer)) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	text(out)
	return errors.Join(out.Flush(), f.Close())
}

// checkFile fails unless a saved result has the whole fleet.
func (f fleet) checkFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.check(file)
}

// census is what a result has of a fleet.
type census struct{ clients, measured, messages, topics, unowned, approved, owned int }

// check reads a result's JSON a piece at a time, and fails unless it has the whole fleet.
func (f fleet) check(result io.Reader) error {
	want := census{clients: f.clients, measured: f.clients, messages: f.clients, topics: f.clients, approved: f.approved, owned: f.owned}
	if f.held > 24*time.Hour {
		want.unowned = f.clients
	}
	var got census
	d := json.NewDecoder(result)
	_, err := d.Token()
	for err == nil && d.More() {
		err = got.readField(d)
	}
	if err == nil && got != want {
		err = fmt.Errorf("the result has %+v, not %+v", got, want)
	}
	return err
}

func (c *census) readField(d *json.Decoder) error {
	key, err := d.Token()
	if err != nil {
		return err
	}
	switch key {
	case "totals":
		var totals struct{ Messages, Topics int }
		err = d.Decode(&totals)
		c.messages, c.topics = totals.Messages, totals.Topics
		return err
	case "clients", "subscriptions", "findings":
		_, err = d.Token()
		for err == nil && d.More() {
			var it item
			err = d.Decode(&it)
			c.add(it)
		}
		_, end := d.Token()
		return errors.Join(err, end)
	}
	return d.Decode(new(json.RawMessage))
}

// item is a client, a subscription or a finding.
type item struct {
	ID, Rule, Owner string
	Approval        *struct{}
	Self            bool
	Inferred        bool
	Load            struct{ Messages int }
}

func (c *census) add(it item) {
	switch {
	case it.Self:
	case it.ID != "":
		c.clients++
		if it.Owner != "" {
			c.owned++
		}
	case it.Rule == "unowned-wildcard":
		c.unowned++
	case !it.Inferred && it.Load.Messages == 1:
		c.measured++
		if it.Approval != nil {
			c.approved++
		}
	}
}
