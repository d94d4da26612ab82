// Pahosub is the benchmark's peer over WebSocket, which Debian's mosquitto_sub
// lacks: a plain paho.golang subscriber with buffered reads, on the WebSocket
// library that both paho and mqttaudit use.
//
//	pahosub URL COUNT
package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"os"
	"strconv"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/gorilla/websocket"
)

type buffered struct {
	net.Conn
	r *bufio.Reader
}

func (b buffered) Read(p []byte) (int, error) { return b.r.Read(p) }

// messages is the bytes in a WebSocket's messages.
type messages struct {
	net.Conn
	ws      *websocket.Conn
	current io.Reader
}

func (m *messages) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		if m.current == nil {
			_, m.current, err = m.ws.NextReader()
		} else if n, err = m.current.Read(p); errors.Is(err, io.EOF) {
			m.current, err = nil, nil
		}
	}
	return n, err
}

func (m *messages) Write(p []byte) (int, error) {
	return len(p), m.ws.WriteMessage(websocket.BinaryMessage, p)
}

func main() {
	ctx := context.Background()
	left, _ := strconv.Atoi(os.Args[2])
	dialer := websocket.Dialer{Subprotocols: []string{"mqtt"}, ReadBufferSize: 256 << 10}
	ws, _, err := dialer.DialContext(ctx, os.Args[1], nil) //nolint:bodyclose // it is a buffer
	if err != nil {
		log.Fatal(err)
	}
	conn := &messages{Conn: ws.NetConn(), ws: ws}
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
