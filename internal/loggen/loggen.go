// Package loggen makes up logs, for tests and benchmarks. The same Config always gives the same lines.
package loggen

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"
)

// Config shapes a log in the vhost_combined format.
type Config struct {
	Seed  uint64
	Lines int
	// Sites and Paths are how many there are of each. A few get most of the traffic.
	Sites, Paths int
	// Clients, if set, is how many addresses, or users, there are. Accounts is for events.
	Clients, Accounts int
	// Skewed gives the first site nine tenths of the lines, and the others equal shares.
	Skewed bool
	// Timed ends each line with the seconds that it took.
	Timed bool
	// Start and Span place the lines in time, in order but for a few seconds' jitter.
	Start time.Time
	Span  time.Duration
	// Awkward mixes in escapes, bad requests, long keys, blank lines and junk.
	Awkward bool
}

var (
	sections = []string{"products", "blog/posts", "static/img", "api/v2/orders", "docs/reference", "u"}
	statuses = []int{200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 304, 304, 404, 500}
	agents   = []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148",
		"Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
		"Mozilla/5.0 (compatible; ExampleBot/2.1; +https://bot.example/about)",
		"curl/8.11.0",
	}
	awkwardRequests = []string{
		`-`, ``, `\x16\x03\x01\x00\xA1\x01 \x00\x9D`, `GET /health HTTP/1.1`, `GET /alive`, `GET /Menu HTTP/1.1`, `GET /menu HTTP/1.1`,
		`GET /annual report.pdf?v=2 HTTP/1.1`, `GET /caf\xE9 HTTP/1.1`, `GET /caf\xC3\xA9 HTTP/1.1`, `GET /\xF0\x9F\x9A\xB2 HTTP/2.0`,
		`GET /tab\there\nline\\ HTTP/1.1`, `GET /it's\"; DROP TABLE t; -- HTTP/1.0`, `GET /nul\x00 HTTP/1.1`, `GET /space ?q HTTP/1.1`,
		`GET \\N HTTP/1.1`, `GET null HTTP/1.1`, `CONNECT example.net:443 HTTP/1.1`,
		fmt.Sprintf("GET /%0300d HTTP/1.1", 1), fmt.Sprintf("GET /%0300d HTTP/1.1", 2),
	}
)

// Write writes the log.
func Write(to io.Writer, c Config) error {
	w := bufio.NewWriterSize(to, 1<<20)
	random := rand.New(rand.NewPCG(c.Seed, 0))
	sites, paths := rand.NewZipf(random, 1.3, 1, uint64(c.Sites-1)), rand.NewZipf(random, 1.1, 4, uint64(c.Paths-1))
	for i := range c.Lines {
		at := c.Start.Add(c.Span/time.Duration(c.Lines)*time.Duration(i) + time.Duration(random.IntN(3))*time.Second)
		site, path, status := sites.Uint64(), paths.Uint64(), statuses[random.IntN(len(statuses))]
		if c.Skewed {
			site = uint64(max(0, random.IntN(10*(c.Sites-1))-9*(c.Sites-1)+1))
		}
		target, method, size, referer := fmt.Sprintf("/%s/item-%d", sections[path%6], path*7919%1_000_003), "GET", "-", "-"
		switch n := random.IntN(100); {
		case n < 2:
			target = "/health"
		case n < 8:
			method = "POST"
		case n < 30:
			target += fmt.Sprintf("?page=%d&ref=mail", random.IntN(50))
		}
		if status != 304 {
			size = fmt.Sprint(random.IntN(1 << (8 + random.IntN(10))))
		}
		if random.IntN(3) > 0 {
			referer = fmt.Sprintf("https://www.site%d.example/%s/", site, sections[random.IntN(len(sections))])
		}
		request := method + " " + target + " HTTP/1.1"
		if c.Awkward {
			switch n := random.IntN(200); {
			case n < 2:
				_, _ = fmt.Fprintln(w, []string{"", "not a log line"}[n])
				continue
			case n < 20:
				request = awkwardRequests[random.IntN(len(awkwardRequests))]
			}
		}
		client := fmt.Sprint([]string{"192.0.2.", "198.51.100.", "203.0.113."}[random.IntN(3)], random.IntN(256))
		if c.Clients > 0 {
			n := random.IntN(c.Clients)
			client = fmt.Sprintf("10.%d.%d.%d", n>>16, n>>8&255, n&255)
		}
		_, _ = fmt.Fprintf(w, `www.site%d.example:443 %s - - [%s] "%s" %d %s "%s" "%s"`,
			site, client, at.Format("02/Jan/2006:15:04:05 -0700"), request, status, size, referer, agents[random.IntN(len(agents))])
		if c.Timed {
			_, _ = fmt.Fprintf(w, " %.3f", seconds(random))
		}
		_ = w.WriteByte('\n')
	}
	return w.Flush()
}

func seconds(random *rand.Rand) float64 { return math.Exp(random.NormFloat64()*1.3 - 2) }

// WriteEvents writes calls of an API as JSON lines.
func WriteEvents(to io.Writer, c Config) error {
	w := bufio.NewWriterSize(to, 1<<20)
	random := rand.New(rand.NewPCG(c.Seed, 0))
	accounts, paths := rand.NewZipf(random, 1.1, 4, uint64(c.Accounts-1)), rand.NewZipf(random, 1.1, 4, uint64(c.Paths-1))
	for i := range c.Lines {
		at := c.Start.Add(c.Span/time.Duration(c.Lines)*time.Duration(i) + time.Duration(random.IntN(3000))*time.Millisecond)
		account, path := accounts.Uint64()+1, paths.Uint64()
		_, _ = fmt.Fprintf(w, `{"ts":%q,"id":"%016x","account":{"id":%d,"region":%q},"user":"user-%d","route":"/%s/op-%d","status":%d,"amount":%d.%02d,"duration":%.3f,"tags":["api","v2"]}`+"\n",
			at.Format("2006-01-02T15:04:05.000Z07:00"), random.Uint64(), account, []string{"eu", "us", "ap"}[account%3], random.IntN(c.Clients),
			sections[path%6], path, statuses[random.IntN(len(statuses))], random.IntN(20), random.IntN(100), seconds(random))
	}
	return w.Flush()
}

// WritePlans writes, as CSV with a header, the tier of nearly every account.
func WritePlans(to io.Writer, c Config) error {
	w := bufio.NewWriter(to)
	_, _ = fmt.Fprintln(w, "customer,tier")
	for account := 1; account <= c.Accounts; account++ {
		if account%17 != 0 {
			_, _ = fmt.Fprintf(w, "%d,%s\n", account, []string{"free", "team", "enterprise"}[account*7%11%3])
		}
	}
	return w.Flush()
}
