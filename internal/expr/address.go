package expr

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"

	"logmill/internal/value"
)

type networks []netip.Prefix

func (all networks) contain(address netip.Addr) bool {
	return slices.ContainsFunc(all, func(network netip.Prefix) bool { return network.Contains(address) })
}

// networks returns the arguments from one on, of which there must be some.
func (c *call) networks(from int) (all networks) {
	c.constant(from)
	for _, text := range c.constants(from) {
		network, ok := value.ParseNetwork(text)
		if all = append(all, network); !ok {
			c.fail(fmt.Errorf("%q is not a range of addresses: write one such as 10.0.0.0/8 or 2001:db8::/32", text))
		}
	}
	return all
}

// address gives each address one spelling, and leaves a host's name as it is.
func (c *call) address() *Expr {
	return mapText(c.text(0), func(dst, text []byte) []byte {
		if address := value.ParseAddress(text); address.IsValid() {
			return address.AppendTo(dst)
		}
		return append(dst, text...)
	})
}

func (c *call) inRange() *Expr {
	e, ranges := c.text(0), c.networks(1)
	return condition(func() ConditionFunc {
		of := e.Text()
		return func(r *value.Record) bool { return ranges.contain(value.ParseAddress(of(r))) }
	})
}

// mask gives nothing for a host's name, which would tell who it is.
func (c *call) mask() *Expr {
	e, four, six := c.text(0), c.integer(1, 24, 0, 32), c.integer(2, 48, 0, 128)
	return mapText(e, func(dst, text []byte) []byte {
		address, bits := value.ParseAddress(text), six
		if address.Is4() {
			bits = four
		}
		network, _ := address.Prefix(bits)
		return network.Addr().AppendTo(dst)
	})
}

// realClient goes back through the forwarded addresses for as long as each was given by a trusted proxy.
func (c *call) realClient() *Expr {
	peer, forwarded, proxies := c.text(0), c.text(1), c.networks(2)
	return &Expr{Text: func() TextFunc {
		first, list := peer.Text(), forwarded.Text()
		return func(r *value.Record) []byte {
			client := first(r)
			for rest := list(r); len(rest) > 0 && proxies.contain(value.ParseAddress(client)); {
				comma := bytes.LastIndexByte(rest, ',')
				earlier := bytes.TrimSpace(rest[comma+1:])
				if !value.ParseAddress(earlier).IsValid() {
					break
				}
				client, rest = earlier, rest[:max(comma, 0)]
			}
			return client
		}
	}}
}
