package logformat

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// extract stores a variable's text, and its parts, in the Record.
func (p *Parser) extract(s *step, text []byte) {
	if len(text) == 1 && text[0] == '-' || s.shape == user && string(text) == `""` {
		text = nil
	} else if bytes.IndexByte(text, '\\') >= 0 && !p.format.verbatim {
		start := len(p.unescaped)
		p.unescaped = AppendUnescaped(p.unescaped, text)
		text = p.unescaped[start:]
	}
	slots := p.Record.Text[s.slot:]
	slots[0] = text
	switch s.shape { // in the order of partNames
	case request:
		slots[1], slots[3], slots[2] = splitRequest(text)
		slots[4], slots[5] = splitTarget(slots[3])
	case target:
		slots[1], slots[2] = splitTarget(text)
	case query:
		slots[0] = bytes.TrimPrefix(text, []byte("?"))
	}
}

func splitTarget(target []byte) (path, query []byte) {
	if i := bytes.IndexByte(target, '?'); i >= 0 {
		return target[:i], target[i+1:]
	}
	return target, nil
}

// splitRequest takes a request line apart. What is not one, such as a TLS handshake, has no parts.
func splitRequest(line []byte) (method, target, protocol []byte) {
	const get, usual = "GET /", " HTTP/1.1"
	if end := len(line) - len(usual); end >= len(get) && string(line[:len(get)]) == get &&
		string(line[end:len(line)-1]) == usual[:len(usual)-1] && line[end-1] != ' ' {
		return line[:3], line[4:end], line[end+1:]
	}
	n := lettersLen(line)
	if n == 0 || n == len(line) || line[n] != ' ' {
		return nil, nil, nil
	}
	method, target = line[:n], trimSpaces(line[n:])
	if last := bytes.LastIndexByte(target, ' ') + 1; isProtocol(target[last:]) {
		target, protocol = trimSpaces(target[:last]), target[last:]
	}
	if len(target) == 0 || protocol == nil && target[0] != '/' {
		return nil, nil, nil
	}
	return method, target, protocol
}

func trimSpaces(text []byte) []byte { return bytes.Trim(text, " ") }

// lettersLen returns the length of the word that text starts with: letters, then also hyphens and underscores.
func lettersLen(text []byte) int {
	for i, c := range text {
		if (c|0x20)-'a' >= 26 && (i == 0 || c != '-' && c != '_') {
			return i
		}
	}
	return len(text)
}

// isProtocol reports whether word looks like HTTP/1.1 or HTTP/2.
func isProtocol(word []byte) bool {
	n := lettersLen(word)
	version := word[min(n+1, len(word)):]
	return n >= 3 && len(version) > 0 && word[n] == '/' && version[0]-'0' <= 9 &&
		(len(version) == 1 || len(version) == 3 && version[1] == '.' && version[2]-'0' <= 9)
}

// AppendUnescaped undoes the escapes of Apache, of nginx and of JSON.
// They never conflict, because each escapes the backslash itself.
func AppendUnescaped(dst, text []byte) []byte {
	const letters, meanings = `"\/bfnrtv`, "\"\\/\b\f\n\r\t\v"
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || i+1 == len(text) {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i]...), text[i+1:]
		var code, low [2]byte
		switch at := strings.IndexByte(letters, text[0]); {
		case at >= 0:
			dst, text = append(dst, meanings[at]), text[1:]
		case text[0] == 'x' && decodeHex(code[:1], text[1:]):
			dst, text = append(dst, code[0]), text[3:]
		case text[0] == 'u' && decodeHex(code[:], text[1:]) && code[0]&0xF8 != 0xD8:
			dst, text = utf8.AppendRune(dst, rune(code[0])<<8|rune(code[1])), text[5:]
		case text[0] == 'u' && decodeHex(code[:], text[1:]) && bytes.HasPrefix(text[5:], []byte(`\u`)) && decodeHex(low[:], text[7:]) && code[0] < 0xDC && low[0]&0xFC == 0xDC:
			dst, text = utf8.AppendRune(dst, utf16.DecodeRune(rune(code[0])<<8|rune(code[1]), rune(low[0])<<8|rune(low[1]))), text[11:]
		default:
			dst = append(dst, '\\')
		}
	}
}

// decodeHex fills dst from the digits that text starts with.
func decodeHex(dst, text []byte) bool {
	if len(text) < 2*len(dst) {
		return false
	}
	_, err := hex.Decode(dst, text[:2*len(dst)])
	return err == nil
}
