package testenv

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// Fate is what a Proxy does with something that a client sends.
type Fate uint8

// The fates.
const (
	Pass      Fate = iota
	CutBefore      // the server never gets it
	CutAfter       // the server gets it and answers, but the client never hears
)

// Proxied returns a URL that reaches the database in plain text, through a proxy that asks judge about all
// that clients send. Calls of judge never overlap.
func (db *DB) Proxied(judge func(sent []byte) Fate) string {
	url := strings.Replace(db.URL, db.Server, Proxy(db.t, db.Server, func(sent []byte) Fate { return judge(db.readable(sent)) }), 1)
	if db.Family == "mysql" || db.Family == "postgresql" {
		url += "&sslmode=disable"
	}
	return url
}

// Proxy returns the address of such a proxy to any server.
func Proxy(t testing.TB, server string, judge func(sent []byte) Fate) string {
	listener := Listen(t)
	var judging sync.Mutex
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, server, func(sent []byte) Fate {
				judging.Lock()
				defer judging.Unlock()
				return judge(sent)
			})
		}
	}()
	return listener.Addr().String()
}

// Listen opens a port on loopback for as long as the test lasts.
func Listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func relay(client net.Conn, address string, judge func([]byte) Fate) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(struct{ io.Writer }{client}, server)
		_ = client.Close()
		close(ended)
	}()
	for buf := make([]byte, 64<<10); ; {
		n, err := client.Read(buf)
		if err != nil {
			return
		}
		switch judge(buf[:n]) {
		case CutBefore:
			return
		case CutAfter:
			_ = client.Close()
			_, _ = server.Write(buf[:n])
			<-ended // its answer fails to be passed on
			return
		}
		if _, err := server.Write(buf[:n]); err != nil {
			return
		}
	}
}
