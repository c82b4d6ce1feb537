package jobspec

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"time"
)

func (j *Job) readCollect(n *node) error {
	c := &j.Collect
	c.Roll = 3 * time.Second
	return cmp.Or(
		n.allow("listen", "roll", "spool"),
		n.get("listen").readEach(func(text string) error {
			address, err := ParseListener(text)
			c.Listen = append(c.Listen, address)
			return err
		}),
		n.get("roll").readDuration(&c.Roll, 10*time.Millisecond),
		j.readPath(n.get("spool"), &c.Spool),
	)
}

// ParseListener reads an address to listen on. Without a host, it is on loopback.
func ParseListener(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err == nil {
		_, err = strconv.ParseUint(address.Port(), 10, 16)
	}
	if err != nil || address.Scheme != "tcp" && address.Scheme != "http" || address.User != nil {
		return nil, errors.New("write an address such as tcp://127.0.0.1:5140 or http://127.0.0.1:8514")
	}
	return &url.URL{Scheme: address.Scheme, Host: net.JoinHostPort(cmp.Or(address.Hostname(), "127.0.0.1"), address.Port())}, nil
}

// Collects reports whether the job says how its lines are collected.
func (j *Job) Collects() bool { return j.document.get("collect").kind != null }
