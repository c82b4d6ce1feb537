package value

import (
	"bytes"
	"net/netip"
)

// ParseAddress reads an IP address as logs spell one: perhaps in brackets, with a port or zone, or mapped into IPv6.
// The result is not valid if the text is none.
func ParseAddress(text []byte) netip.Addr {
	var four [4]byte
	rest := text
	for i := range four { // most are plain IPv4, which this reads with no allocation
		n, length := ScanDigits(rest)
		if length == 0 || n > 255 || i < 3 && (length == len(rest) || rest[length] != '.') {
			break
		}
		if four[i], rest = byte(n), rest[length:]; i < 3 {
			rest = rest[1:]
		} else if len(rest) == 0 || rest[0] == ':' {
			return netip.AddrFrom4(four)
		}
	}
	if inner, bracketed := bytes.CutPrefix(text, []byte("[")); bracketed {
		text, _, _ = bytes.Cut(inner, []byte("]"))
	}
	if bytes.IndexByte(text, ':') < 0 {
		return netip.Addr{}
	}
	address, _ := netip.ParseAddr(string(text))
	return address.WithZone("").Unmap()
}

// ParseNetwork reads a range of addresses such as 10.0.0.0/8, or a single one.
func ParseNetwork(text string) (netip.Prefix, bool) {
	if address := ParseAddress([]byte(text)); address.IsValid() {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(text)
	if network.Addr().Is4In6() && network.Bits() >= 96 {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
	}
	return network.Masked(), err == nil
}
