package standin

import (
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
)

// A wire carries messages, each as one packet or more.
type wire struct {
	net.Conn
	// unread is the rest of a packet of the TLS handshake.
	unread []byte
}

// receive returns a message, and whether it asks for the session to be reset first.
func (w *wire) receive() (kind byte, reset bool, body []byte, err error) {
	for first := true; ; first = false {
		var header [8]byte
		if _, err := io.ReadFull(w.Conn, header[:]); err != nil {
			return 0, false, nil, err
		}
		if !first && header[0] != kind {
			return 0, false, nil, fmt.Errorf("a packet of type %#x came inside a message of type %#x", header[0], kind)
		}
		size := int(binary.BigEndian.Uint16(header[2:])) - len(header)
		kind, reset, body = header[0], reset || header[1]&0x08 != 0, append(body, make([]byte, size)...)
		if _, err := io.ReadFull(w.Conn, body[len(body)-size:]); err != nil || header[1]&0x01 != 0 {
			return kind, reset, body, err
		}
	}
}

func (w *wire) send(kind byte, body []byte) error {
	const most = 512 - 8 // the least that a client can ask for
	var packets []byte
	for last := false; !last; {
		size, status := min(len(body), most), byte(0)
		if last = size == len(body); last {
			status = 0x01
		}
		packets = append(append(binary.BigEndian.AppendUint16(append(packets, kind, status), uint16(size+8)), 0, 0, 1, 0), body[:size]...)
		body = body[size:]
	}
	_, err := w.Write(packets)
	return err
}

// A handshake wraps TLS's first records in packets, and then passes the rest as they are.
type handshake struct {
	*wire
	over bool
}

func (h *handshake) Read(p []byte) (n int, err error) {
	if h.over {
		return h.Conn.Read(p)
	}
	if len(h.unread) == 0 {
		_, _, h.unread, err = h.receive()
	}
	n = copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, err
}

func (h *handshake) Write(p []byte) (int, error) {
	if h.over {
		return h.Conn.Write(p)
	}
	return len(p), h.send(packetPrelogin, p)
}

// greet answers the prelogin, and returns the wire for all that follows. It encrypts only for a client that insists.
func greet(conn net.Conn, certificate tls.Certificate) (*wire, error) {
	const optionEncryption, lastOption, on, notSupported = 1, 0xFF, 1, 2
	w := &wire{Conn: conn}
	_, _, options, err := w.receive()
	if err != nil {
		return nil, err
	}
	answer := byte(notSupported)
	for option := options; option[0] != lastOption; option = option[5:] {
		if option[0] == optionEncryption && options[binary.BigEndian.Uint16(option[1:])]&on != 0 {
			answer = on
		}
	}
	if err := w.send(packetReply, []byte{optionEncryption, 0, 6, 0, 1, lastOption, answer}); err != nil || answer != on {
		return w, err
	}
	h := &handshake{wire: w}
	secure := tls.Server(h, &tls.Config{Certificates: []tls.Certificate{certificate}, MaxVersion: tls.VersionTLS12})
	err = secure.Handshake()
	h.over = true
	return &wire{Conn: secure}, err
}
