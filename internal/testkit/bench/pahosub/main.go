// Pahosub is the benchmark's peer over WebSocket, which Debian's mosquitto_sub
// lacks: a plain paho.golang subscriber with buffered reads.
//
//	pahosub URL COUNT
package main

import (
	"bufio"
	"context"
	"log"
	"net"
	"os"
	"strconv"

	"github.com/coder/websocket"
	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

type buffered struct {
	net.Conn
	r *bufio.Reader
}

func (b buffered) Read(p []byte) (int, error) { return b.r.Read(p) }

func main() {
	ctx := context.Background()
	left, _ := strconv.Atoi(os.Args[2])
	ws, _, err := websocket.Dial(ctx, os.Args[1], &websocket.DialOptions{Subprotocols: []string{"mqtt"}}) //nolint:bodyclose // Dial closes it
	if err != nil {
		log.Fatal(err)
	}
	conn := websocket.NetConn(ctx, ws, websocket.MessageBinary)
	c := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(buffered{conn, bufio.NewReaderSize(conn, 256<<10)})})
	c.AddOnPublishReceived(func(paho.PublishReceived) (bool, error) {
		left--
		if left == 0 {
			os.Exit(0)
		}
		return true, nil
	})
	_, err = c.Connect(ctx, &paho.Connect{ClientID: "peer", CleanStart: true})
	if err == nil {
		_, err = c.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: "site/#"}}})
	}
	if err == nil {
		<-c.Done()
	}
	log.Fatalf("%d messages short: %v", left, err)
}
