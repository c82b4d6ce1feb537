package value

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"logmill/internal/proptest"
)

func TestKeyText(t *testing.T) {
	for raw, want := range map[string]string{
		"":             "-",
		"/café/🚲":      "/café/🚲",
		"/caf\xe9":     `/caf\xE9`,
		"/long\x00nul": `/long\x00nul`,
		"a b  ":        `a b \x20`,
		"\ufffd":       "\ufffd",
		// Stored keys end in these digests, so they must never change.
		"/catalogue/footwear/running-shoes/red":  "/catalogue/foot~638a34774b5a111f",
		"/catalogue/footwear/running-shoes/blue": "/catalogue/foot~a30c7a7409657b4e",
		strings.Repeat("é", 32):                  strings.Repeat("é", 32),
	} {
		if got := string(AppendKeyText([]byte("x"), []byte(raw), 32)); got != "x"+want {
			t.Errorf("%q becomes %q, want %q", raw, got[1:], want)
		}
	}
}

func TestKeyTextIsSafeAndStaysDistinct(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(MinWidth, 60).Draw(t, "width")
		raw := append([]byte(rapid.StringN(0, 70, -1).Draw(t, "text")), rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "bytes")...)
		key := AppendKeyText(nil, raw, width)
		if !utf8.Valid(key) || utf8.RuneCount(key) > width || len(key) == 0 || bytes.IndexByte(key, 0) >= 0 || key[len(key)-1] == ' ' {
			t.Fatalf("%q is not a safe key", key)
		}
		if again := AppendKeyText(nil, key, width); !bytes.Equal(again, key) {
			t.Fatalf("%q changes again, to %q", key, again)
		}
		if longer := AppendKeyText(nil, append(raw, 'z'), width); bytes.Equal(longer, key) {
			t.Fatalf("%q stands for two values", key)
		}
	})
}

func TestNumberText(t *testing.T) {
	for _, c := range []struct {
		typ  Type
		n    int64
		text string
	}{
		{Integer, math.MaxInt64, "9223372036854775807"},
		{Integer, -1, "-1"},
		{Type{Kind: Decimal, Scale: 6}, 1_000_050, "1.000050"},
		{Type{Kind: Decimal, Scale: 6}, -5, "-0.000005"},
		{Type{Kind: Timestamp}, 1_796_115_600e6, "2026-12-01 09:00:00"},
		{Type{Kind: Timestamp, Scale: 3}, -1000, "1969-12-31 23:59:59.999"},
		{Type{Kind: Date}, -1, "1969-12-31"},
	} {
		text := c.typ.AppendNumber(nil, c.n)
		if n, ok := c.typ.ParseNumber(text); string(text) != c.text || !ok || n != c.n {
			t.Errorf("%d is written %s and read as %d, want %s", c.n, text, n, c.text)
		}
	}
}

func TestScanDigitsAgreesWithStrconv(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		digits := rapid.StringMatching(`([1-9][0-9]{0,21})?`).Draw(t, "digits")
		text := digits + rapid.SampledFrom([]string{"", " 1234567", "/", ":9999999", "\xff\xfa12345678"}).Draw(t, "rest")
		want, err := strconv.ParseInt(digits, 10, 64)
		if n, length := ScanDigits([]byte(text)); err == nil && (n != want || length != len(digits)) || err != nil && length != 0 {
			t.Fatalf("%q gives %d, of length %d", text, n, length)
		}
	})
}

func TestOrderedSortsAsNumbersDo(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		a, b := rapid.Int64().Draw(t, "a"), rapid.Int64().Draw(t, "b")
		if bytes.Compare(AppendOrdered(nil, a), AppendOrdered(nil, b)) != cmp.Compare(a, b) || Ordered(AppendOrdered(nil, a)) != a {
			t.Fatal("the order or the value is lost")
		}
	})
}
